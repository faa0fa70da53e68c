"""Report on an evaluation that has just ended, and keep that report as the run's summary."""

import threading
from contextlib import suppress
from dataclasses import dataclass

from contlab import progress
from contlab.analyze.figures import Notice
from contlab.analyze.outcomes import Outcomes, is_large
from contlab.analyze.report import Report, report
from contlab.errors import ContlabError, StoreError
from contlab.evaluation.running import Ending
from contlab.evaluation.stored import KINDS, Evaluation
from contlab.registry import RunFilter, Store

_PREPARED_RUNS = 5  # the newest; any other is prepared when it is first opened


@dataclass
class Finished:
    report: Report
    by_keyboard: bool = False
    """The user stopped it with Ctrl+C."""

    @property
    def exit_code(self) -> int:
        if self.by_keyboard:
            return 130
        return 4 if self.report.unfinished or self.report.status != "done" else 0

    def or_interrupt(self) -> Report:
        """The report, for a caller that Ctrl+C should stop too."""
        if self.by_keyboard:
            progress.note(f"Stopped. Run {self.report.run_id} can be resumed.")
            raise KeyboardInterrupt
        return self.report


def finished(ending: Ending) -> Finished:
    evaluation = ending.evaluation
    made = report(evaluation, calls=ending.calls)
    if isinstance(ending.stopped_by, StoreError):
        message = f"No more calls were made, and the run can be resumed. {ending.stopped_by}"
        made.warnings.insert(0, Notice(code="store_error", message=message))
    else:
        with suppress(StoreError):  # only a convenience: `show` computes it again
            evaluation.store.update(evaluation.run.run_id, summary=made.model_dump())
            if not ending.stopped_by:
                _prepare(evaluation)
    return Finished(made, isinstance(ending.stopped_by, KeyboardInterrupt))


def catch_up(store: Store, leaving: threading.Event) -> None:
    """Do for earlier comparisons what `finished` would have, until `leaving` is set."""
    # One whose process was killed has results, but no summary.
    for run in store.runs(RunFilter(kinds=KINDS, status="interrupted")):
        with suppress(ContlabError):
            if not (leaving.is_set() or run.summary) and store.count_rows(run.run_id, "results"):
                finished(Ending(Evaluation(store, run)))
    # One from an earlier version, or in a clone, has no index.
    for run in store.runs(RunFilter(kinds=KINDS, status="done"), limit=_PREPARED_RUNS):
        with suppress(ContlabError):
            if not leaving.is_set() and store.accepts_writes():
                _prepare(Evaluation(store, run))


def _prepare(evaluation: Evaluation) -> None:
    """Keep what a first look at a large run would wait for. What is kept already is left alone."""
    if is_large(evaluation) and (outcomes := Outcomes(evaluation)).is_kept and outcomes.kinds.any():
        from contlab.analyze.failures import Listing, Selection

        listing = Listing(evaluation, Selection())
        next(listing.cases(), None)
        listing.patterns()
