"""The runs that `continue` chooses among, kept up to date without reading each again."""

from contlab.agent.actions.training import QueueRun
from contlab.agent.review.subjects import Subject, TrainingSubject, subject_of
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Run, Store
from contlab.registry.records import ACTIVE

_FEWEST_SILENT = 3  # if so many runs all lack a figure, their parameters are hardly the cause


class Relatives:
    def __init__(self, store: Store, run: Run) -> None:
        start = subject_of(store, load_corpus(), run).assessed()
        self.store, self.start = store, start
        self.tuned = (
            start if isinstance(start, TrainingSubject) and QueueRun().space(start) else None
        )
        """The start, if it is a run of an experiment.yaml."""
        self._list()

    def refresh(self) -> None:
        if isinstance(self.start, TrainingSubject):
            self.start.refresh()
        else:  # a comparison that has ended may have been resumed
            self.start = self.start.like(self.start.run)
        self._list()

    def best(self) -> Subject:
        """The start, unless another run has a value and meets the constraints."""
        best = type(self.start).best(self.subjects)
        is_outside = isinstance(best, TrainingSubject) and best.scored.broken_limits
        return self.start if best.value is None or is_outside else best

    def to_review(self) -> Subject:
        """The best of the runs that had the newest code."""
        subjects = self.subjects
        newest = next((each for each in reversed(subjects) if each.value is not None), subjects[0])
        best = type(newest).best([each for each in subjects if not each.edited(newest)])
        if best is not self.start:
            best.refresh(self.start)
        return best

    def running(self) -> list[Run]:
        return [run for run in self.start.lineage_runs if run.status in ACTIVE]

    def unreported(self) -> str | None:
        """A message if no run logs what a constraint names, which is then probably misspelt."""
        if not (self.tuned and (names := self.tuned.scored.constraints)):
            return None
        subjects = (each for each in self.subjects if isinstance(each, TrainingSubject))
        ended = [each.scored for each in subjects if each.value is not None]
        for name in names if len(ended) >= _FEWEST_SILENT else ():
            if all(run.reported(name) is None for run in ended):
                return (
                    f"No run has reported {name}, which a constraint names. Log it as a series; "
                    f"the newest run has {', '.join(list(ended[-1].series)[:40])}."
                )
        return None

    def _list(self) -> None:
        below = {run.run_id for run in self.start.tree.below(self.start.run)}
        self.subjects = [each for each in self.start.lineage if each.run_id in below]
        """The start and what has come from it, oldest first."""
