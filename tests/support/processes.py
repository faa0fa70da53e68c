import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

SIGKILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # on Windows that cannot be caught either


def contlab(*arguments, python=sys.executable, **options):
    """The command, in a process of its own."""
    command = [python, "-m", "contlab", *map(str, arguments)]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    if options.get("text", True):
        piped["encoding"] = "utf-8"
    return subprocess.Popen(command, **piped | options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)


def is_running(pid):
    """A zombie has ended, though nobody has collected it yet."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def parent_of(pid):
    """On Windows a virtual environment's `python` is a launcher, which is passed over."""
    child = psutil.Process(pid)
    return next(each.pid for each in child.parents() if each.cmdline()[1:] != child.cmdline()[1:])


def processes_naming(folder):
    """Those whose command line holds this folder, as a supervisor's and a trainer's do."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if any(str(folder) in word for word in process.cmdline()):
                found.append(process.pid)
    return found
