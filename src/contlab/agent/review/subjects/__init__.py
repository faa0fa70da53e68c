"""A run as a review sees it, whether it trained a model or evaluated one."""

from contlab.agent.review.effects import Effect
from contlab.agent.review.subjects.base import KINDS, RunSummary, Subject
from contlab.agent.review.subjects.training import TrainingSubject
from contlab.agent.review.subjects.tree import RunTree
from contlab.errors import InputError
from contlab.knowledge.corpus import Corpus
from contlab.registry import Run, Store
from contlab.training import stored as trainings
from contlab.training.sweeps import stored as sweeps

__all__ = ["KINDS", "Effect", "RunSummary", "RunTree", "Subject", "TrainingSubject", "subject_of"]


def subject_of(store: Store, corpus: Corpus, run: Run, metric: str | None = None) -> Subject:
    if run.kind in trainings.KINDS:
        return TrainingSubject(store, corpus, run, metric)
    if run.kind in sweeps.KINDS:
        from contlab.agent.review.subjects.sweep import SweepSubject

        return SweepSubject(store, corpus, run, metric)
    if metric and not run.params.get("imported_from"):  # there it chose the verdicts
        raise InputError(f"--metric picks a series of a training run; {run.run_id} has none.")
    from contlab.agent.review.subjects.evaluation import EvaluationSubject

    return EvaluationSubject(store, corpus, run)
