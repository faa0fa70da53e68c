"""`annotate` and `cohort`."""

from cyclopts import App, Parameter

from contlab.analyze import annotations, cohorts
from contlab.analyze.annotations import Annotation
from contlab.analyze.kinds import MEANINGS
from contlab.analyze.wording import count
from contlab.cli.compare import report_on
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_next
from contlab.errors import suggest
from contlab.evaluation.stored import Evaluation
from contlab.lab import analysis
from contlab.lab.compare import RunCohortOptions, run_cohort
from contlab.terminal import print_line, print_prose

cohort = App(name="cohort", help="Save some of a run's failures as a set, to try fixes on them.")


@flattened(item_id=Parameter(name="ITEM"))
def annotate(options: annotations.AnnotateOptions, *, json: Json = False) -> None:
    """Give a failure another kind, or a note. Filters and counts use it; no score changes."""
    with open_lab() as store:
        made, run = annotations.annotate(store, options), Evaluation.find(store, options.run).run
    emit(made, json, lambda _: _render_annotation(made, run.run_id))


@cohort.command
@flattened()
def save(options: analysis.SaveCohortOptions, *, json: Json = False) -> None:
    """Save the failures that match as a set of items (a cohort), to be asked again."""
    with open_lab() as store:
        emit(analysis.save_cohort(store, options), json, _render_cohort)


@cohort.command
@flattened(without=("executor", "tags"))
def run(options: RunCohortOptions, *, json: Json = False) -> int:
    """Ask only the items of a saved set. Settings that you do not give stay as they were."""
    with open_lab() as store:
        return report_on(run_cohort(store, options), json)


def _render_annotation(made: Annotation, run_id: str) -> None:
    if made.kind:
        said = f"is now {made.kind}; contlab had said {made.classified_as}."
        if made.kind not in MEANINGS:
            said += f" That is a kind of your own.{suggest(made.kind, MEANINGS, likeness=0.8)}"
    else:
        said = f"is {made.classified_as} again." if made.cleared else "has your note."
    print_line(f"Item {made.item_id} of {made.model} {said}")
    print_next("See it", "failures", run_id, f"--item={made.item_id}")


def _render_cohort(saved: cohorts.Cohort) -> None:
    mix = ", ".join(f"{number:,} {kind}" for kind, number in saved.counts.items())
    print_prose(f"Saved {count(saved.items, 'item')} ({mix}) as cohort {saved.run_id}.")
    print_next("Ask them again, adding a fix such as --system or -m", "cohort", "run", saved.run_id)
