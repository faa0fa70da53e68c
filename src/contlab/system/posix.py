"""Processes on Linux and macOS. `processes` is the way in."""

# ruff: noqa: E402  the assert comes first, since it tells mypy to pass over the rest elsewhere
import sys

assert sys.platform != "win32"

import fcntl
import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

TERMINAL_SIGNALS = (signal.SIGHUP, signal.SIGINT)


class Group:
    """A command and what it starts, apart from our terminal. `options` are those of Popen.

    `memory` is for Windows, where only a parent can set that limit.
    """

    def __init__(self, words: Sequence[str], *, memory: int = 0, **options: Any) -> None:
        self.leader = subprocess.Popen[bytes](words, start_new_session=True, **options)

    def ask_to_end(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def tie_to_us(self, end_escaped: Callable[[], None]) -> Callable[[], None]:
        """End the group when we end, even by kill -9, or when the returned function is called.

        A forked watchdog does so when its pipe closes. `end_escaped` is for what left the group.
        """
        reading, writing = os.pipe()
        if not (watchdog := os.fork()):
            try:
                os.close(writing)
                os.setsid()
                os.read(reading, 1)
                self.kill()
                end_escaped()
            finally:
                os._exit(0)

        def end() -> None:
            os.close(writing)
            os.waitpid(watchdog, 0)
            self.kill()  # in case the watchdog was killed first

        return end

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, number)


def start_apart(
    words: Sequence[str], *, lock: int | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Start a process that outlives us and our terminal. It shares `lock`, from `holding`."""
    passed = [] if lock is None else [lock]
    return subprocess.Popen(words, pass_fds=passed, start_new_session=True, **options)


def start_daemon(words: Sequence[str], **options: Any) -> bool:
    """As `start_apart`, for a program that calls `become_daemon`. False if it ended before that."""
    return start_apart(words, **options).wait() == 0


def become_daemon() -> None:
    """Leave the launcher's process tree. It waits for this, and so learns of a bad start."""
    if os.fork():
        os._exit(0)


@contextmanager
def holding(path: Path) -> Iterator[int]:
    """A lock that can be handed to a child. It lasts until its last holder ends."""
    with path.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


def is_held(path: Path) -> bool:
    """By `holding`, or by a FileLock. It needs no right to write."""
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def can_read(pipe: IO[bytes], seconds: float) -> bool:
    """Wait until a pipe has data or has closed."""
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        return bool(selector.select(seconds))
