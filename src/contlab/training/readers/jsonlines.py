"""JSON: an object a line, a list of objects, or a list for each metric as in Keras's history."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from contlab.errors import InputError
from contlab.formats import tabular
from contlab.training.log import Layout, Log, NotALogError, Sheet
from contlab.training.readers.coco import SUMMARY_NAMES

MAX_DOCUMENT_BYTES = 512 * 2**20  # one JSON document is parsed whole, in memory
CUT_SHORT = object()

_GOES_ON = re.compile(r"[\]}]")
_COCO_LISTS = ("test_coco_eval_bbox", "test_coco_eval_masks")  # DETR and its descendants


class Lines:
    """The objects of a JSONL file. A line that is not one is counted, and reading goes on."""

    def __init__(self, file: Path) -> None:
        self.file, self.unread, self.cut_short = file, list[int](), False

    def __iter__(self) -> Iterator[dict[str, Any]]:
        number = 0
        for number, line in enumerate(tabular.lines(self.file), 1):
            try:
                row = from_json(line)
            except ValueError:
                row = None
            if type(row) is dict:
                yield row
            elif line.strip():
                self.unread.append(number)
        if self.unread[-1:] == [number]:
            self.cut_short = bool(self.unread.pop())

    def add_notes(self, log: Log) -> None:
        if self.cut_short:
            log.note_cut_short(self.file)
        log.note_unread(self.file, self.unread)


def read_lines(file: Path) -> Log:
    rows, lines = _Rows(), Lines(file)
    for row in lines:
        rows.take(row)
    log = rows.log()
    lines.add_notes(log)
    return log


def read_document(file: Path) -> Log:
    rows = _Rows()

    def take_record(record: dict[str, Any]) -> dict[str, Any] | None:
        """Flat records go as the parser meets them, so that a long list is never held."""
        if ("step" in record or "epoch" in record) and list not in map(type, record.values()):
            rows.take(record)
            return None
        return record

    rest = parse_document(file, take_record)
    if rows.sheet.rows < 2:
        rows = _Rows() if (found := _rows_in(rest)) else rows
        for row in found:
            rows.take(row)
    log = rows.log()
    if rest is CUT_SHORT:
        log.note_cut_short(file)
    return log


def parse_document(file: Path, take: Callable[[dict[str, Any]], Any]) -> Any:
    """`take` sees each object as it closes, so even a document that is `CUT_SHORT` is of use."""
    text = _text(file)
    try:
        return json.loads(text, object_hook=take)
    except json.JSONDecodeError as error:
        if not _GOES_ON.search(text, error.pos):
            return CUT_SHORT
        raise InputError(
            f"{file}, line {error.lineno}: not JSON ({error.msg}). Mend that line."
        ) from error
    except (RecursionError, ValueError) as error:
        raise NotALogError(f"{file} is JSON that is nested or long beyond any log's.") from error


def _text(file: Path) -> str:
    with tabular.opened(file) as opened:
        # A seek finds the size of a gzipped file without holding it.
        opened.seek(MAX_DOCUMENT_BYTES)
        if opened.read(1):
            limit = MAX_DOCUMENT_BYTES // 2**20
            raise InputError(f"{file} is larger than the limit of {limit} MB.")
        opened.seek(0)
        return opened.read().decode("utf-8-sig", errors="replace")


def _rows_in(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, list):
        return [row for row in document if isinstance(row, dict)]
    if not isinstance(document, dict):
        return []
    if isinstance(document.get("history"), dict | list):
        return _rows_in(document["history"])
    columns = dict(_lists(document))
    length = max(map(len, columns.values()), default=0)
    return [
        {n: cells[at] for n, cells in columns.items() if at < len(cells)} for at in range(length)
    ]


def _lists(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for name, value in document.items():
        if isinstance(value, list):
            yield prefix + name, value
        elif isinstance(value, dict) and "0" in value:  # a column as pandas saves it
            yield prefix + name, list(value.values())
        elif isinstance(value, dict) and not prefix:
            yield from _lists(value, f"{name}/")


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...]) -> tuple[Layout, list[str]]:
    return Layout(names), [name for name in _COCO_LISTS if name in names]


class _Rows:
    def __init__(self) -> None:
        self.sheet = Sheet()

    def take(self, row: dict[str, Any]) -> None:
        layout, summaries = _layout(tuple(row))
        for name in summaries:
            if isinstance(row[name], list):
                row[name] = dict(zip(SUMMARY_NAMES, row[name], strict=False))
        if layout.plain:
            self.sheet.add(row)
        else:
            self.sheet.add(*layout.widen(row))

    def log(self) -> Log:
        log = self.sheet.log()
        log.reading.format = "wandb" if "_step" in self.sheet.names else "json"
        return log
