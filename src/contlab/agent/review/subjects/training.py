"""A training run, as a review sees it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from contlab.agent.review.effects import Effect, Judged, training_effect
from contlab.agent.review.freshness import seen_in
from contlab.agent.review.records import Seen
from contlab.agent.review.subjects.base import Subject
from contlab.agent.search.history import ScoredRun, best_run
from contlab.errors import InputError, NotFoundError, explained
from contlab.execution.snapshots import changed_files
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Evidence, as_step, figure
from contlab.registry import Run, Store
from contlab.registry.records import ACTIVE
from contlab.stats.leader import Spread
from contlab.training import stored as trainings
from contlab.training.experiment import Experiment, Param
from contlab.training.signals.assessment import Assessment, assess_paired, outline
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Pairing, Primary
from contlab.training.stored import Training
from contlab.training.sweeps.parameters import is_seed, parameters
from contlab.training.sweeps.results import results
from contlab.training.sweeps.table import seed_spread

_TAKEN_FROM_TODAY = (
    "timeout",
    "evaluation",
    "resources",
    "slurm",
    "stop_on",
    "data",
    "constraints",
)


@dataclass
class _Family:
    """What the subjects of one lineage share, so that each run is read and judged once."""

    subjects: dict[str, Any] = field(default_factory=dict)
    spreads: dict[tuple[object, ...], Spread | None] = field(default_factory=dict)


class TrainingSubject(Subject):
    """Its value is cheap to compute. Its findings are slow, and are computed only when needed."""

    KINDS = trainings.KINDS

    def __init__(self, store: Store, corpus: Corpus, run: Run, metric: str | None = None) -> None:
        super().__init__(store, corpus, run, metric)
        self._family = _Family({run.run_id: self})

    def like(self, run: Run) -> Self:
        known: Self | None = self._family.subjects.get(run.run_id)
        if known and run.status not in ACTIVE and (known.run is run or known.run == run):
            return known
        made = super().like(run)
        if "tree" in vars(self) and run.run_id in self.tree:
            made.tree, made._family = self.tree, self._family
            self._family.subjects[run.run_id] = made
        return made

    def refresh(self, relative: Subject | None = None) -> None:
        """If the experiment's file was edited, its new constraints hold for the whole lineage."""
        super().refresh(relative)
        before = self._today
        self._forget("_today")
        if self._today is not before:
            for each in [self, *self._family.subjects.values()]:
                each._forget("_today", "experiment", "scored")

    @cached_property
    def training(self) -> Training:
        return Training(self.store, self.run)

    @cached_property
    def parent(self) -> Self | None:
        with suppress(NotFoundError):
            run = self.store.get(self.run.parent_id) if self.run.parent_id else None
            return self.like(run) if run and run.kind in self.KINDS else None
        return None

    @cached_property
    def _pairing(self) -> Pairing:
        return Pairing(Observed.of(self.training, self.metric), self.corpus)

    @cached_property
    def assessment(self) -> Assessment:
        found = assess_paired(self._pairing, self.parent._pairing if self.parent else None)
        self._forget("_pairing")  # it holds copies of the curves, which only a parent needs again
        return found

    @cached_property
    def _outline(self) -> Assessment:
        return vars(self).get("assessment") or outline(self._pairing)

    @cached_property
    def scored(self) -> ScoredRun:
        experiment = self._today or self.training.experiment
        return ScoredRun(
            self.params,
            self._outline,
            self.training.series,
            experiment.constraints if experiment else {},
            trainings.was_pruned(self.run),
            diagnose=lambda: self.assessment,
        )

    @cached_property
    def _today(self) -> Experiment | None:
        """Its experiment's file, as that is now."""
        file = self.training.experiment and self.training.experiment.file
        if not (file and file.is_file()):
            return None
        with explained(f"{file} cannot be read"):
            return _loaded(file, file.read_bytes())

    @cached_property
    def experiment(self) -> Experiment | None:
        """As it was run, within what its file allows today. None for an imported log."""
        ran, today = self.training.experiment, self._today
        if ran is None or today is None:
            return ran
        params = {name: _within(today.params.get(name), was) for name, was in ran.params.items()}
        current = {name: getattr(today, name) for name in _TAKEN_FROM_TODAY}
        current["snapshot"] = ran.snapshot if today.snapshot is None else today.snapshot
        return ran.model_copy(update=current | {"params": params})

    @property
    def primary(self) -> Primary | None:
        return self._outline.primary

    @property
    def picked(self) -> str:
        return self.assessment.picked

    @property
    def value(self) -> float | None:
        return self.scored.value if self.run.status == "done" else None

    @property
    def value_is(self) -> Literal["best", "last"]:
        return "best" if self._outline.signals.get("run.keep") == "best" else "last"

    @property
    def seen(self) -> Seen:
        return seen_in(self.training)

    @property
    def params(self) -> Mapping[str, Any]:
        return self.run.params

    @property
    def notes(self) -> list[str]:
        return [note.message for note in self.training.reading.notes]

    @classmethod
    def best(cls, subjects: Sequence[Self]) -> Self:
        whole = [each for each in subjects if each.value is not None] or subjects
        runs = [each.scored for each in whole]
        return whole[runs.index(best_run(runs))]

    def edited(self, other: Self) -> list[str]:
        ours, theirs = self.run.provenance.get("code_hash"), other.run.provenance.get("code_hash")
        if ours and ours == theirs:
            return []
        return changed_files(self.training.code, other.training.code)

    def effect(self, child: Self) -> Effect:
        if edited := self.edited(child):
            return Effect(self.value, child.value, None, edited)
        # A crash may have any cause, and a stopped run has no value to beat.
        if child.run.status != "done" or trainings.was_cut_short(self.run):
            return Effect(self.value, child.value, None)
        if broken := child.scored.broken_limits:
            why = f"it is outside the constraint on {', '.join(broken)}"
            return Effect(self.value, child.value, False, why=why)
        before, after = (Judged(each.value, each.assessment) for each in (self, child))
        return training_effect(before, after, child.seed_spread)

    @cached_property
    def seed_spread(self) -> Spread | None:
        """Among the lineage's runs of one configuration, if any has been repeated."""
        runs = [run for run in self.tree.lineage(self.run) if run.kind in self.KINDS]
        if self.primary is None or len(runs) < 3:
            return None
        if self.experiment and (declared := self.experiment.params):
            # Only repeated configurations count, so the other curves need not be read.
            roles = {name: self.corpus.role_of(p.role or name) for name, p in declared.items()}
            names = [name for name, role in roles.items() if role != "seed" and not is_seed(name)]
            keys = [tuple(map(run.params.get, names)) for run in runs]
            counts = Counter(keys)
            if not (runs := [run for run, key in zip(runs, keys, strict=True) if counts[key] > 1]):
                return None
        metric = f"{self.primary.metric}:{self.primary.direction}"
        spreads = self._family.spreads
        key = metric, self.value_is, *((run.run_id, run.status) for run in runs)
        if key not in spreads:
            found = results(self.store, self.corpus, runs, metric, self.value_is)
            spreads[key] = seed_spread(found, parameters(found.rows, found.trainings, self.corpus))
        return spreads[key]

    def point(self, series: str, step: float | None) -> Evidence:
        if step is None:
            return super().point(series, step)
        steps, values = self.training.series.get(series) or self.training.table.get(series)
        found = np.flatnonzero(np.isclose(steps, step, rtol=1e-9, atol=1e-6))
        if not len(found):
            raise InputError(f"Run {self.run_id} logged no {series} at step {figure(step)}.")
        value = float(values[found[-1]])
        finite = value if math.isfinite(value) else None
        return Evidence(run=self.run_id, series=series, step=as_step(step), value=finite)


@lru_cache(maxsize=8)
def _loaded(file: Path, _content: bytes) -> Experiment:
    """Every run of a lineage names the same file."""
    return Experiment.load(file)


def _within(today: Param | None, ran: Param) -> Param:
    """A parameter that the file has dropped, or whose value it now forbids, stays as it was."""
    if today:
        with suppress(ValueError):
            return today.model_copy(update={"value": today.accept(ran.value)})
    return Param(value=ran.value, role=ran.role)
