"""Run a program that can reach Python, the paths that it is given, and no network."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from contlab.confinement import landlock, seccomp
from contlab.confinement.paths import Reach

_PROBE_SECONDS = 120  # enough to start Python on a busy machine
_unconfined_allowed = ContextVar("unconfined_allowed", default=False)


class UnavailableError(Exception):
    """This system does not offer one way to confine a program. The text says why."""


@dataclass(frozen=True)
class Method:
    name: str
    prefix: Callable[[Reach], list[str]]
    """The words that go before a command."""
    keeps: str = "keeps model-written code from your files and the network"

    def command(
        self,
        words: Sequence[str],
        *,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        closed: Iterable[Path] = (),
        devices: Iterable[Path] | None = None,
    ) -> list[str]:
        """`words`, confined. Start it in one of the given folders, and in a new session.

        If the confinement cannot be set up, `words` do not run. A program that a signal ends
        may give the status 128 plus its number.
        """
        return [*self.prefix(Reach.of(readable, writable, closed, devices)), *words]


def _bubblewrap(reach: Reach) -> list[str]:
    if not (program := shutil.which("bwrap")):
        raise UnavailableError("it is not installed")
    words = [program, "--unshare-all", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    binds = dict.fromkeys(reach.readable, "--ro-bind") | dict.fromkeys(reach.writable, "--bind")
    binds |= dict.fromkeys(reach.devices or (), "--dev-bind")
    for path in sorted({*binds, *reach.closed}):
        if path in binds:
            words += [binds[path], str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
        else:  # a device cannot be opened on such a mount
            words += ["--ro-bind", "/dev/null", str(path)]
    for link, target in reach.links.items():
        words += ["--symlink", str(target), str(link)]
    return [*words, "--remount-ro", "/", "--"]


def _landlock(reach: Reach, *, namespaces: bool) -> list[str]:
    if sys.platform != "linux":
        raise UnavailableError("it is a part of Linux")
    if not (abi := landlock.abi()):
        raise UnavailableError("the kernel does not offer it")
    if abi < landlock.GUARDS_TRUNCATION and not namespaces:
        raise UnavailableError("before Linux 6.2 it needs user namespaces")
    if not seccomp.knows_this_machine():
        raise UnavailableError("it is used only on x86-64 and 64-bit Arm")
    rules = seccomp.program(unix_sockets=abi >= landlock.GUARDS_SOCKETS, namespaces=namespaces)
    spec = {
        "readable": list(map(str, reach.readable)),
        "writable": list(map(str, reach.writable)),
        "closed": list(map(str, reach.closed)),
        "devices": None if reach.devices is None else list(map(str, reach.devices)),
        "shared_memory": reach.shared_memory,
        "namespaces": namespaces,
        "seccomp": rules.hex(),
    }
    return [sys.executable, "-I", "-S", landlock.__file__, json.dumps(spec)]


METHODS = (
    Method("bubblewrap", _bubblewrap),
    Method("Landlock", partial(_landlock, namespaces=True)),
    Method(
        "Landlock without namespaces",
        partial(_landlock, namespaces=False),
        "keeps model-written code from the network, and from your files but those in /dev/shm",
    ),
)
"""The strongest first."""


@cache
def problem_with(method: Method) -> str | None:
    """Why Python does not start under it. Only trying tells, since policies may forbid it."""
    if sys.platform != "linux":
        return "it needs Linux"
    try:
        words = method.command([sys.executable, "-I", "-S", "-c", "pass"])
        tried = subprocess.run(
            words, input=b"", capture_output=True, cwd="/", env={}, timeout=_PROBE_SECONDS
        )
    except (UnavailableError, OSError) as error:
        return str(error)
    except subprocess.TimeoutExpired:
        return f"it did not start in {_PROBE_SECONDS} s"
    if tried.returncode == 0:
        return None
    return last_line(tried.stderr) or f"it ended with status {tried.returncode}"


def in_force() -> Method | None:
    return next((method for method in METHODS if problem_with(method) is None), None)


def problems() -> str:
    """Why none is in force."""
    if sys.platform != "linux":
        return "The sandbox needs Linux" + (", such as WSL 2." if sys.platform == "win32" else ".")
    return f"Bubblewrap: {problem_with(METHODS[0])}. Landlock: {problem_with(METHODS[-1])}."


def refusal() -> str | None:
    """What to tell the user, if model-written code may not run here."""
    if is_unconfined_allowed() or in_force():
        return None
    return (
        "This system cannot confine code that a model wrote, so it could read and change your "
        f"files, and use the network. {problems()} Run this on Linux with bubblewrap or Landlock, "
        "or add --allow-unconfined-code if you accept that."
    )


@contextmanager
def allowing_unconfined(allowed: bool = True) -> Iterator[None]:
    """Consent for this block alone. Code is still confined wherever it can be."""
    token = _unconfined_allowed.set(allowed)
    try:
        yield
    finally:
        _unconfined_allowed.reset(token)


def is_unconfined_allowed() -> bool:
    return _unconfined_allowed.get()


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2][:300]
