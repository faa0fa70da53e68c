"""`continue`."""

import sys
from typing import Any

from cyclopts import Parameter

from contlab.agent.actions.continuing import Continuation, ContinueOptions, continue_run
from contlab.agent.actions.follow_up import FollowUp
from contlab.agent.review.subjects import RunSummary
from contlab.agent.runtimes.envelope import ADVICE
from contlab.cli.curves import number
from contlab.cli.flags import flattened
from contlab.cli.output import Json, confirm, emit, open_lab, print_next
from contlab.cli.review import print_actions, print_starter
from contlab.cli.values import changes, short_id
from contlab.terminal import out, print_prose, print_table, width_of


@flattened(confirm=Parameter(negative="--no-confirm"), prune=Parameter(negative="--no-prune"))
def continue_(options: ContinueOptions, *, yes: bool = False, json: Json = False) -> int:
    """Search for a better run: review, try a change and measure it, until the budget is spent.

    For training, it changes only the parameters that experiment.yaml declares.

    Args:
        yes: Run each follow-up without asking first.
    """
    with open_lab() as store:
        made = continue_run(store, options, lambda question: yes or confirm(question))
    emit(made, json, render)
    return made.exit_code


def render(made: Continuation) -> None:
    print_runs(made)
    out.print()
    print_prose(made.reason)
    if count := len(made.learned_from):
        print_prose(f"The search also learned from other runs in this lab: {count}.", "dim")
    for failed in (each for each in made.runs if each.error):
        print_prose(f"{failed.run_id}: {failed.error}", "yellow")
    if made.best.run_id != made.start.run_id:
        print_prose(f"Best: {made.best.run_id}, with {changes(_changed(made))}.", "bold")
    if made.runs or made.confirmation:
        print_prose(made.verdict, "bold green" if made.confirmed else "bold")
    print_actions("For you to try", [each for each in made.pending if each.kind == ADVICE])
    out.print()
    _next_step(made)


def print_runs(made: Continuation) -> None:
    runs: list[RunSummary] = [made.start, *made.runs]
    places = {run.run_id: str(at or "start") for at, run in enumerate(runs)}
    primary = made.best.primary
    metric = primary.metric if primary else "value"
    named = {
        "#": [places[run.run_id] + " ★" * (run.run_id == made.best.run_id) for run in runs],
        "run": [run.run_id for run in runs],
        "from": ["", *(places.get(run.parent_id or "", run.parent_id or "") for run in made.runs)],
        "for": ["", *map(_reason, made.runs)],
        "change": ["", *(changes(run.action.params) or run.action.kind for run in made.runs)],
        "result": ["", *map(_result, made.runs)],
        f"{made.best.value_is or ''} {metric}".strip(): [_value(run, metric) for run in runs],
    }
    if width_of(named) > out.width:
        named["run"] = [short_id(run.run_id) for run in runs]
    if width_of(named, wrapped=("change", "result")) > out.width:
        del named["for"]
    print_table(named, text=len(named) - 1)


def _reason(run: FollowUp) -> str:
    cut = run.action.intervention and "an earlier best step"
    return run.action.finding or (cut or "exploration" if run.value_is else "")


def _result(run: FollowUp) -> str:
    if run.status != "done":
        return "stopped early" if run.pruned else run.status
    if run.broken_limits:
        return f"outside {', '.join(run.broken_limits)}"
    if run.helped is not None:
        return "helped" if run.helped else "worse" if run.worse else "no clear gain"
    if run.edited or not (run.value_is and run.primary) or run.before is None or run.after is None:
        return "unclear"
    better = (run.after < run.before) == (run.primary.direction == "min")
    return f"{'better' if better else 'worse'}, on one seed"


def _value(run: RunSummary, metric: str) -> str:
    other = f"{run.primary.metric} " if run.primary and run.primary.metric != metric else ""
    return other + number(run.value)


def _changed(made: Continuation) -> dict[str, Any]:
    return {k: value for k, value in made.best.params.items() if made.start.params.get(k) != value}


def _next_step(made: Continuation) -> None:
    start, best = made.start.run_id, made.best.run_id
    if made.starter_path:
        return print_starter(made.starter_path)
    if made.stopped == "declined" and not sys.stdin.isatty():
        print_next("Go on without being asked", "continue", start, "--budget", "8", "--yes")
    elif made.stopped in ("budget", "declined", "interrupted") and not made.confirmed:
        print_next("Go on", "continue", start, "--budget", "8")
    elif best != start:
        print_next("See what changed", "diff", start, best)
    return print_next("See every run and review", "lineage", start)
