"""Report on an evaluation that has just ended, and keep that report as the run's summary."""

from contextlib import suppress
from dataclasses import dataclass

from contlab import progress
from contlab.analyze.figures import Notice
from contlab.analyze.outcomes import Outcomes, is_large
from contlab.analyze.report import Report, report
from contlab.errors import StoreError
from contlab.evaluation.running import Ending
from contlab.evaluation.stored import Evaluation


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
                prepare(evaluation)
    return Finished(made, isinstance(ending.stopped_by, KeyboardInterrupt))


def prepare(evaluation: Evaluation) -> None:
    """Keep what a first look at a large run would wait for. What is kept already is left alone."""
    if is_large(evaluation) and (outcomes := Outcomes(evaluation)).is_kept and outcomes.kinds.any():
        from contlab.analyze.failures import Listing, Selection

        listing = Listing(evaluation, Selection())
        next(listing.cases(), None)
        listing.patterns()
