"""A list or an object in a cell: as JSON, or as Python prints it, which is how pandas saves it."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from contlab.verifiers import jsontext


def structure(cell: str) -> list[Any] | dict[str, Any] | None:
    if not (cell := cell.strip()).startswith(("[", "{")):
        return None
    if not jsontext.is_json(cell):
        with (
            suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
            warnings.catch_warnings(action="ignore"),  # of a stray backslash
        ):
            cell = json.dumps(ast.literal_eval(cell))
    value = jsontext.loads(cell) if jsontext.is_json(cell) else None
    return value if isinstance(value, list | dict) else None
