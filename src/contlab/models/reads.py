"""Which data files the user's code opens, since a prompt in a file is as good as code."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from contlab.models.sources import is_own
from contlab.system.paths import relative

Reads = dict[Path, str]
"""Each file, with its `stamp` from when it was read."""

_TEXT = (
    *(".py", ".txt", ".md", ".prompt", ".j2", ".jinja", ".jinja2"),
    *(".yaml", ".yml", ".toml", ".ini", ".json", ".jsonl", ".csv", ".tsv"),
)
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib", "/usr/share/")
_noting: ContextVar[tuple[Reads, bool] | None] = ContextVar("noting", default=None)


@contextmanager
def noting(reads: Reads, *, written_too: bool = False) -> Iterator[None]:
    """Add to `reads` what this block opens through Python. A C library's reads are not seen."""
    _listen()
    token = _noting.set((reads, written_too))
    try:
        yield
    finally:
        _noting.reset(token)


def is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT


def stamp(path: Path) -> str:
    """Changes with the file. An index or weights may be huge, so only text is hashed."""
    token = _noting.set(None)
    try:
        if not is_text(path):
            return f"{path.stat().st_size}:{path.stat().st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
    finally:
        _noting.reset(token)


def _is_data(path: Path) -> bool:
    """Hidden files hold keys and caches, which say nothing of what the code does."""
    below = relative(path, Path.cwd()).split("/")
    hidden = any(part.startswith(".") and part != ".." for part in below)
    return (
        path.suffix != ".log"
        and is_own(path)
        and not (hidden or str(path).startswith(_SYSTEM) or path.is_dir())
    )


@cache
def _listen() -> None:
    def heard(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (noting := _noting.get()) and not isinstance(arguments[0], int):
            (reads, written_too), (name, _, flags) = noting, arguments
            path = Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100
            is_read = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            counts = (is_read or written_too) and not flags & os.O_APPEND
            if counts and path not in reads and _is_data(path):
                reads[path] = stamp(path)

    sys.addaudithook(heard)
