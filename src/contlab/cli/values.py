"""Parameters and paths, as a line of output shows them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from contlab.terminal import plain


def as_shown(value: Any, limit: int = 40) -> str:
    """A parameter's value as text or JSON, cut to fit a line."""
    return plain(value if isinstance(value, str) else to_json(value).decode(), limit)


def changes(params: Mapping[str, Any]) -> str:
    return ", ".join(plain(f"{name}={value}", 60) for name, value in params.items())


def near(file: str | Path) -> str:
    """From this folder, if it lies inside it."""
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
