"""JSON in a reply: read strictly, found in prose, and compared by value."""

import json
from collections.abc import Callable
from typing import Any

from contlab import regexes
from contlab.verifiers import marks

MAX_DEPTH = 100  # deeper than any answer, and far from Python's recursion limit

_OPENING = regexes.lazy(r"[\[{]")
_FALSE_STARTS = 200  # bounds the time spent on a reply that is full of brackets
_CITATION = regexes.lazy(r"\[\d{0,3}\]")


def _refuse(name: str) -> Any:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def loads(text: str) -> Any:
    """Raises ValueError for anything but one JSON value of a sane depth."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(f"nested deeper than {MAX_DEPTH} levels") from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = (each for each in level if isinstance(each, list | dict))
        level = [x for each in nested for x in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return value
    raise ValueError(f"nested deeper than {MAX_DEPTH} levels")


def is_json(text: str) -> bool:
    try:
        loads(text)
    except ValueError:
        return False
    return True


def find(text: str) -> str | None:
    """The whole text if it is JSON, else the last block that is, else the last object or array."""
    blocks = [content for _, content in marks.fenced(text)[-marks.MARKS_READ :]]
    whole = next((each.strip() for each in (text, *blocks[::-1]) if is_json(each)), None)
    if whole is not None:
        return whole
    found = embedded(text)
    return (
        ([each for each in found if not _CITATION.fullmatch(each)] or found)[-1] if found else None
    )


def embedded(text: str) -> list[str]:
    found, position, false_starts = list[str](), 0, 0
    while false_starts < _FALSE_STARTS and (opening := _OPENING.search(text, position)):
        try:
            position = _DECODER.raw_decode(text, opening.start())[1]
            found.append(text[opening.start() : position])
        except json.JSONDecodeError as error:
            # Go on past the fault: a sound part of a broken value is not the reply's value.
            position, false_starts = max(error.pos, opening.end()), false_starts + 1
        except (ValueError, RecursionError):
            break
    return found


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): with_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [with_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def canonical(value: Any) -> Any:
    """Hashable, and equal for equal JSON values: 1 is 1.0 and is not true; key order is nothing."""
    if isinstance(value, dict):
        return frozenset((key, canonical(each)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(canonical(each) for each in value)
    return (bool, value) if isinstance(value, bool) else value


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
