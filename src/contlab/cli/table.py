"""`table`, and a sweep as `show` prints it."""

from typing import Annotated

from cyclopts import Parameter

from contlab.analyze.exports import run_tables
from contlab.analyze.wording import some
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_next
from contlab.cli.values import short_id
from contlab.lab import sweeps
from contlab.terminal import out, print_prose, print_table, print_title, width_of
from contlab.training.sweeps.report import SweepReport
from contlab.training.sweeps.table import RunTable

_SHOWN = 20
_BAR = 20
_FEWEST_PARAMS, _MOST_PARAMS = 2, 12


@flattened(where=Parameter(consume_multiple=True))
def table(
    options: sweeps.TableOptions,
    *,
    every: Annotated[bool, Parameter(name="--all")] = False,
    json: Json = False,
) -> None:
    """Rank training runs, average over their seeds, and say which parameters matter.

    Args:
        every: Print every run, and not only the first 20.
    """
    with open_lab() as store:
        found = sweeps.table(store, options)
    emit(found, json, lambda found: render(found, None if every else _SHOWN))
    if not json:
        print_next("Review the best run", "review", found.best_id or found.rows[0].run_id)


def show_sweep(sweep: SweepReport) -> None:
    print_title(sweep.name or sweep.kind, sweep.kind, sweep.run_id)
    render(sweep, _SHOWN)
    print_next("See what to try next", "review", sweep.run_id)


def print_runs(found: RunTable, limit: int | None) -> None:
    """As many parameters as fit. The ids are shortened first."""
    widest = max(min(len(found.params), _MOST_PARAMS), _FEWEST_PARAMS)
    for most in range(widest, _FEWEST_PARAMS - 1, -1):
        runs = run_tables.runs(found, limit, most)
        if width_of(runs.columns) > out.width:
            runs.columns["run"] = list(map(short_id, runs.columns["run"]))
        if width_of(runs.columns) <= out.width:
            break
    for made in (runs, run_tables.groups(found, limit, most)):
        if made:
            print_table(made.columns, made.text)
            if made.note:
                print_prose(made.note, "dim")


def render(found: RunTable, limit: int | None) -> None:
    print_prose(run_tables.heading(found))
    print_runs(found, limit)
    if found.leader:
        out.print()
        print_prose(found.leader.summary, "bold green" if found.leader.ahead else "bold")
    _print_importance(found)
    out.print()
    for note in found.notes:
        print_prose(note, "yellow")
    if found.ignored:
        print_prose(f"Differ, but only name a run: {some(found.ignored, 8)}.", "dim")
    if limit and found.rows[limit:]:
        print_prose("`contlab table --all` prints every run.", "dim")


def _print_importance(found: RunTable) -> None:
    shares = dict(list(found.importance.items())[:_SHOWN]) if found.explained is not None else {}
    bars = [("█" * round(_BAR * share)).ljust(_BAR) + f"{share:5.0%}" for share in shares.values()]
    print_table({"parameter": list(shares), "importance": bars}, text=2)
    if found.importance_note:
        print_prose(found.importance_note, "dim")
