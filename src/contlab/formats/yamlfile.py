"""Read a YAML or JSON file into a validated type, with errors that name the line."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from contlab.errors import InputError, explained, suggest

MAX_BYTES = 4 * 2**20  # far more than anybody writes by hand
_PROBLEMS_SHOWN = 8

T = TypeVar("T")


def load(path: Path, schema: type[T] | TypeAdapter[T]) -> T:
    return parse(read_text(path), schema, str(path))


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A small text file that a user wrote."""
    with explained(f"{path} cannot be read"), path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


def parse(text: str, schema: type[T] | TypeAdapter[T], source: str) -> T:
    from contlab.formats.yamltext import values_in

    adapter = schema if isinstance(schema, TypeAdapter) else TypeAdapter(schema)
    return validate(values_in(text, source), adapter, text, source)


def validate(
    value: Any, adapter: TypeAdapter[T], text: str, source: str, at: Sequence[str | int] = ()
) -> T:
    """`value` is the part of the file that `at` leads to."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        problems = []
        # A misspelt key is the cause of the missing one, so it comes first.
        errors = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        for problem in errors[:_PROBLEMS_SHOWN]:
            place, said = (*at, *problem["loc"]), problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                near = _nearest(problem["loc"], value, adapter)
                said = f"unknown key.{near}" if near else "unknown key; correct or remove it"
            path = f"{'.'.join(map(str, place))}: " if place else ""
            problems.append(f"{source}, line {line_of(text, place)}: {path}{said}")
        raise InputError("\n".join(problems)) from error


def _nearest(location: Sequence[str | int], value: Any, adapter: TypeAdapter[Any]) -> str:
    """Among the keys of the types that best fit the keys beside it."""
    *steps, key = location
    for step in steps:
        with suppress(LookupError, TypeError):  # a step may be the name of a union's member
            value = value[step]
    beside = set(value) if isinstance(value, dict) else set()
    kinds = [names for names in _key_sets(adapter.core_schema) if key not in names]
    best = max((len(beside & names) for names in kinds), default=0)
    return suggest(str(key), {n for names in kinds if len(beside & names) == best for n in names})


def _key_sets(schema: Any) -> Iterator[set[str]]:
    if isinstance(schema, dict) and schema.get("type") == "model-fields":
        yield {str(each.get("validation_alias", n)) for n, each in schema["fields"].items()}
    if isinstance(schema, dict | list | tuple):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _key_sets(inner)


def line_of(text: str, location: Sequence[str | int]) -> int:
    """The line of the deepest part of `location`, a path of keys and indexes, that exists."""
    from contlab.formats import yamltext

    return yamltext.line_of(text, location)


def refuse_nul(text: str, source: str) -> None:
    """For a file of paths and commands, none of which can hold that character."""
    from contlab.formats import yamltext

    if line := yamltext.line_with("\0", text):
        raise InputError(
            f"{source}, line {line}: in double quotes, \\0 is the character NUL. "
            "Use single quotes, or / in a path."
        )
