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

Reads = dict[Path, str]
"""Each file, with its `stamp` from when it was read."""

_TEXT = [
    ".txt",
    ".md",
    ".prompt",
    ".j2",
    ".jinja",
    ".jinja2",
    ".yaml",
    ".yml",
    ".toml",
    ".ini",
    ".json",
    ".jsonl",
    ".csv",
    ".tsv",
]
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib", "/usr/share/")
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@contextmanager
def noting(reads: Reads, *, written_too: bool = False) -> Iterator[None]:
    """Add to `reads` what this block opens through Python. A C library's reads are not seen."""
    _listen()
    opened = set[str]()
    token = _opened.set(opened)
    try:
        yield
    finally:
        _opened.reset(token)
        for mode, name in ((each[0], each[1:]) for each in list(opened)):
            if (mode == "r" or written_too) and Path(name) not in reads and _is_data(name):
                reads[Path(name)] = stamp(Path(name))


def is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT


def stamp(path: Path) -> str:
    """Changes with the file. An index or weights may be huge, so only text is hashed."""
    token = _opened.set(None)
    try:
        if not is_text(path):
            return f"{path.stat().st_size}:{path.stat().st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
    finally:
        _opened.reset(token)


def _is_data(name: str) -> bool:
    """Hidden files hold keys and caches, which say nothing of what the code does."""
    path = Path(name)
    below = os.path.relpath(path, Path.cwd()).split(os.sep)  # noqa: PTH206
    hidden = any(part.startswith(".") and part != ".." for part in below)
    return is_own(path) and not (hidden or name.startswith(_SYSTEM) or path.is_dir())


@cache
def _listen() -> None:
    def heard(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _opened.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & os.O_APPEND:
                mode = "w" if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL) else "r"
                opened.add(mode + os.path.abspath(os.fsdecode(path)))  # noqa: PTH100

    sys.addaudithook(heard)
