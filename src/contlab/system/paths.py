"""Paths that are stored, links, and files that are replaced while others read them."""

import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

if sys.platform == "win32":
    import _winapi

T = TypeVar("T")

# A reader, or a virus scanner, keeps a small file open for far less than this.
_PATIENCE_SECONDS = 5
_PAUSE_SECONDS = 0.005


def expanded(name: str | Path) -> Path:
    """With `~` as the home folder. A name such as Excel's `~$data.xlsx` stays as it is."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def relative(path: str | Path, start: str | Path) -> str:
    """With `/` on every system. In full if it is on another drive, to which no `..` leads."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return Path(path).absolute().as_posix()


def replace(draft: Path, path: Path) -> Path:
    """As `Path.replace`, which on Windows fails while anyone has either file open."""
    return patiently(lambda: draft.replace(path))


def patiently(action: Callable[[], T]) -> T:
    """On Windows, wait a little for a file that another process is using."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while sys.platform == "win32" and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(_PAUSE_SECONDS)
    return action()


def link(path: Path, target: Path) -> None:
    """Make `path` lead to `target`, which is given in full."""
    try:
        path.symlink_to(target)
    except OSError:
        if sys.platform != "win32":
            raise
        _link_without_privilege(path, target)


def _link_without_privilege(path: Path, target: Path) -> None:
    """Most users of Windows may make no symbolic link, but a junction or a hard link will do."""
    try:
        if sys.platform == "win32" and target.is_dir():
            _winapi.CreateJunction(str(target), str(path))
        elif target.name != ".env":  # a hard link would put the keys themselves in the lab
            path.hardlink_to(target)
    except FileNotFoundError:
        raise
    except OSError as error:
        raise OSError(
            f"Windows cannot link to {target} ({error.strerror}). Turn on Developer Mode, "
            "or keep the lab and the data on one NTFS drive"
        ) from error


def is_link(path: Path) -> bool:
    """Also a Windows junction, which `Path.is_symlink` misses and `os.walk` enters."""
    if sys.platform == "win32":
        with suppress(OSError):
            if path.lstat().st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
                return True
    return path.is_symlink()
