"""JSON and JSONL. Either may be saved under the other's name, so the content decides."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.datasets.nested import nested_rows
from contlab.evaluation.datasets.rows import Rows, parse_json, too_deep
from contlab.formats import tabular, yamlfile
from contlab.formats.tabular import NumberText

MAX_DOCUMENT_BYTES = 128 * 2**20
"""One JSON document is held in memory, unlike JSONL."""

_SPELLED = json.JSONDecoder(parse_float=NumberText)
_GAP = re.compile(r"[\s,:]*")


def json_rows(path: Path, known: tabular.Known) -> Rows:
    if not _is_line_by_line(path):
        return _document_rows(path, known)
    return ((f"line {number}", _row(text.removesuffix(","))) for number, text in _lines(path))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(tabular.lines(path), 1):
        if (text := line.strip()) and not text.startswith(("//", "```")):
            yield number, text


def _is_line_by_line(path: Path) -> bool:
    named_so = path.suffix.lower() != ".json"
    head: list[str] = []
    with suppress(InputError):  # a document may be one very long line
        head += (text for _, text in islice(_lines(path), 2))
    if not head:
        return named_so
    if head[0].startswith("[") or head[0] == "{":
        return False
    return named_so or (len(head) == 2 and head[0].endswith("}") and head[1].startswith("{"))


def _row(text: str) -> dict[str, Any] | InputError:
    try:
        row = parse_json(text)
    except InputError as error:
        return error
    if not isinstance(row, dict):
        return InputError('a row must be an object, such as {"input": "…", "target": "…"}.')
    if float in map(type, row.values()):  # 2.50 is not spelled 2.5
        spelled = _SPELLED.decode(text)
        row.update({name: spelled[name] for name, value in row.items() if type(value) is float})
    return row


def _document_rows(path: Path, known: tabular.Known) -> Rows:
    text = yamlfile.read_text(path, MAX_DOCUMENT_BYTES)
    try:
        yield from _rows_in(text, known)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from error
    except RecursionError as error:
        raise InputError(f"{path}: {too_deep()}") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def _rows_in(text: str, known: tabular.Known) -> Rows:
    """A list of rows, bare or under one key; objects in a row; or columns, as pandas saves."""
    top = list(_spans(text, 0, ""))
    if len(top) != 1:
        return _rows_at(text, iter(top))
    start = top[0][0]
    if text[start] == "[":
        return _rows_at(text, _spans(text, start + 1, "]"))
    document = _SPELLED.raw_decode(text, start)[0]
    if not isinstance(document, dict):
        return _rows_at(text, iter(top))
    if nested := nested_rows(document, known):
        return nested
    lists = [key for key, value in document.items() if _holds_rows(value)]
    if len(lists) == 1 and not any(known(key.lower()) for key in document if key != "id"):
        members = _spans(text, start + 1, "}")
        at = next(
            at for key, (at, _) in zip(members, members, strict=True) if _is(text, key, lists[0])
        )
        return _rows_at(text, _spans(text, at + 1, "]"))
    return _transposed(document) or _rows_at(text, iter(top))


def _is(text: str, span: tuple[int, int], key: str) -> bool:
    return bool(json.loads(text[slice(*span)]) == key)


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _spans(text: str, at: int, closer: str) -> Iterator[tuple[int, int]]:
    """Where each value starts and ends, from `at` to the closing bracket or the text's end."""
    while True:
        gap = _GAP.match(text, at)
        start = gap.end() if gap else at
        if text[start : start + 1] == closer:
            return
        _, at = _SPELLED.raw_decode(text, start)
        yield start, at


def _rows_at(text: str, spans: Iterator[tuple[int, int]]) -> Rows:
    line, counted = 1, 0
    for number, (start, end) in enumerate(spans, 1):
        line, counted = line + text.count("\n", counted, start), start
        yield f"line {line}" if line > 1 else f"line 1, row {number}", _row(text[start:end])


def _transposed(document: dict[str, Any]) -> Rows | None:
    columns = {
        name: dict(enumerate(values)) if isinstance(values, list) else values
        for name, values in document.items()
    }
    if not all(isinstance(values, dict) for values in columns.values()):
        return None
    indexes = dict.fromkeys(chain.from_iterable(columns.values()))
    return (
        (f"row {number}", {name: values.get(index) for name, values in columns.items()})
        for number, index in enumerate(indexes, 1)
    )
