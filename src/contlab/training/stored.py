"""A training run as the registry holds it. Nothing here reads a log or starts a command."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from contlab.execution.jobs import OUTPUT, Ending, Job
from contlab.registry import Run, Series, SeriesTable, Store, Table
from contlab.training.experiment import Experiment

KIND = "training"
KINDS = (KIND,)
"""The kinds of run that are trainings, imported or launched."""

PRUNED = "pruned"
"""The stop reason, and then the summary's `ending`, of a trial that was behind the best run."""

EPOCHS = "epoch"
_TAIL_BYTES = 16_384  # room for a traceback

Split = Literal["train", "validation", "test"]


class Mark(BaseModel):
    """The log went back to `step`: to a checkpoint (`resume`), or to its start (`restart`)."""

    kind: Literal["resume", "restart"]
    step: float


class Note(BaseModel):
    """Something that reading decided or left out."""

    code: str
    message: str


class Outcome(BaseModel):
    """What a log itself says about how its job ended."""

    state: Literal["finished", "failed", "stopped", "running"]
    cause: Literal["out_of_memory", "nan", "traceback", "timed_out", "killed"] | None = None
    line: str = ""
    """The log's own words for it, without secrets."""


class Reading(BaseModel):
    """All that a log says but its points."""

    format: str = ""
    files: list[str] = []
    step_name: str = "step"
    """What steps count, in the log's own word: `step`, `epoch`, `iter`; `row` if it has none."""
    splits: dict[str, Split] = {}
    """Series whose side the log's layout gives, though their names may not."""
    empty: list[str] = []
    """Series that the log names but holds only placeholders for."""
    facts: dict[str, Any] = {}
    """What the log states about the run as a whole, such as `max_steps` or `best_step`."""
    notes: list[Note] = []
    marks: list[Mark] = []
    outcome: Outcome | None = None
    """None where the log does not say."""
    modified: float | None = None
    """When its files were last written, in seconds since 1970."""

    def note(self, code: str, message: str) -> None:
        self.notes.append(Note(code=code, message=message))


class Launch(BaseModel):
    """How the lab started a run, and how the command ended."""

    experiment: Experiment
    command: list[str]
    run_dir: str
    home: Path
    """Where the lab was."""
    ending: Ending | None = None
    exit_code: int | None = None
    seconds: float | None = None
    started: float | None = None
    """In seconds since 1970."""
    snapshot: Path | None = None
    """The copy of the experiment's folder that it ran in, if it ran in one."""

    @property
    def cwd(self) -> Path:
        return self.snapshot or self.experiment.folder

    @property
    def log(self) -> Path:
        return self.experiment.log_path(self.cwd, Path(self.run_dir))

    def move_to(self, home: Path) -> None:
        """A project that was moved, copied or cloned with its lab goes on in its new place."""
        if home == self.home:
            return

        def moved(path: Path) -> Path:
            for old, new in ((self.home, home), (self.home.parent, home.parent)):
                if path.is_relative_to(old) and (there := new / path.relative_to(old)).exists():
                    return there
            return path

        experiment = self.experiment
        if experiment.file and (file := moved(experiment.file)) != experiment.file:
            experiment.file, experiment.folder = file, moved(experiment.folder)
        self.snapshot = self.snapshot and moved(self.snapshot)
        self.run_dir, self.home = str(moved(Path(self.run_dir))), home


class Source(BaseModel):
    """Where an imported log lies, so that it can be read again."""

    named: str = ""
    """The path that was imported."""
    paths: list[str]
    beside: list[str] = []
    """The job's printed output."""
    stamp: str = ""
    """Changes when those files do."""


class Details(BaseModel):
    version: int = 1
    reading: Reading = Field(default_factory=Reading)
    launch: Launch | None = None
    metric: str | None = None
    """What the user asked an imported log to be judged by: `NAME`, `NAME:min` or `NAME:max`."""
    patterns: list[str] = []
    """The `--pattern`s that an imported log is read with."""
    source: Source | None = None
    fingerprints: dict[str, tuple[int, int]] = {}
    """The length and checksum of each series as written, to tell a grown log from a new one."""
    code: dict[str, str] = {}
    """The hash of each source and configuration file at the launch."""


def job_of(store: Store, run_id: str) -> Job:
    """A trial's folder is its run's folder of artifacts."""
    return Job(store.artifact(run_id, OUTPUT).parent)


def was_cut_short(run: Run) -> bool:
    """By a person or a machine, so that its result says nothing about its parameters."""
    return run.status in ("cancelled", "interrupted") or run.summary.get("ending") == "lost"


def was_pruned(run: Run) -> bool:
    """Its curve is evidence as far as it goes, but its last value does not count."""
    return run.summary.get("ending") == PRUNED


class Training:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run
        self.table = SeriesTable(store, run.run_id)
        self._rows = Table(store, run.run_id, "training", Details)
        self.details = self._rows.get("details") or Details()
        run.check_version(self.details.version, Details.model_fields["version"].default)
        if self.launch:
            self.launch.move_to(store.real_home)

    @classmethod
    def find(cls, store: Store, ref: str) -> "Training":
        return cls(store, store.find(ref, KINDS))

    def save_details(self) -> None:
        self._rows.put("details", self.details)

    @cached_property
    def series(self) -> dict[str, Series]:
        """By the log's own names, in its order. Steps rise; a NaN is one that was logged.

        A series that held only placeholders keeps its name, and has no points.
        """
        import numpy as np

        found = {name: each for name, each in self.table.all().items() if name != EPOCHS}
        found |= dict.fromkeys(self.reading.empty, Series(np.empty(0), np.empty(0)))
        return {name: found[name] for name in (*self.details.fingerprints, *found) if name in found}

    @property
    def params(self) -> dict[str, Any]:
        """The values that the command was given, or the hyperparameters found beside the log."""
        return self.run.params

    @property
    def reading(self) -> Reading:
        return self.details.reading

    @property
    def metric(self) -> str | None:
        """The `--metric` that the log was imported with."""
        return self.details.metric

    @property
    def launch(self) -> Launch | None:
        """None for an imported log."""
        return self.details.launch

    @property
    def experiment(self) -> Experiment | None:
        """As it was run: each parameter's `value` is this run's."""
        return self.launch.experiment if self.launch else None

    @property
    def run_dir(self) -> Path | None:
        return Path(self.launch.run_dir) if self.launch else None

    @cached_property
    def job(self) -> Job:
        return job_of(self.store, self.run.run_id)

    @property
    def code(self) -> dict[str, str]:
        """Each code file's hash. Early runs recorded only the files that their command names."""
        return self.details.code or dict(self.run.provenance.get("scripts", {}))

    def output_tail(self, lines: int = 20) -> str:
        """The end of what the command printed, without secrets."""
        if self.launch is None:
            return ""
        try:
            with self.job.output.open("rb") as file:
                file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
                text = file.read().decode(errors="replace")
        except FileNotFoundError:
            return ""
        return "\n".join([line for line in text.splitlines() if line.strip()][-lines:])
