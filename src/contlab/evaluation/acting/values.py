"""Python values as JSON: what a tool returned, and the state that it left."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from contlab.evaluation.acting.trajectory import NOT_JSON
from contlab.models.sources import is_own


def result_text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value, str).decode()


def stored_state(state: Mapping[Any, Any]) -> dict[str, Any]:
    """A value that has no form in JSON, such as a connection, spoils no other."""
    stored = {}
    for name, value in state.items():
        try:
            stored[str(name)] = from_json(_json(value, lambda _: NOT_JSON))
        except (ValueError, RecursionError):
            stored[str(name)] = NOT_JSON
    return stored


def attributes(value: Any) -> dict[str, Any]:
    """The public ones, with its class's and its properties."""
    if isinstance(value, BaseModel):
        return dict(value)
    names = [name for name in dir(value) if not name.startswith("_")]
    found = {name: getattr(value, name, None) for name in names}
    return {name: each for name, each in found.items() if not inspect.isroutine(each)}


def _json(value: Any, other: Callable[[Any], Any]) -> bytes:
    return to_json(_plain(value), inf_nan_mode="strings", fallback=other)


def _plain(value: Any) -> Any:
    """A set is sorted, so that one state reads the same in every process."""
    if isinstance(value, str | bytes | int | float | Enum | None):
        return value
    if isinstance(value, Decimal):
        return float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, Set):
        are_numbers = all(isinstance(each, int | float) for each in value)
        return sorted(map(_plain, value), key=float if are_numbers else str)
    if isinstance(value, Sequence):
        return list(map(_plain, value))
    file = getattr(sys.modules.get(type(value).__module__), "__file__", None)
    is_users = type(value).__module__ == "__main__" or (file and is_own(Path(file)))
    return _plain(attributes(value)) if is_users else value
