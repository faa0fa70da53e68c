"""A confined child process that speaks JSON lines."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from contlab import confinement
from contlab.system import paths, processes
from contlab.verifiers.base import VerifierError
from contlab.verifiers.child.limits import MEMORY, NEEDED

_SCRIPTS = Path(__file__).with_name("child")
_STARTUP_SECONDS = 120  # enough to import SymPy on a busy machine
_LOOK_SECONDS = 0.1
_LONGEST_LINE = 65_536  # bytes; our own lines are short, and the code under test may flood the pipe


class Child:
    """Has an empty environment and a folder of its own, and is confined if the system can.

    `packages` are folders or files that it may import besides those installed, by their names.
    """

    def __init__(self, script: str, packages: Mapping[str, Path] | None = None) -> None:
        command = [sys.executable, "-s", "-P", "-X", "utf8", str(_SCRIPTS / "limits.py")]
        command.append(str(_SCRIPTS / script))
        method, packages = confinement.in_force(), packages or {}
        self.confined, self._pending = method is not None, b""
        try:
            self._folder = tempfile.TemporaryDirectory("-contlab", ignore_cleanup_errors=True)
            folder = Path(self._folder.name).resolve()
            for name, path in packages.items():
                paths.link(folder / name, path)
            if method:
                readable = [_SCRIPTS, *packages.values()]
                command = method.command(command, readable=readable, writable=[folder])
            with tempfile.TemporaryFile(dir=folder) as complaints:
                self._group = processes.Group(
                    command,
                    memory=MEMORY,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                    cwd=folder,
                    # So that the order of a set decides no verdict by lot.
                    env={"PYTHONHASHSEED": "0", **NEEDED},
                )
                self._process = self._group.leader
                self._await_greeting(complaints)
        except (OSError, confinement.UnavailableError) as error:
            raise VerifierError(f"The verifier's process cannot start: {error}.") from error
        self.session = self._process.pid

    def _await_greeting(self, complaints: IO[bytes]) -> None:
        """A script says that it is ready before it is given anything that a model wrote."""
        with suppress(TimeoutError):
            if self.read(time.monotonic() + _STARTUP_SECONDS):
                return
        status = self.close()
        complaints.seek(0)
        reason = confinement.last_line(complaints.read()) or f"status {status}"
        raise VerifierError(f"The verifier's process did not start ({reason}).")

    def send(self, request: dict[str, Any]) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        except OSError as error:
            raise VerifierError(f"The verifier's process has gone: {error}.") from error

    def read(self, deadline: float) -> bytes:
        """The next line, or nothing once the child has ended. Raises TimeoutError."""
        assert self._process.stdout
        while b"\n" not in self._pending:
            left = deadline - time.monotonic()
            if left <= 0 or not processes.can_read(self._process.stdout, left):
                raise TimeoutError
            if not (data := os.read(self._process.stdout.fileno(), _LONGEST_LINE)):
                return b""
            self._pending = self._pending[-_LONGEST_LINE:] + data
        line, _, self._pending = self._pending.partition(b"\n")
        return line + b"\n"

    def answer(self, deadline: float) -> bytes | None:
        """As `read`, of a script that limits its own CPU time. None if that ran out."""
        line = self.read(deadline)
        if sys.platform != "win32":
            return None if not line and self.close() == -signal.SIGPROF else line
        # Windows has no such timer, so the script first says how long it may take from now.
        spent = line and self._cpu_seconds() + float(line)
        while spent and self._cpu_seconds() < spent:
            with suppress(TimeoutError):
                return self.read(time.monotonic() + _LOOK_SECONDS)
            if time.monotonic() > deadline:
                raise TimeoutError
        return None if spent else line

    def _cpu_seconds(self) -> float:
        return sum(ran for ran, _ in processes.times(self.session).values())

    def close(self) -> int:
        """End the child and its process group. Returns its exit status, or minus its signal."""
        if self._process.returncode is None:
            self._group.kill()
        with suppress(OSError), self._process:
            pass  # leaving closes the pipes
        self._folder.cleanup()
        status = self._process.wait()
        return 128 - status if 128 < status < 256 else status
