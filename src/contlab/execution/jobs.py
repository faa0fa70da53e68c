"""A job's folder, which is the truth about it: what to run, its output, and how it ended.

The supervisor imports this, so it loads nothing heavy.
"""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from contlab.errors import StoreError
from contlab.system import paths, processes

VERSION = 2
OUTPUT = "output.txt"

Executor = Literal["local", "ray", "slurm"]
Ending = Literal[
    "finished",
    "crashed",
    "out_of_memory",
    "timed_out",
    "stopped",  # on request
    "preempted",  # the scheduler or the system took its machine away
    "lost",  # its supervisor is gone, and left no exit record
    "never_started",
]


@dataclass(frozen=True)
class Bounds:
    """All that a confined command may reach, besides the system's programs and GPUs."""

    readable: list[str]
    writable: list[str]
    closed: list[str]
    """Even where they lie inside what is readable."""
    results: list[str]
    """What others will read, so no link may be left in them that leads out."""
    method: str | None = None
    """None leaves the choice to the machine that runs it."""
    optional: bool = False
    """The user lets it run where it cannot be confined."""


@dataclass(frozen=True)
class Step:
    name: str
    command: list[str]
    cwd: str
    env: dict[str, str] = field(default_factory=dict)
    bounds: Bounds | None = None
    outputs: str | None = None
    """A folder whose new files, code apart, are first copied to `cwd`."""


@dataclass(frozen=True)
class Spec:
    command: list[str]
    cwd: str
    executor: Executor = "local"
    timeout: float | None = None
    cpus: int = 1
    gpus: float = 0
    devices: list[str] = field(default_factory=list)
    """The local GPUs that it is counted on."""
    env: dict[str, str] = field(default_factory=dict)
    """Added to the environment that it was launched from, which is never stored."""
    after: list[str] = field(default_factory=list)
    """The folders of jobs that must end first."""
    monitor: list[str] = field(default_factory=list)
    """A command that runs beside it, and may ask it to stop."""
    keep: str | None = None
    """A log outside the job's folder. It is copied at the end, before anything writes over it."""
    files: list[str] = field(default_factory=list)
    """What to send from `cwd` to a machine that shares no disk."""
    options: dict[str, str | bool] = field(default_factory=dict)
    """The scheduler's own."""
    bounds: Bounds | None = None
    then: list[Step] = field(default_factory=list)
    """Run in turn once the command has ended well, each with the time limit anew."""
    version: int = VERSION

    @property
    def may_queue(self) -> bool:
        return self.executor != "local" or bool(self.after)


@dataclass(frozen=True)
class Exit:
    ending: Ending
    code: int | None = None
    """Negative for a signal. None if the command did not start, or nobody saw it end."""
    started: float | None = None
    ended: float | None = None
    detail: str = ""
    """A sentence from the back end, or for `stopped` the reason that was given."""
    failed: dict[str, str] = field(default_factory=dict)
    """How a step of `then` went wrong, by its name. The other fields are of the command."""
    version: int = VERSION


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.output = folder / OUTPUT
        self.heartbeat = folder / "heartbeat"
        """Appears when the command starts, holds its host's name, and is touched as it runs."""
        self.kept = folder / "kept"
        self.exit_file = folder / "exit.json"
        self._spec_file, self._lock_file = folder / "job.json", folder / "supervisor.lock"

    def printed_by(self, step: str) -> Path:
        return self.folder / f"{step}.txt"

    def errors_of(self, step: str) -> Path:
        """Apart from what it prints, so that a late warning is not taken for its last line."""
        return self.folder / f"{step}.errors.txt"

    def copy_for(self, step: str) -> Path:
        """Where a step may have files of its own. They are removed when the job ends."""
        return self.folder / f"{step}-code"

    def write_spec(self, spec: Spec) -> None:
        _write(self._spec_file, spec)

    def exists(self) -> bool:
        return self._spec_file.exists()

    def created_ns(self) -> int:
        """By the file system's clock, which is the one that will date the job's files."""
        return self._spec_file.stat().st_mtime_ns

    def spec(self) -> Spec:
        fields = json.loads(self._spec_file.read_bytes())
        if fields["version"] > VERSION:
            raise StoreError(f"{self.folder} was made by a newer contlab. Upgrade to open it.")
        then = [Step(**_with_bounds(step)) for step in fields.pop("then", ())]
        return Spec(**_with_bounds(fields), then=then)

    def reserve_exit(self) -> None:
        """Take the exit record's space now, since the disk may be full by the end."""
        self.exit_file.with_suffix(".tmp").write_bytes(b" " * 4096)

    def write_exit(self, record: Exit) -> None:
        _write(self.exit_file, record)

    def exit(self) -> Exit | None:
        try:
            return Exit(**json.loads(self.exit_file.read_bytes()))
        except FileNotFoundError:
            return None

    def request_stop(self, reason: str) -> None:
        """The reason is one word. It is in the name, since an empty file fits on a full disk."""
        if self.stop_request() is None:
            (self.folder / f"stop.{reason}").touch()

    def stop_request(self) -> str | None:
        return next((path.name.removeprefix("stop.") for path in self.folder.glob("stop.*")), None)

    def locked(self) -> AbstractContextManager[int]:
        """A descriptor to hand to the supervisor. The lock lasts until its last holder ends.

        That proves life where a process id would not, since ids are used again.
        """
        return processes.holding(self._lock_file)

    def is_locked(self) -> bool:
        return processes.is_held(self._lock_file)


def _with_bounds(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"bounds": Bounds(**fields["bounds"])} if fields.get("bounds") else fields


def _write(path: Path, record: Spec | Exit) -> None:
    """Whole or not at all, and into the space that was reserved if there is any."""
    draft = path.with_suffix(".tmp")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o666), "w") as file:
        json.dump(asdict(record), file)
        file.truncate()
        os.fsync(file.fileno())
    paths.replace(draft, path)
