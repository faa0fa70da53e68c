from cyclopts import Parameter
from rich.text import Text

from contlab.analyze import wording
from contlab.analyze.names import ShortNames
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_next
from contlab.cli.report_parts import print_legend, print_warnings
from contlab.evolve import evolving
from contlab.evolve.results import Evolution, RankedModel
from contlab.lab import workflows
from contlab.lab.models import open_weights
from contlab.terminal import out, print_line, print_prose, print_table


@flattened(without=("tags",), dataset=Parameter(required=True))
def evolve(options: workflows.EvolveOptions, *, json: Json = False) -> int:
    """Search for a better system prompt, and test it once on held-out items."""
    with open_lab() as store:
        return report_on(workflows.evolve(store, options), json)


def report_on(evolved: evolving.Evolved, json: bool) -> int:
    emit(evolved.result, json, render)
    return evolved.exit_code


def render(made: Evolution) -> None:
    sizes = ", ".join(f"{size:,} {name}" for name, size in made.sizes.items())
    out.print(Text.assemble((f"Search {made.run_id}", "bold"), f"  {sizes} items"))
    short = print_legend([*(row.model for row in made.ranking), *made.called])
    best = made.ranking[0]
    _tree(best, made)
    _ranking(made, short)
    _dimensions(best)
    called = ", ".join(f"{short(name)} {calls:,}" for name, calls in made.called.items())
    tokens = "unknown" if made.tokens is None else f"{made.tokens:,}"
    spend = f"tokens {tokens}, cost {wording.dollars(made.cost)}"
    print_prose(f"\n{made.calls:,} of {made.budget:,} calls ({called}); {spend}.", "dim")
    print_warnings(made.warnings, short)
    print_prose(f"\nThe prompt for {short(best.model)}:", "bold")
    print_line(best.instruction + "\n")
    for row in made.ranking if len(made.ranking) > 1 else ():
        print_prose(f"{short(row.model)}: {row.verdict}")
    print_prose(short.within(made.verdict), "bold")
    if made.status != "done":
        print_next("Finish it", "resume", made.run_id)
    else:
        _next_steps(best)


def _next_steps(best: RankedModel) -> None:
    if best.test_run:
        print_next("See what still fails", "failures", best.test_run)
    else:
        print_next("List its runs", "runs")
    if weights := open_weights(best.model):
        print_next("Serve it, with your own HOST", "deploy", "install", "HOST", "-m", weights)


def _tree(row: RankedModel, made: Evolution) -> None:
    steps = row.candidates
    named = {
        "#": [f"{step.number}" + " ★" * (step.number == row.chosen) for step in steps],
        "from": ["" if step.parent is None else str(step.parent) for step in steps],
        "lesson": [
            wording.one_line(s.lesson, 80) + " (copies answers)" * s.copies_answers for s in steps
        ],
        "validation": [
            "≥" * bool(s.errors) + wording.level(s.validation, made.metric) for s in steps
        ],
        "tokens": [f"{step.tokens:.0f}" if step.tokens else "" for step in steps],
        "Pareto": ["yes" * (step.number in row.front) for step in steps],
    }
    print_table(named, text=3)
    print_prose(row.stopped or "", "dim")


def _ranking(made: Evolution, short: ShortNames) -> None:
    rows, metric = made.ranking, made.metric

    def level(value: float | None) -> str:
        return "-" if value is None else wording.level(value, metric)

    named = {
        "model": [short(row.model) for row in rows],
        "test n": [f"{row.gain.n:,}" if row.gain else "-" for row in rows],
        "baseline": [level(row.baseline_test) for row in rows],
        "evolved": [level(row.test) for row in rows],
        "gain": [wording.signed(r.gain.difference, metric) if r.gain else "-" for r in rows],
        "95% interval": [
            wording.signed_span(r.gain.interval, metric) if r.gain else "-" for r in rows
        ],
        "p": ["-" if row.p is None else wording.p_value(row.p) for row in rows],
    }
    print_table(named)


def _dimensions(row: RankedModel) -> None:
    if row.before and row.after:
        names = [name for name in row.before.dimensions if name in row.after.dimensions]
        sides = {"before": row.before, "after": row.after}
        values = {k: [f"{s.dimensions[n].value:.2f}" for n in names] for k, s in sides.items()}
        print_table({"on test": names, **values})
