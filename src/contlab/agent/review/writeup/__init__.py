"""Write up a run, a lineage or a sweep for a colleague. Writing one stores nothing."""

from contlab.agent.review.subjects import TrainingSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.review.writeup.lineage import of_lineage
from contlab.agent.review.writeup.run import of_run
from contlab.agent.review.writeup.sections import curves, findings, sources
from contlab.agent.review.writeup.sweep import of_sweep
from contlab.analyze.exports.document import Document
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Run, Store

__all__ = ["curves", "findings", "sources", "write_up"]


def write_up(store: Store, run: Run) -> Document:
    """A training run with a parent or follow-ups is written up with its whole lineage."""
    if run.kind in SweepSubject.KINDS:
        return of_sweep(SweepSubject(store, load_corpus(), run))
    subject = TrainingSubject(store, load_corpus(), run)
    family = [each for each in subject.tree.lineage(run) if each.kind in subject.KINDS]
    return of_lineage(subject, family) if family[1:] else of_run(subject)
