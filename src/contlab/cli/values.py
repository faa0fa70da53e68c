"""Parameters, ids, paths and diffs, as a line of output shows them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from contlab.terminal import plain

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
"""By the first character of a diff's line."""


def as_shown(value: Any, limit: int = 40) -> str:
    """A parameter's value as text or JSON, cut to fit a line."""
    return plain(value if isinstance(value, str) else to_json(value).decode(), limit)


def changes(params: Mapping[str, Any]) -> str:
    return ", ".join(plain(f"{name}={value}", 60) for name, value in params.items())


def short_id(run_id: str) -> str:
    """Its random end, which names the run too."""
    return run_id.rpartition("-")[2]


def near(file: str | Path) -> str:
    """From this folder, if it lies inside it."""
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
