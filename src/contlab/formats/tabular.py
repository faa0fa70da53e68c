"""Lines and tables as people and spreadsheets save them, in a stream, with line numbers."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import IO, cast

from contlab.errors import InputError, explained

MAX_LINE = 16 * 2**20
"""Characters in one line, and in one cell."""

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""
Known = Callable[[str], bool]
"""Whether a trimmed, lower-case name is a column that the caller looks for."""

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"
_ROWS_SEARCHED = 40  # for the header: more than any title block takes


class NumberText(str):
    """The text of a value that its file stores as a number."""


@dataclass(frozen=True, slots=True)
class TextTable:
    header: Row
    """Names are trimmed. One may be empty, and two may be the same."""
    rows: Iterator[Row]
    """Below the header, without the empty ones. A row may be longer or shorter than the header."""
    separator: str = ","


def unzipped(path: Path) -> Path:
    """The name that says what a file holds: `log.csv` for `log.csv.gz`."""
    return path.with_suffix("") if path.name.lower().endswith(".gz") else path


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, which are unpacked on the way if it is named `.gz`."""
    try:
        with path.open("rb") if unzipped(path) == path else gzip.open(path) as file:
            yield cast(IO[bytes], file)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error


def lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file with their ends. U+2028 and its like do not end a line."""
    with (
        explained(f"{path} cannot be read"),
        opened(path) as raw,
        io.TextIOWrapper(raw, "utf-8-sig", errors="surrogateescape", newline="") as file,
    ):
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError(
                    f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters."
                )
            if not is_unicode(line):
                raise InputError(
                    f"{path}, line {number}: not UTF-8 text. "
                    'Save the file as UTF-8 (in Excel, "CSV UTF-8").'
                )
            yield line


def is_unicode(text: str) -> bool:
    """False for text with a lone surrogate, which cannot be stored or sent."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def read_table(path: Path, known: Known) -> TextTable:
    """A delimited file, whatever its separator, from below any title rows."""
    separator = _separator(path, known)
    head = _head(path, separator)
    if not head:
        raise InputError(f"{path} is empty.")
    _, names = head[header_index(head, known)]
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:] if name)
    quoted = separator not in ("\t", _ONE_COLUMN) or _is_well_quoted(path, separator)
    rows = _rows(path, separator, strict=True, spaced=spaced, quoted=quoted)
    table = find_table(rows, known)
    if table is None:
        raise InputError(f"{path} is empty.")
    return TextTable(table.header, table.rows, separator)


def has_header(path: Path, known: Known) -> bool:
    """For a file that may have none. It takes two names, since a cell may hold such a word."""
    head = _head(path, _separator(path, known))
    return bool(head) and _known_names(head[header_index(head, known)], known) > 1


def bare_rows(path: Path) -> Iterator[Row]:
    """The rows of a delimited file that has no header."""
    return filter(_width, _rows(path, _separator(path, lambda _: False), strict=True))


def find_table(rows: Iterable[Row], known: Known) -> TextTable | None:
    """The table in a grid of cells, such as a sheet. None if every cell is empty."""
    filled = (row for row in rows if _width(row))
    head = list(islice(filled, _ROWS_SEARCHED))
    if not head:
        return None
    at = header_index(head, known)
    line, names = head[at]
    return TextTable((line, [name.strip() for name in names]), chain(head[at + 1 :], filled))


def header_index(head: list[Row], known: Known) -> int:
    """The row with most known names below a title, else the first of the table's usual width."""
    widths = [_width(row) for row in head]
    candidates = [
        at
        for at, (line, _) in enumerate(head)
        if at == 0 or widths[at] > max(widths[:at]) or line > head[at - 1][0] + 1
    ]
    best = max(candidates, key=lambda at: _known_names(head[at], known))
    if _known_names(head[best], known):
        return best
    usual = median_high(widths)
    # A table with an index, as pandas saves it, leaves its first name empty.
    return next(
        at
        for at, (_, cells) in enumerate(head)
        if widths[at] >= usual or (widths[at] == usual - 1 and not cells[0])
    )


def _width(row: Row) -> int:
    return len(list(filter(str.strip, row[1])))


def _known_names(row: Row, known: Known) -> int:
    return len({name for cell in row[1] if known(name := cell.strip().lower())})


def _separator(path: Path, known: Known) -> str:
    first = next(lines(path), "").strip('"\r\n')
    if len(first) == 5 and first.lower().startswith("sep=") and first[4] in _SEPARATORS:
        return first[4]
    order = "\t" + _SEPARATORS if unzipped(path).suffix.lower() == ".tsv" else _SEPARATORS
    fits = {separator: _fit(_head(path, separator), known) for separator in order}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best][1] else _ONE_COLUMN


def _fit(head: list[Row], known: Known) -> tuple[int, bool, float, int]:
    """How well a separator explains the top of a file. More is better."""
    if not head:
        return 0, False, 0, 0
    at = header_index(head, known)
    width = len(head[at][1])
    regular = sum(len(cells) == width for _, cells in head[at:]) / len(head)
    return _known_names(head[at], known), width > 1, regular, width


def _head(path: Path, separator: str) -> list[Row]:
    head: list[Row] = []
    with suppress(InputError):  # the full reading reports it, if this is the separator
        head += islice(filter(_width, _rows(path, separator, strict=False)), _ROWS_SEARCHED)
    if not head:
        head += islice(filter(_width, _rows(path, separator, quoted=False)), 1)
    return head


def _is_well_quoted(path: Path, separator: str) -> bool:
    """Spreadsheets quote the cells of a TSV file; scripts that join with tabs do not."""
    try:
        for _ in csv.reader(lines(path), delimiter=separator, strict=True):
            pass
    except csv.Error:
        return False
    return True


def _rows(
    path: Path, separator: str, *, strict: bool = False, spaced: bool = False, quoted: bool = True
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(
        lines(path),
        delimiter=separator,
        strict=strict,
        skipinitialspace=spaced,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            if not (len(cells) == 1 and is_fence(cells[0])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: the quotes of this row do not match ({error}). "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from error


def is_fence(line: str) -> bool:
    """The code fence that comes along when a table is copied from a chat or a README."""
    return line.startswith("```") and (line[3:].strip() or "text").isalpha()
