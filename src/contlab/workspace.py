"""The workspace's files, as far as the server or an agent may reach them."""

import filecmp
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count, islice
from pathlib import Path

from contlab import settings
from contlab.errors import InputError

_UPLOADS = "uploads"
_FILE_NAME = re.compile(r"[^./\\:\s][^/\\:]{0,119}")
_NOT_ON_WINDOWS = re.compile(r'[<>"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.I)
# As Python's codec and pydantic say it. Pydantic's errors do not keep their cause.
_NOT_UNICODE = re.compile(r"surrogates not allowed|string_unicode")
_SECRET_FILE = re.compile(
    r"^id_(rsa|dsa|ecdsa|ed25519)|^_netrc$|^(auth|kaggle)\.json$|^env$|\.env\b"
    r"|\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)$"
    r"|secret|credential|passw(or)?d|service.?account|api.?keys?|(?<![a-z])(token|keys)(\.\w+)?$",
    re.IGNORECASE,
)
_NOT_SEARCHED = frozenset({"node_modules", "site-packages", "__pycache__", "venv"})
_MOST_SEARCHED = 20_000  # entries; so that a folder of images does not hold up the page
_confining = ContextVar("confining", default=False)
is_remote = ContextVar("is_remote", default=False)
"""The work was asked for over HTTP or MCP."""


def confined(given: str) -> Path:
    """`given` relative to the workspace. Links are followed first; hidden files are refused."""
    root = settings.workspace().resolve()
    try:
        # Windows would sign in to the host of a network path, only to resolve it.
        if (root / given).drive.lower() not in (root.drive.lower(), Path.cwd().drive.lower()):
            raise ValueError("It is on another drive.")
        inside = (root / given).resolve().relative_to(root)
        with suppress(FileNotFoundError, NotADirectoryError):
            (root / inside).stat()  # fails for a loop of links, or a name that is too long
    except (ValueError, OSError, RuntimeError) as error:
        raise InputError(
            f"{given[:200]!r} is not inside the workspace, {root}. Upload it, or move it there."
        ) from error
    if any(part.startswith((".", "~")) for part in inside.parts):
        raise InputError(f"{given!r} is hidden, and hidden files are not opened from here.")
    return inside


def for_agent(given: str, lab_home: Path) -> Path:
    """As `confined`, for a model: the lab's own folder and files named like secrets are closed."""
    inside = confined(given)
    # In any letter case, since on macOS each names the same folder.
    in_lab = Path(str(inside.resolve()).lower()).is_relative_to(str(lab_home.resolve()).lower())
    if in_lab or any(map(_SECRET_FILE.search, inside.parts)):
        raise InputError(f"{given} is in the lab's own folder, or named like a secret.")
    return inside


def is_named_like_a_secret(name: str) -> bool:
    return bool(_SECRET_FILE.search(name))


def is_inside(path: Path) -> bool:
    try:
        confined(str(path))
    except InputError:
        return False
    return True


@contextmanager
def confining() -> Iterator[None]:
    """In this block, code that finds files by itself passes over any that `confined` refuses."""
    token = _confining.set(True)
    try:
        yield
    finally:
        _confining.reset(token)


def may_read(found: Path) -> bool:
    """For a file met in a folder, or beside another. From the user's shell, links are followed."""
    if not (found.is_file() and _confining.get()):
        return found.is_file()
    return is_inside(found) or (_is_hydras(found) and is_inside(found.parents[1]))


def _is_hydras(found: Path) -> bool:
    """Hydra keeps a run's parameters in a hidden folder. Neither it nor the file may be a link."""
    named = found.match(".hydra/config.yaml") or found.match(".hydra/overrides.yaml")
    return named and not (found.is_symlink() or found.parent.is_symlink())


def as_text(name: str | Path) -> str:
    """A file name that can be stored and shown: bytes that are not UTF-8 are spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def refusal_of_name(error: Exception) -> InputError | None:
    """Where a name that is not UTF-8 had to be stored exactly, the message for that failure."""
    if not isinstance(error, ValueError) or not _NOT_UNICODE.search(str(error)):
        return None
    return InputError(
        "Some text is not UTF-8, so it cannot be stored. If it is the name of a file, or of a "
        "folder above it, rename that."
    )


def check_file_name(name: str) -> None:
    is_plain = _FILE_NAME.fullmatch(name) and name.isprintable() and len(name.encode()) < 240
    if not is_plain or (sys.platform == "win32" and _NOT_ON_WINDOWS.search(name)):
        raise InputError(f"{name[:200]!r} is not a plain file name. Rename the file.")


def keep_upload(name: str, received: Path) -> Path:
    """Move it to a folder of its own, since a log is read with its neighbours. None is replaced."""
    check_file_name(name)
    stem = Path(name).stem
    for number in count(1):
        path = confined(f"{_UPLOADS}/{stem if number == 1 else f'{stem}-{number}'}/{name}")
        if path.is_file() and filecmp.cmp(path, received, shallow=False):
            break
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
            shutil.move(received, path)
            break
    return path


def files(suffixes: Collection[str], limit: int) -> list[Path]:
    """Those nearest the top first. A huge workspace is searched only in part."""
    named = (path for path in islice(_walk(), _MOST_SEARCHED) if path.suffix.lower() in suffixes)
    # The page could not send back a name that is not UTF-8.
    found = (path for path in named if as_text(path) == str(path) and is_inside(path))
    return sorted(found, key=lambda path: (len(path.parts), path))[:limit]


def _walk() -> Iterator[Path]:
    root = settings.workspace()
    home = settings.home()
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(
            name
            for name in inner
            if name[0] != "." and name not in _NOT_SEARCHED and Path(folder, name) != home
        )
        yield Path(folder).relative_to(root)
        yield from (Path(folder, name).relative_to(root) for name in names if name[0] != ".")
