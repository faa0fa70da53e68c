"""What a job prints: kept without secrets and within a limit, and read while it grows."""

import codecs
import io
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from contlab import settings
from contlab.system import paths

# A progress bar that is redrawn for a week must not fill the disk.
MAX_BYTES = 16 * 2**20
# The whole output is kept too, up to this size, until its curve has been read.
MAX_WHOLE_BYTES = 2 * 2**30
GAP = b"\n[output left out]\n"
# Longer lines are handled in pieces, to bound memory.
_LONGEST_LINE = 65_536
# Lets lines gather in the pipe, so that each costs no wake-up and write of its own.
_GATHERING_SECONDS = 0.002
# Quick enough to look live.
_POLL_SECONDS = 0.1


def whole(path: Path) -> Path:
    """All that was printed. It exists only once `path` has dropped its middle."""
    return path.with_name(f"{path.stem}-whole.txt")


def keep(pipe: io.BufferedIOBase, path: Path, hidden: list[str]) -> None:
    """Until the pipe closes. A full disk loses output, but never blocks the command."""
    file: IO[bytes] | None = None
    twin: IO[bytes] | None = None
    limit = MAX_BYTES
    with pipe:
        for piece in _redacted(_arriving(pipe), hidden):
            with suppress(OSError):
                file = file or path.open("ab", buffering=0)
                file.write(data := piece.encode())
                if twin and twin.tell() < MAX_WHOLE_BYTES:
                    twin.write(data)
                if (size := file.tell()) > limit:
                    # Windows replaces no file that is being read, so this may have to wait.
                    file, limit = file.close(), size + MAX_BYTES
                    twin = twin or _begin_whole(path)
                    _drop_middle(path)
                    limit = MAX_BYTES
    for opened in filter(None, (file, twin)):
        opened.close()


def follow(path: Path, is_growing: Callable[[], bool]) -> Iterator[str]:
    """All that is there, and then more for as long as `is_growing`."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    file: IO[bytes] | None = None
    while True:
        growing = is_growing()
        with suppress(FileNotFoundError):
            file = file or path.open("rb")
            replaced = path.stat().st_ino != os.fstat(file.fileno()).st_ino
            yield decoder.decode(file.read())
            if replaced:
                file.close()
                file = path.open("rb")
                file.seek(MAX_BYTES // 4 * 2 + len(GAP))
                continue
        if not growing:
            break
        time.sleep(_POLL_SECONDS)
    if file:
        file.close()


def _arriving(pipe: io.BufferedIOBase) -> Iterator[str]:
    """With every kind of line ending as a newline."""
    utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
    decoder = io.IncrementalNewlineDecoder(utf8, translate=True)
    while data := pipe.read1(_LONGEST_LINE):
        yield decoder.decode(data)
        if len(data) < _LONGEST_LINE // 16:
            time.sleep(_GATHERING_SECONDS)
    yield decoder.decode(b"", final=True)


def _redacted(pieces: Iterable[str], hidden: list[str]) -> Iterator[str]:
    """Whole lines, many at a time."""
    held, longest = "", max(map(len, hidden), default=0)
    for piece in pieces:
        if end := piece.rfind("\n") + 1:
            yield settings.redact(held + piece[:end], hidden)
            held = piece[end:]
        elif len(held := held + piece) >= _LONGEST_LINE:
            # A very long line goes in pieces, and a secret may lie across two.
            held = settings.redact(held, hidden)
            end = max(0, len(held) - longest)
            yield held[:end]
            held = held[end:]
    yield settings.redact(held, hidden)


def _begin_whole(path: Path) -> IO[bytes]:
    draft = path.with_suffix(".tmp")
    shutil.copyfile(path, draft)
    return paths.replace(draft, whole(path)).open("ab", buffering=0)


def _drop_middle(path: Path) -> None:
    """Into a new file, so that a follower can read the old one to its end."""
    quarter, draft = MAX_BYTES // 4, path.with_suffix(".tmp")
    with path.open("rb") as file, draft.open("wb") as kept:
        _copy(file, kept, quarter)
        kept.write(GAP)
        file.seek(-quarter, os.SEEK_END)
        _copy(file, kept, quarter)
    draft.replace(path)


def _copy(source: IO[bytes], target: IO[bytes], size: int) -> None:
    """In pieces that stay in the processor's cache, which halves the cost."""
    for left in range(size, 0, -_LONGEST_LINE):
        target.write(source.read(min(left, _LONGEST_LINE)))
