"""What every kind of run offers a review."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol, Self

from pydantic import BaseModel

from contlab.agent.review.effects import Effect
from contlab.agent.review.records import SEED_CHECK, Seen
from contlab.agent.review.subjects.tree import RunTree
from contlab.errors import InputError, NotFoundError, suggest
from contlab.evaluation import kinds as evaluations
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Evidence, Finding, NotAssessable
from contlab.knowledge.records import Intervention, Stage
from contlab.registry import Run, Status, Store
from contlab.registry.records import ACTIVE
from contlab.training import stored as trainings
from contlab.training.signals.primary import Primary
from contlab.training.sweeps import stored as sweeps

KINDS = (*trainings.KINDS, *sweeps.KINDS, *evaluations.KINDS)
"""The kinds of run that can be reviewed."""


class Assessed(Protocol):
    domain: str
    stage: Stage
    signals: dict[str, float | str]
    findings: list[Finding]
    not_assessable: list[NotAssessable]


class Subject(ABC):
    """A run under review. Each fact about it is computed once, on first use."""

    KINDS: ClassVar[Sequence[str]]

    def __init__(self, store: Store, corpus: Corpus, run: Run, metric: str | None = None) -> None:
        self.store, self.corpus, self.run, self.metric = store, corpus, run, metric
        self.run_id = run.run_id
        self._listed_at = -1

    @property
    @abstractmethod
    def assessment(self) -> Assessed: ...

    @property
    @abstractmethod
    def primary(self) -> Primary | None: ...

    @property
    @abstractmethod
    def picked(self) -> str:
        """A sentence on what the run is judged by."""

    @property
    @abstractmethod
    def value(self) -> float | None:
        """The figure that runs of a lineage are ranked by."""

    @property
    @abstractmethod
    def params(self) -> Mapping[str, Any]: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    @classmethod
    @abstractmethod
    def best(cls, subjects: Sequence[Self]) -> Self:
        """The best of some runs, which are given oldest first."""

    @abstractmethod
    def effect(self, child: Self) -> Effect: ...

    @property
    def value_is(self) -> Literal["best", "last"] | None:
        """Which of a curve's values `value` is."""
        return None

    @property
    def seen(self) -> Seen:
        return Seen(early=self.run.status in ACTIVE)

    def edited(self, other: Self) -> list[str]:
        """The code files that differ between the two runs."""
        return []

    def point(self, series: str, step: float | None) -> Evidence:
        """The true value behind a reference. With no step, `series` names a signal."""
        value = self.assessment.signals.get(series)
        if step is not None or value is None or isinstance(value, str):
            hint = suggest(series, self.assessment.signals)
            raise NotFoundError(f"Run {self.run_id} has no such figure.{hint}")
        return Evidence(run=self.run_id, series=series, step=None, value=value)

    def remedies(self, action: str | None) -> Iterator[tuple[Finding, Intervention]]:
        """What the corpus prescribes for this run's findings, of one kind of action."""
        for finding, intervention in self.prescribed():
            if intervention.action == action:
                yield finding, intervention

    def prescribed(self) -> Iterator[tuple[Finding, Intervention]]:
        for finding in self.assessment.findings:
            for id in finding.interventions:
                yield finding, self.corpus.get(Intervention, id)

    @cached_property
    def tree(self) -> RunTree:
        return RunTree.around(self.store, self.run)

    @cached_property
    def lineage_runs(self) -> list[Run]:
        """The lineage's runs of this type, oldest first, without seed checks or cancelled runs."""
        runs = self.tree.lineage(self.run)
        return [run for run in runs if run.run_id == self.run_id or self._counts(run)]

    @cached_property
    def lineage(self) -> list[Self]:
        """This run, and the ended `lineage_runs` that can be judged by the same metric."""
        found = []
        for run in self.lineage_runs:
            if run.run_id == self.run_id:
                found.append(self)
            elif run.status not in ACTIVE:
                try:  # `suppress` is too slow for this loop
                    found.append(self.like(run).assessed())
                except InputError:
                    continue
        return found

    def refresh(self, relative: "Subject | None" = None) -> None:
        """Catch up with the lineage, without reading again the runs that had ended.

        `relative` is another run of the lineage that has just been refreshed. Where both count
        as members, their lists are equal, so this one shares them.
        """
        same_tree = relative and relative.tree is self.tree
        if relative and same_tree and self._counts(self.run) and self._counts(relative.run):
            vars(self).update(lineage_runs=relative.lineage_runs, lineage=relative.lineage)
            self._listed_at = relative._listed_at
            return
        self.tree.refresh(self.store)
        if self._listed_at != (changes := self.tree.changes):
            self._listed_at = changes
            self._forget("lineage_runs", "lineage")

    def _counts(self, run: Run) -> bool:
        return (
            run.kind in self.KINDS
            and (not trainings.was_cut_short(run) or trainings.was_pruned(run))
            and SEED_CHECK not in run.tags
        )

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    def like(self, run: Run) -> Self:
        """Another run, judged by the same metric."""
        return type(self)(self.store, self.corpus, run, self.metric)

    def assessed(self) -> Self:
        """Raises now whatever assessing it would raise later."""
        _ = self.primary
        return self


class RunSummary(BaseModel):
    """A run's parameters and result."""

    run_id: str
    parent_id: str | None
    kind: str
    status: Status
    error: str | None
    params: dict[str, Any]
    primary: Primary | None = None
    value: float | None = None
    """What runs of its type are ranked by. None after a crash or NaN."""
    value_is: Literal["best", "last"] | None = None
    """Which of its curve's values that is."""

    @classmethod
    def of(cls, subject: Subject) -> "RunSummary":
        judged = {"params": subject.params, "primary": subject.primary, "value": subject.value}
        return cls(**dict(subject.run) | judged, value_is=subject.value_is)
