"""One reader for each format. A reader knows files, and nothing of what the columns mean."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import UUID

from contlab.errors import InputError, explained
from contlab.evaluation.datasets import compressed
from contlab.evaluation.datasets.json_files import json_rows
from contlab.evaluation.datasets.rows import Cells, Rows
from contlab.formats import tabular
from contlab.formats.workbooks import read_sheet

MAX_BYTES = 2 * 2**30  # about 2 kB for each of the most items that a run holds
_READ_THROUGH = """
import sys, arro3.io
for _ in arro3.io.read_parquet(open(sys.argv[1], "rb")): pass
"""

Reader = Callable[[Path, tabular.Known], Rows]


def reader_for(path: Path, header: Sequence[str] = ()) -> Reader:
    """`header` names the columns of a CSV file that does not name them itself."""
    with explained(f"{path} cannot be read"):
        if not path.is_file():
            raise InputError(f"{path} is {'not a file' if path.exists() else 'not there'}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GB. Split it.")
    is_packed = path.suffix.lower() in compressed.SUFFIXES
    suffix = Path(compressed.inner_name(path) if is_packed else path).suffix.lower()
    if suffix not in READERS:
        raise InputError(
            f"{path} is not a dataset: save it as one of {', '.join(READERS)}. "
            f"Any of those may be compressed, as in data.jsonl.gz."
        )
    reader = partial(_bare_rows, header) if header and suffix == ".csv" else READERS[suffix]
    return partial(_unpacked_rows, reader) if is_packed else reader


def _unpacked_rows(read: Reader, path: Path, known: tabular.Known) -> Rows:
    with compressed.unpacked(path, MAX_BYTES) as copy:
        yield from read(copy, known)


def _bare_rows(names: Sequence[str], path: Path, known: tabular.Known) -> Rows:
    if tabular.has_header(path, lambda name: len(name) > 1 and (name in names or known(name))):
        yield from _delimited_rows(path, known)
        return
    for line, cells in tabular.bare_rows(path):
        if len(cells) >= len(names) and not "".join(cells[len(names) :]).strip():
            yield f"line {line}", Cells.under(list(names), cells)
        else:
            due = f"{len(names)} are due ({', '.join(names)})"
            yield f"line {line}", InputError(f"this row has {len(cells)} cells, but {due}.")


def _delimited_rows(path: Path, known: tabular.Known) -> Rows:
    table = tabular.read_table(path, known)
    names = _names(table, f"{path}, line")
    named = max(at for at, name in enumerate(names) if name) + 1
    needed = max((at for at, name in enumerate(names) if known(name.lower())), default=named - 1)
    for line, cells in table.rows:
        if len(cells) <= needed or (len(cells) > len(names) and "".join(cells[named:]).strip()):
            problem = InputError(
                f"this row has {len(cells)} cells, but the header has {named} "
                f"({', '.join(filter(None, names))}). "
                f"Put quotes around a cell that holds {table.separator!r} or a line break."
            )
            yield f"line {line}", problem
        else:
            yield f"line {line}", Cells.under(names, cells)


def _sheet_rows(path: Path, known: tabular.Known) -> Rows:
    with read_sheet(path, known) as table:
        names = _names(table, f"{path}, line")
        for line, cells in table.rows:
            yield f"line {line}", Cells.under(names, cells)


def _names(table: tabular.TextTable, place: str) -> list[str]:
    line, names = table.header
    seen = set()
    for name in filter(None, names):
        if name.lower() in seen:
            raise InputError(f"{place} {line}: two columns are named {name!r}. Rename one.")
        seen.add(name.lower())
    return names


def _parquet_rows(path: Path, known: tabular.Known) -> Rows:
    try:
        for number, row in enumerate(_parquet_records(path), 1):
            yield f"row {number}", row
    except (GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the library reports some damage as a Rust panic
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def _parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    from arro3.io import read_parquet

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        if file.read() != b"PAR1":
            raise ValueError("it is cut off, or in another format.")
        if _crashes_the_reader(path.resolve(), path.stat().st_mtime_ns, path.stat().st_size):
            raise ValueError("it is damaged. Download or save it again.")
        for batch in read_parquet(file):
            for row in zip(*map(_parquet_values, batch.columns), strict=True):
                yield dict(zip(batch.column_names, row, strict=True))


@lru_cache(maxsize=1024)
def _crashes_the_reader(path: Path, *_version: int) -> bool:
    """Some damage makes the library end its whole process, so another one tries the file first."""
    tried = subprocess.run([sys.executable, "-P", "-c", _READ_THROUGH, path], capture_output=True)
    return tried.returncode not in (0, 1) or b"panicked" in tried.stderr


def _parquet_values(column: Any) -> list[Any]:
    from arro3.core import DataType

    kind = column.type
    if not (DataType.is_float32(kind) or DataType.is_temporal(kind)):
        return [_plain(value, kind) for value in column.to_pylist()]
    # As text, a 32-bit 0.1 stays 0.1, and a time needs no time-zone library.
    texts = column.cast(DataType.string()).to_pylist()
    if DataType.is_float32(kind):
        return [text and float(text) for text in texts]
    return [text and text.replace("T", " ").replace("Z", "+00") for text in texts]


def _plain(value: Any, kind: Any) -> Any:
    """Parquet gives each object of a column every key that any of them has, as null."""
    if isinstance(value, dict):
        kinds = {field.name: field.type for field in kind.fields}
        return {key: _plain(inner, kinds[key]) for key, inner in value.items() if inner is not None}
    if isinstance(value, list) and kind.is_map(kind):
        return {key: inner for key, inner in value if inner is not None}
    if isinstance(value, list):
        return [_plain(inner, kind.value_type) for inner in value]
    is_uuid = isinstance(value, bytes) and len(value) == 16 and kind.is_fixed_size_binary(kind)
    return UUID(bytes=value) if is_uuid else value


READERS: dict[str, Reader] = {
    ".jsonl": json_rows,
    ".ndjson": json_rows,
    ".json": json_rows,
    ".csv": _delimited_rows,
    ".tsv": _delimited_rows,
    ".parquet": _parquet_rows,
    ".xlsx": _sheet_rows,
}
SUFFIXES = (*READERS, *compressed.SUFFIXES)
