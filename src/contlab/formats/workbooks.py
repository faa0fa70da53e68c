"""An Excel workbook's table, with each cell as its author typed it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from contlab.errors import InputError
from contlab.formats import tabular

MAX_UNPACKED_BYTES = 256 * 2**20  # a small archive may unpack to gigabytes

_LAST_ROW = 2**20  # Excel's; openpyxl would fill in every row up to a later one
# openpyxl has no error of its own for a part that holds what the format does not allow.
_DAMAGE = (
    *(BadZipFile, ZlibError, EOFError, OSError, RuntimeError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")
_DIGITS_SHOWN = re.compile(r"(0+)(?:\.(0+))?")


@contextmanager
def read_sheet(path: Path, known: tabular.Known) -> Iterator[tabular.TextTable]:
    """The visible sheet whose header has most known names; the first, if several have."""
    from openpyxl import load_workbook

    try:
        _check_size(path)
        with warnings.catch_warnings(action="ignore"):  # of styles and charts, which we skip
            values = load_workbook(path, read_only=True, data_only=True)
            formulas = load_workbook(path, read_only=True)
        with closing(values), closing(formulas):
            tables = [
                table
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
                if (table := tabular.find_table(_rows(path, sheet, formulas[sheet.title]), known))
            ]
            if not tables:
                raise InputError(f"{path} is empty.")
            yield max(tables, key=lambda table: sum(known(n.lower()) for n in table.header[1]))
    except _DAMAGE as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). "
            "Save it again as .xlsx, with no password."
        ) from error


def _check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB. "
                "Save it as CSV."
            )


def _rows(path: Path, values: Any, formulas: Any) -> Iterator[tabular.Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs write them wrongly
    for line, (cells, sources) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        if line > _LAST_ROW:
            raise ValueError(f"it has a row past {_LAST_ROW:,}")
        for cell, source in zip(cells, sources, strict=True):
            if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise InputError(
                    f"{path}, line {line}: the formula in {source.coordinate} has no saved value. "
                    "Open the file in a spreadsheet and save it, or store the cell as text."
                )
        yield line, [_typed(cell.value, cell.number_format or "") for cell in cells]


def _typed(value: Any, number_format: str) -> str:
    match value:
        case None:
            return ""
        case str():
            return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
        case bool():
            return str(value).upper()
        case int() | float():
            return tabular.NumberText(_number(value, number_format))
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _number(value: float, number_format: str) -> str:
    """Typing 35% stores 0.35, and a format shows 49 as 0049. No digit is rounded away."""
    if number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if shown := _DIGITS_SHOWN.fullmatch(number_format):
        decimals = len(shown[2] or "")
        padded = f"{value:0{len(number_format)}.{decimals}f}"
        return padded if float(padded) == float(text) else text
    return text
