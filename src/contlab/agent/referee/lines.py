"""A line: an experiment's starting code, the ideas tried on it, and their trials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from contlab import settings, workspace
from contlab.agent.referee import values
from contlab.agent.referee.guard import Guard
from contlab.agent.referee.layout import Layout
from contlab.agent.referee.project import Project
from contlab.agent.referee.records import KIND, Confirmation, Entry
from contlab.agent.referee.repository import Repository
from contlab.agent.referee.rule import Allowance, Noise, Result
from contlab.agent.referee.start import VERSION, Start, freeze, is_small
from contlab.errors import InputError
from contlab.registry import Run, RunFilter, Store, Table
from contlab.training.experiment import Direction, Experiment, Value
from contlab.training.stored import Note
from contlab.training.trials.launching import code_of

Purpose = Literal["start", "try", "confirm"]


class Trial(BaseModel):
    run_id: str
    tree: str
    seed: int
    """Counted from the experiment's own."""
    purpose: Purpose
    idea: int | None = None
    """The number of the idea that it was spent on."""
    state: Literal["live", "done", "broke", "failed", "cut"] = "live"
    """`broke` ran to no value, as when it diverged. `cut` says nothing about its code."""
    metric: str | None = None
    direction: Direction | None = None
    value: float | None = None
    mark: str = ""
    seconds: float | None = None
    holdout: float | None = None
    scores: int = 0
    """On how many lines `evaluate` printed the metric."""
    problem: str = ""
    """Why it has no value, or no figure from the holdout."""
    outside: str = ""
    """The constraints that it ended outside of."""

    @property
    def sign(self) -> int:
        return -1 if self.direction == "min" else 1

    @property
    def result(self) -> Result | None:
        return None if self.value is None else Result(self.sign * self.value, self.mark)


class Kept(BaseModel):
    place: int
    before: str
    after: str
    gain: float
    without: list[int] = []
    """The numbers of the earlier ideas that `confirm` had removed, so that `before` lacks them."""


class Idea(BaseModel):
    number: int
    message: str
    created: datetime
    key: str | None = None
    lease: str = ""
    """Held by the process that is trying it."""
    head: str
    tree: str
    identity: str = ""
    working: str | None = None
    """The working folder's files, if they were the change."""
    seed: int = 0
    allowance: Allowance = Allowance()
    diff: str = ""
    params: dict[str, Value] = {}
    warnings: list[Note] = []
    gain: float | None = None
    """Of its own run alone."""
    entry: Entry | None = None
    """None until it has been ruled on."""
    kept: Kept | None = None
    is_unheard: bool = False
    """Its `try` was killed, so the user has not seen the verdict."""


class ConfirmState(BaseModel):
    """One `confirm`, with all that it needs to go on after a kill."""

    head: str
    """The code with all the changes that it tests."""
    keeps: int | None = None
    """How many changes had been kept. `head` cannot tell, if a removed one is kept again."""
    budget: int
    first_seed: int
    noise: Noise
    remaining: list[int] = []
    """The places in `Line.kept` of the changes that it did not remove."""
    left: str | None = None
    """The code with only the remaining changes, on which later ideas build."""
    found: Confirmation | None = None


class Line:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run, self.run_id = store, run, run.run_id
        self.ideas = Table(store, run.run_id, "ideas", Idea)
        self.trials = Table(store, run.run_id, "trials", Trial)
        self.confirms = Table(store, run.run_id, "sittings", ConfirmState)
        run.check_version(run.provenance["line_version"], VERSION)

    @classmethod
    def find(cls, store: Store, experiment: Path) -> "Line | None":
        key = _key(store, _file(experiment))
        runs = (r for r in store.runs(RunFilter(kinds=[KIND])) if r.params["experiment"] == key)
        return next((cls(store, run) for run in runs if store.row(run.run_id, KIND, "start")), None)

    @classmethod
    def open(cls, store: Store, experiment: Path, *, restart: bool = False) -> "Line":
        """Where there is none, one begins from the working folder as it lies."""
        with locked(store):
            return cls.current(store, experiment, restart=restart, as_committed=False)

    @classmethod
    def current(cls, store: Store, path: Path, *, restart: bool, as_committed: bool) -> "Line":
        """Under the lock. Until a run has given a value, the start follows the user's files."""
        line = None if restart else cls.find(store, path)
        if line and line._is_begun(as_committed=as_committed):
            return line
        experiment = Experiment.load(path)
        if not (experiment.editable or any(each.bounded for each in experiment.params.values())):
            raise InputError(
                f"{path} does not say what a change may touch. Add, say, `editable: [train.py]`."
            )
        assert experiment.file
        run = (
            line.run
            if line
            else store.create(
                KIND,
                name=experiment.name,
                params={"experiment": _key(store, experiment.file)},
                provenance={"line_version": VERSION},
            )
        )
        begun = cls(store, run)
        try:
            code = code_of(store, experiment)
            start = freeze(begun.repository, code, experiment, as_committed=as_committed)
        except (InputError, OSError):
            if not line:
                store.delete(run.run_id)
            raise
        for trial in list(begun.trials):
            begun.trials.put(trial.run_id, trial.model_copy(update={"state": "cut"}))
        Table(store, run.run_id, KIND, Start).put("start", start)
        return begun

    def _is_begun(self, *, as_committed: bool) -> bool:
        trials = list(self.trials)
        if any(each.state in ("done", "live") for each in trials):
            return True
        if any(not idea.entry and self.store.is_alive(idea.lease) for idea in self.ideas):
            return True
        # Without git, the copy is all that tells the start from the edits.
        file = self.repository.read(self.layout.top, [self.layout.file])
        is_same = file.items() <= self.repository.files(self.start.tree).items()
        return as_committed and is_same and not trials and not Project.of(self.layout.folder)

    @cached_property
    def start(self) -> Start:
        start = Table(self.store, self.run_id, KIND, Start).get("start")
        if start is None:
            raise InputError(f"The line {self.run_id} was interrupted before it had begun.")
        return start

    @cached_property
    def repository(self) -> Repository:
        repository = Repository(folder := self.store.artifact(self.run_id, "code"))
        # An agent's `git add -A` and `git reset --hard` would otherwise take versions away.
        if not (self.store.suits_git or (folder / ".gitignore").exists()):
            (folder / ".gitignore").write_text("*\n")
        return repository

    @cached_property
    def layout(self) -> Layout:
        """In the project's place of today, since it may have been moved with its lab."""
        file = self.store.real_home.parent / self.run.params["experiment"]
        top = file.parents[len(Path(self.start.file).parts) - 1]
        moved = {"file": file, "folder": Path(os.path.normpath(top / self.start.folder))}
        return Layout(self.start.experiment.model_copy(update=moved), top)

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.repository, self.layout, self.start.tree)

    @property
    def ever_kept(self) -> list[tuple[Idea, Kept]]:
        found = [(idea, idea.kept) for idea in self.ideas if idea.kept]
        return sorted(found, key=lambda each: each[1].place)

    @property
    def kept(self) -> list[tuple[Idea, Kept]]:
        """What `confirm` tests. One that it removed may come back, until a new one is kept."""
        ever = self.ever_kept
        return [each for each in ever if each[0].number not in ever[-1][1].without]

    @property
    def removed_numbers(self) -> list[int]:
        """Of the ideas that `confirm` has taken out of the head."""
        if (state := self.standing_confirm) and state.found and state.left:
            return [each.number for each in state.found.changes if each.verdict == "removed"]
        return ever[-1][1].without if (ever := self.ever_kept) else []

    @property
    def removed(self) -> list[tuple[Idea, Kept]]:
        numbers = self.removed_numbers
        return [each for each in self.ever_kept if each[0].number in numbers]

    @property
    def last_kept(self) -> str:
        """The head as the newest kept change left it."""
        return ever[-1][1].after if (ever := self.ever_kept) else self.start.tree

    @property
    def current_confirms(self) -> list[tuple[str, ConfirmState]]:
        """Those since the newest change was kept, oldest first."""
        if not (found := list(self.confirms.items())):
            return []  # without reading every idea
        head, keeps = self.last_kept, len(self.ever_kept)
        return [
            (key, each) for key, each in found if each.head == head and each.keeps in (keeps, None)
        ]

    @property
    def standing_confirm(self) -> ConfirmState | None:
        """The largest `confirm` that ended, unless a change has been kept since."""
        ended = (each for _, each in self.current_confirms if each.found)
        return max(ended, key=lambda each: each.budget, default=None)

    @property
    def heads(self) -> list[str]:
        """Each version that has been the head, from the start to today's."""
        earlier = (tree for _, kept in self.ever_kept for tree in (kept.before, kept.after))
        return list(dict.fromkeys([self.start.tree, *earlier, self.head]))

    @property
    def head(self) -> str:
        """The start, with the changes that were kept and not removed."""
        return (state.left if (state := self.standing_confirm) else None) or self.last_kept

    @property
    def experiment(self) -> Experiment:
        """With the head's values."""
        return self.experiment_at(self.head)

    @property
    def runs_spent(self) -> int:
        return len(self.trials)

    def experiment_at(self, tree: str) -> Experiment:
        files, name = self.repository.files(tree), self.layout.file
        if files.get(name) == self.repository.files(self.start.tree).get(name):
            return self.layout.experiment
        return self.layout.experiment.with_values(values.read(self.repository.text(files[name])))

    def noise(self) -> Noise:
        """From the heads alone: a change that blew up scatters more than any code that is kept."""
        versions: dict[str, list[Result]] = {tree: [] for tree in self.heads}
        for trial in self.trials:
            if trial.tree in versions and trial.result:
                versions[trial.tree].append(trial.result)
        return Noise.of(versions.values())

    def save(self, idea: Idea) -> None:
        self.ideas.put(f"{idea.number:06d}", idea)

    def diff(self, before: str, after: str) -> str:
        return settings.redact(
            self.patch(before, after).decode(errors="replace"), settings.secrets()
        )

    def patch(self, before: str, after: str) -> bytes:
        inside = [] if self.start.root == "." else [f"--relative={self.start.root}/"]
        return self.repository.diff(before, after, *inside)

    def editable_files(self) -> dict[str, str]:
        return {
            self.layout.shown(name): self.repository.text(blob)
            for name, blob in self.repository.files(self.head).items()
            if self.guard.is_editable(name)
        }

    def copy_head(self, place: Path) -> Path:
        """The head's files, with no links to data. Returns the experiment's folder among them."""
        self.repository.check_out(self.head, place)
        (folder := place / self.start.folder).mkdir(parents=True, exist_ok=True)
        return Path(os.path.normpath(folder))

    def diff_of(self, place: Path) -> str:
        """What was changed in a `copy_head`, as a patch."""
        copy, head = Layout(self.layout.experiment, place), self.head
        old = self.repository.files(head)
        names = {n for n in copy.names_under(place) if n in old or not copy.is_passed_over(n)}
        links = {name for name in names if (place / name).is_symlink()}
        files = self.repository.read(
            place, (n for n in names - links if n in old or is_small(place / n))
        )
        for name in links:
            files[name] = self.repository.blob(os.fsencode((place / name).readlink()), "120000")
        return self.patch(head, self.repository.tree(files)).decode(errors="surrogateescape")


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """Held to read a line and then add to it, and never while a trial runs."""
    with store.exclusive("line"):
        yield


def _file(experiment: Path) -> Path:
    return (experiment / "experiment.yaml" if experiment.is_dir() else experiment).resolve()


def _key(store: Store, file: Path) -> str:
    project = store.real_home.parent
    name = file.relative_to(project) if file.is_relative_to(project) else file
    return workspace.as_text(name.as_posix())
