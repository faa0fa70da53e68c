"""A dataset that is compressed, or alone in a zip archive."""

import bz2
import gzip
import lzma
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from contlab.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
SUFFIXES = (*_OPENERS, ".zip")

ANY_RATIO_BYTES = 256 * 2**20
MAX_RATIO = 100  # past ANY_RATIO_BYTES; text packs some ten times, and a bomb a thousand

_BLOCK = 2**20
# A password is a RuntimeError, as is a method of compression that zipfile lacks.
_DAMAGE = (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error, zstd.ZstdError)


def inner_name(path: Path) -> str:
    """The name of the file that it holds, which gives that file's format."""
    if path.suffix.lower() != ".zip":
        return path.stem
    with _explained(path), ZipFile(path) as archive:
        return PurePosixPath(_only_member(archive, path).filename).name


@contextmanager
def unpacked(path: Path, max_bytes: int) -> Iterator[Path]:
    """A temporary copy, as readers go over a file more than once. Errors name the original."""
    max_bytes = min(max_bytes, max(ANY_RATIO_BYTES, MAX_RATIO * path.stat().st_size))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "unpacked").with_suffix(Path(inner_name(path)).suffix)
        with _explained(path), _opened(path) as source, copy.open("wb") as target:
            while block := source.read(_BLOCK):
                if target.tell() + len(block) > max_bytes:
                    raise InputError(
                        f"{path} unpacks to more than the limit of {max_bytes // 2**20:,} MB. "
                        "Unpack it yourself, or split it."
                    )
                target.write(block)
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from error


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    if opener := _OPENERS.get(path.suffix.lower()):
        with opener(path) as source:
            yield source
    else:
        with ZipFile(path) as archive, archive.open(_only_member(archive, path)) as source:
            yield source


def _only_member(archive: ZipFile, path: Path) -> ZipInfo:
    """Folders, and the hidden files that macOS adds, do not count."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files, not one. Unpack it, and name one.")
    return members[0]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"{path} cannot be unpacked ({error}). If it is cut off, download it again; "
            f"if it is not compressed, take {path.suffix} off its name."
        ) from error
