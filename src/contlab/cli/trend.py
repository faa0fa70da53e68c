"""`runs --trend`."""

from contlab.analyze import wording
from contlab.analyze.tables import Table
from contlab.analyze.trend import Step, Trend, TrendPoint
from contlab.cli.output import print_next
from contlab.cli.report_parts import print_legend, print_tables
from contlab.terminal import out, plain, print_prose

_METRICS_ACROSS = 2  # with their intervals, two fit 80 columns
_MARKS = {"better": " ▲", "worse": " ▼", None: "  "}


def render(found: Trend) -> None:
    steps = found.runs
    out.print(
        plain(f"{found.source}: {wording.count(len(steps), 'run')}, oldest first"), style="bold"
    )
    points = [point for step in steps for point in step.metrics]
    short = print_legend(point.model for point in points)
    notes = [
        (
            str(at),
            step.run_id,
            f"{step.created.astimezone():%Y-%m-%d %H:%M}",
            _commit(step),
            _notes(step, at),
        )
        for at, step in enumerate(steps, 1)
    ]
    print_tables([Table.of(("#", "run", "when", "commit", "note"), notes, 5)])
    metrics = list(dict.fromkeys(point.metric for point in points))
    several = len({point.model for point in points}) > 1
    for start in range(0, len(metrics), _METRICS_ACROSS):
        names = metrics[start : start + _METRICS_ACROSS]
        rows = [
            (
                str(at),
                _commit(step),
                short(model) * several,
                *(_cell(step, model, n) for n in names),
            )
            for at, step in enumerate(steps, 1)
            for model in dict.fromkeys(point.model for point in step.metrics)
        ]
        print_tables([Table.of(("#", "commit", "model", *names), rows, 5)])
    out.print()
    print_prose(
        "With 95% intervals. ▲ is better and ▼ worse than the run before, by a paired test; "
        "≠ was scored another way. + had uncommitted changes.",
        "dim",
    )
    worse = [(step, p) for step in steps for p in reversed(step.metrics) if p.change == "worse"]
    if worse:
        step, point = worse[-1]
        before = step.compared_with or ""
        print_next("See the last drop", "diff", before, step.run_id, "--metric", point.metric)
    elif steps:
        print_next("Open the newest", "show", steps[-1].run_id)


def _commit(step: Step) -> str:
    return f"{step.commit[:7]}{'+' * bool(step.dirty)}" if step.commit else ""


def _notes(step: Step, number: int) -> str:
    notes: list[str] = [step.status] * (step.status != "done")
    notes += [f"{step.missing:,} without a result"] * bool(step.missing)
    notes += ["dataset differs"] * step.dataset_differs
    notes += ["scoring differs"] * bool(step.scoring_differs)
    notes += ["not compared"] * (number > 1 and not step.compared_with)
    return ", ".join(notes)


def _cell(step: Step, model: str, metric: str) -> str:
    own = (each for each in step.metrics if (each.model, each.metric) == (model, metric))
    point: TrendPoint | None = next(own, None)
    if point is None:
        return "-"
    span = f" ({wording.span(point.interval, point.unit)})" if point.interval else ""
    mark = " ≠" if metric in step.scoring_differs else _MARKS[point.change]
    return f"{wording.level(point.value, point.unit)}{span}{mark}".rstrip()
