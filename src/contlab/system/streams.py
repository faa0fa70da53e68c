"""Standard output that behaves the same on every system."""

import errno
import io
import os
import sys
from typing import Any


class _Redirected(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # how Windows reports a pipe whose reader has gone
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def as_on_posix() -> None:
    """On Windows, write UTF-8 to a file or a pipe, and let a closed pipe raise BrokenPipeError."""
    for name in ("stdout", "stderr") if sys.platform == "win32" else ():
        if (old := getattr(sys, name)) and not old.isatty():
            encoding = old.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
            raw = io.BufferedWriter(_Redirected(old.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(raw, encoding, line_buffering=name == "stderr"))
