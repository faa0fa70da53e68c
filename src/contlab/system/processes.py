"""Start, find and end processes. The supervisor imports this, so it loads nothing heavy."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    from contlab.system import windows as _native
else:
    from contlab.system import posix as _native
if sys.platform == "darwin":
    import psutil  # noqa: F401  now, since macOS forbids loading its frameworks after a fork

TERMINAL_SIGNALS, Group, can_read = _native.TERMINAL_SIGNALS, _native.Group, _native.can_read
start_apart, start_daemon = _native.start_apart, _native.start_daemon
become_daemon, holding, is_held = _native.become_daemon, _native.holding, _native.is_held

_HAS_PROC = sys.platform == "linux"
_PAUSE_SECONDS = 0.1
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows that cannot be caught either


def end_marked(name: str, value: str, pipe: int | None = None) -> None:
    """End what has this variable and, on Linux, what prints to the pipe with that inode.

    A worker that gives itself a title writes over its environment, and so loses the mark.
    """
    found = True
    while found:
        found = False
        for pid in _marked_in_proc(name, value, pipe) if _HAS_PROC else _marked(name, value):
            with suppress(OSError):
                os.kill(pid, _KILL)
                found = True
        time.sleep(_PAUSE_SECONDS * found)


def _marked_in_proc(name: str, value: str, pipe: int | None) -> Iterator[int]:
    mark = os.fsencode(f"\0{name}={value}\0")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_marked = mark in b"\0" + (process / "environ").read_bytes()
            if is_marked or str((process / "fd/2").readlink()) == f"pipe:[{pipe}]":
                yield int(process.name)


def _marked(name: str, value: str) -> Iterator[int]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(name) == value:
                yield process.pid


def times(leader: int) -> dict[object, tuple[float, float]]:
    """For each part of a `Group`, running totals of the seconds that it ran, and waited to run."""
    return _times_in_proc(leader) if _HAS_PROC else _estimated_times(leader)


def _times_in_proc(session: int) -> dict[object, tuple[float, float]]:
    found: dict[object, tuple[float, float]] = {}
    if sys.platform != "win32":
        with suppress(OSError):
            for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
                with suppress(OSError):
                    if os.getsid(int(process)) == session:
                        for file in Path("/proc", process).glob("task/*/schedstat"):
                            ran, waited, _ = file.read_text().split()
                            found[file] = int(ran) / 1e9, int(waited) / 1e9
    return found


def _estimated_times(leader: int) -> dict[object, tuple[float, float]]:
    """Nothing waits while a core is idle, so the wait is at most the time that cores were busy."""
    import psutil

    busy = time.monotonic() - psutil.cpu_times().idle / (psutil.cpu_count() or 1)
    found: dict[object, tuple[float, float]] = {"machine": (0, busy)}
    with suppress(psutil.Error):
        first = psutil.Process(leader)
        for process in (first, *first.children(recursive=True)):
            with suppress(psutil.Error):
                found[process.pid] = sum(process.cpu_times()[:2]), 0
    return found
