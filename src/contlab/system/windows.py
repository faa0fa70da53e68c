"""Processes on Windows. `posix` says what each of the shared names promises."""

# ruff: noqa: E402  the assert comes first, since it tells mypy to pass over the rest elsewhere
import sys

assert sys.platform == "win32"

import _winapi
import errno
import msvcrt
import os
import signal
import subprocess
import tempfile
import time
import winreg
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil
import pywintypes
import win32api
import win32con
import win32file
import win32job
import winerror

from contlab.system import paths, shell

TERMINAL_SIGNALS = (signal.SIGBREAK, signal.SIGINT)
# A console that nobody sees, so that closing the terminal ends nothing and no child opens a window.
_APART = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
_POLL_SECONDS = 0.002
_ENDING_SECONDS = 10  # a process with a large heap, or inside a GPU's driver, is slow to go


class Group:
    """A job object. No process can leave it, and all end when its one handle closes with us."""

    def __init__(self, words: Sequence[str], *, memory: int = 0, **options: Any) -> None:
        self._job = win32job.CreateJobObject(None, "")
        kind = win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(self._job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION  # and show no dialog
            | (win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY if memory else 0)
        )
        win32job.SetInformationJobObject(self._job, kind, limits | {"ProcessMemoryLimit": memory})
        # Windows itself would look beside our own interpreter first, and find the wrong `python`.
        search = options.get("env", os.environ).get("PATH")
        if not (program := shell.find_program(words[0], options.get("cwd", "."), search)):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), words[0])
        # Suspended, or it could start a child before it is in the job.
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | win32con.CREATE_SUSPENDED
        self.leader = subprocess.Popen[bytes]([program, *words[1:]], creationflags=flags, **options)
        try:
            handle = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, self.leader.pid)
            win32job.AssignProcessToJobObject(self._job, handle)
            psutil.Process(self.leader.pid).resume()
        except (pywintypes.error, psutil.Error) as error:
            self.leader.kill()
            raise OSError(f"It cannot be put in a job object: {error}") from error

    def ask_to_end(self) -> None:
        with suppress(pywintypes.error):
            win32api.GenerateConsoleCtrlEvent(signal.CTRL_BREAK_EVENT, self.leader.pid)

    def kill(self) -> None:
        """It waits for them to go, since until then their files cannot be removed."""
        win32job.TerminateJobObject(self._job, 1)
        deadline, kind = time.monotonic() + _ENDING_SECONDS, win32job.JobObjectBasicProcessIdList
        while win32job.QueryInformationJobObject(self._job, kind) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def tie_to_us(self, end_escaped: Callable[[], None]) -> Callable[[], None]:
        return self.kill


def start_apart(
    words: Sequence[str], *, lock: int | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    if lock is not None:
        os.set_inheritable(lock, True)
        handed = {"handle_list": [msvcrt.get_osfhandle(lock)]}
        options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList=handed)
    # An SSH session is a job, which ends with it. Other jobs may forbid leaving them.
    with suppress(PermissionError):
        flags = _APART | subprocess.CREATE_BREAKAWAY_FROM_JOB
        return subprocess.Popen(words, creationflags=flags, **options)
    return subprocess.Popen(words, creationflags=_APART, **options)


def start_daemon(words: Sequence[str], **options: Any) -> bool:
    """A bad start shows only later, as a lock that nobody holds."""
    start_apart(words, **options)
    return True


def become_daemon() -> None:
    """It was started as one."""


@contextmanager
def holding(path: Path) -> Iterator[int]:
    """The lock is a handle that may write. A lock on a range of bytes would not be inherited."""
    with paths.patiently(lambda: path.open("wb")) as file:
        yield file.fileno()


def is_held(path: Path) -> bool:
    """Opening it so that nobody may write fails while somebody can."""
    reading = (win32file.GENERIC_READ, win32file.FILE_SHARE_READ)
    try:
        win32file.CreateFileW(str(path), *reading, None, win32file.OPEN_EXISTING, 0, None).Close()
    except pywintypes.error as error:
        if error.winerror == winerror.ERROR_SHARING_VIOLATION:
            return True
        if error.winerror not in (winerror.ERROR_FILE_NOT_FOUND, winerror.ERROR_PATH_NOT_FOUND):
            raise OSError(None, error.strerror, str(path), error.winerror) from error
    return False


def can_read(pipe: IO[bytes], seconds: float) -> bool:
    """Windows can wait on sockets, but not on such a pipe."""
    deadline, handle = time.monotonic() + seconds, msvcrt.get_osfhandle(pipe.fileno())
    with suppress(BrokenPipeError):
        while not _winapi.PeekNamedPipe(handle)[0]:
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
    return True


def can_make_symlinks() -> bool:
    with suppress(OSError), tempfile.TemporaryDirectory("-contlab") as folder:
        Path(folder, "link").symlink_to(sys.executable)
        return True
    return False


def has_long_paths() -> bool:
    place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
        return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    return False
