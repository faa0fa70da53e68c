"""A list or an object in a cell: as JSON, or as Python and NumPy print it, which pandas saves."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from contlab import regexes
from contlab.verifiers import jsontext

NUMBER = r"-?\d++(?:\.\d*+)?(?:e[-+]?\d++)?"
_TEXT = r"""(?<!\\)(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_ELEMENT = regexes.lazy(f"{_TEXT}|{NUMBER}")
# NumPy prints no commas, and Python itself would join its strings into one.
_FLAT = regexes.lazy(rf"\[\s*+(?:(?:{_ELEMENT.pattern})(?:,\s*+|\s++|(?=\])))*+\]")
_PART = regexes.lazy(
    rf"(array\()?(?P<list>{_FLAT.pattern})(?(1)(?:,\s*+dtype=[^()]*+)?\))|{_ELEMENT.pattern}"
)
_BETWEEN_OBJECTS = regexes.lazy(r"\}[ \t\r]*+\n\s*+\{")
# Those that Python prints. Any other, as in \frac or \rho, shows that it did not write the list.
_ESCAPE = regexes.lazy(
    r"""\\(?:[\\'"nt]|r\\n|x[\da-f]{2}|u(?!d[89a-f])[\da-f]{4}|U00(?!00)[\da-f]{6})"""
)


def structure(cell: str) -> list[Any] | dict[str, Any] | None:
    if not (cell := cell.strip()).startswith(("[", "{")):
        return None
    if not jsontext.is_json(cell):
        with suppress(ValueError, TypeError, RecursionError):
            cell = json.dumps(literal(cell))
    value = jsontext.loads(cell) if jsontext.is_json(cell) else None
    return value if isinstance(value, list | dict) else None


def flat_list(cell: str) -> list[str]:
    """The texts and numbers of a printed list, as text. Empty if the cell is anything else."""
    is_printed = _FLAT.fullmatch(cell) and "\\" not in _ESCAPE.sub("", cell)
    return (literal(cell, numbers_as_text=True) or []) if is_printed else []


def literal(cell: str, *, numbers_as_text: bool = False) -> Any:
    """The printed value, or None if it is none."""

    def element(text: str) -> str:
        return repr(text) if numbers_as_text and text[0] not in "'\"" else text

    def as_python(part: re.Match[str]) -> str:
        if not part["list"]:
            return element(part[0])
        return f"[{','.join(map(element, _ELEMENT.findall(part['list'])))}]"

    with (
        suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(action="ignore"),  # of a stray backslash
    ):
        return ast.literal_eval(_BETWEEN_OBJECTS.sub("},{", _PART.sub(as_python, cell.strip())))
    return None
