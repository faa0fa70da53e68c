"""The demo, told step by step. Every figure in it comes from the runs that it has just made."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.text import Text

from contlab.agent.actions.continuing import Continuation
from contlab.agent.referee.records import Change, Confirmation
from contlab.analyze import wording
from contlab.analyze.figures import ModelReport
from contlab.analyze.report import Report
from contlab.analyze.wording import count
from contlab.cli.curves import number, print_curves
from contlab.cli.output import Json, emit, open_lab, print_next
from contlab.cli.report import render, test_name
from contlab.cli.report_parts import print_warnings
from contlab.lab.demo import MODELS, Audience, Demo, Diagnosis, Example, Tries, run_demo
from contlab.terminal import labelled, out, plain, print_line, print_table

_WIDTH = 80
_KINDS = {"format": "right, in the wrong form", "wrong_answer": "wrong"}


def demo(*, offline: bool = False, json: Json = False) -> int:
    """See the lab at work: it mends a training run, throws out a lucky change, and compares models.

    It all runs on this CPU, with no key. The first time, it downloads two small models (1 GB).
    The code that it trains is left in a new folder, contlab-demo.

    Args:
        offline: Leave out the two language models, so that nothing is downloaded.
    """
    with _narrowed():
        with open_lab() as store:
            made = run_demo(store, None if json else _Story(), offline=offline, referee=True)
        emit(made, json, _render)
    return 0 if offline or made.rescored else 4


@contextmanager
def _narrowed() -> Iterator[None]:
    before, out.width = out.width, min(out.width, _WIDTH)
    try:
        yield
    finally:
        out.width = before


class _Story(Audience):
    def diagnosed(self, made: Diagnosis) -> None:
        _say("What went wrong in this training run, and does a fix hold up?", "bold")
        _step("Find the fault", "A small network was trained just now, and contlab read its log.")
        out.print()
        print_curves(made.plot)
        out.print()
        faults = [each.summary for each in made.review.findings if each.severity == "alarm"]
        _say(" ".join(faults) or "It found no fault in these curves.", "bold")

    def fixed(self, made: Continuation) -> None:
        _step("Fix it", "From that finding, contlab chose new settings. No run was made shorter.")
        runs = [made.start, *made.runs]
        names = [name for name in made.start.params if name != "seed"]
        marks = [" (best)" * (run.run_id == made.best.run_id) for run in runs]
        print_table(
            {"run": [f"{at or 'first'}{mark}" for at, mark in enumerate(marks)]}
            | {name: [str(run.params[name]) for run in runs] for name in names}
            | {"val_loss at the end": [number(run.value) for run in runs]}
        )
        out.print()
        _say(_against_stopping_early(made))
        _say(_fix_verdict(made), "bold green" if made.confirmed else "bold")
        out.print()

    def tried(self, made: Tries) -> None:
        _say("Two changes to a model's code. Is each gain real, or luck?", "bold")
        _step(
            "Try each change once",
            "The model predicts the next letter of a text. A change is kept if it lowers val_loss, "
            "which is how a person or an agent usually decides. We picked the second one because "
            "it was lucky on this seed when we ran it.",
        )
        named: dict[str, list[str]] = {
            "change": [each.message for each in made.tried],
            "verdict": [each.verdict for each in made.tried],
            "val_loss before": [number(each.against) for each in made.tried],
            "after": [number(each.value) for each in made.tried],
        }
        print_table(named, text=2)

    def confirmed(self, made: Confirmation) -> None:
        _step(
            "Ask the referee",
            f"It made {count(made.runs, 'more run')} on fresh seeds, with each kept change on and "
            "off. A gain is a fall in val_loss.",
        )
        named: dict[str, list[str]] = {
            "change": [each.message for each in made.changes],
            "verdict": [each.verdict for each in made.changes],
            "gain": [_signed([each.effect]) for each in made.changes],
            "95% interval": [_signed(each.interval or ()) for each in made.changes],
        }
        print_table(named, text=2)
        out.print()
        for change in made.changes:
            _say(_change_verdict(change), "bold green" if change.verdict == "confirmed" else "bold")
        if not any(change.verdict == "removed" for change in made.changes):
            _say("On this machine, the referee found no lucky change to throw out.")
        out.print()

    def comparing(self) -> None:
        _say(f"Is {' or '.join(MODELS)} better at easy questions about numbers?", "bold")
        _say("Both run on this CPU. The first time, they are downloaded (1 GB).", "dim")


def _against_stopping_early(made: Continuation) -> str:
    lowest = made.start.primary.best_value if made.start.primary else None
    value = made.best.value
    said = f"Stopping the first run at its best epoch would have given {number(lowest)}."
    is_better = lowest is not None and value is not None and value < lowest
    return said + " The fix does better." * is_better


def _fix_verdict(made: Continuation) -> str:
    found = made.confirmation
    if not (found and found.confirmed and found.estimate and found.interval):
        return made.verdict
    # Losses are compared as a ratio.
    fall, most, least = (wording.percent(1 - each) for each in (found.estimate, *found.interval))
    return (
        f"Confirmed on {count(len(found.seeds), 'fresh seed')}: val_loss ends {fall} lower than "
        f"with the first run's settings (95% interval {least} to {most})."
    )


def _change_verdict(change: Change) -> str:
    if change.verdict == "confirmed":
        return f'"{change.message}" is a real gain.'
    if change.verdict == "unproven":
        return f'"{change.message}" stays, but these runs do not prove its gain.'
    if change.interval and change.interval[1] < 0:
        return f'"{change.message}" won by luck. It makes the model worse, and is thrown out.'
    return f'"{change.message}" showed no gain on fresh seeds, and is thrown out.'


def _signed(values: Sequence[float | None]) -> str:
    return " to ".join(f"{value:+.3f}" for value in values if value is not None)


def _render(made: Demo) -> None:
    if made.compared and not made.rescored:
        out.print()
        render(made.compared)
        return
    if made.compared and made.rescored:
        _compared(made.compared)
        _why(made.compared.models, made.examples)
        _rescored(made.rescored)
        _tested(made.compared, made.rescored)
        out.print()
    _say(f"The runs are saved, and the training code is in {made.folder.name}.", "dim")
    print_next("Look through the runs", "serve")
    print_next("Do it yourself, step by step", "example")


def _say(text: str, style: str = "") -> None:
    """Wrapped in a pipe too, since the demo is there to be read."""
    print_line(textwrap.fill(text, out.width, break_on_hyphens=False), style)


def _step(title: str, text: str) -> None:
    out.print(f"\n{title}", style="bold cyan")
    _say(text)


def _print_rates(models: list[ModelReport]) -> None:
    named = {
        "model": [m.model for m in models],
        "before": [f"{m.before.passed}/{m.before.n}" if m.before else "" for m in models],
        "passed": [f"{m.passed}/{m.n}" for m in models],
        "accuracy": [wording.percent(m.accuracy or 0) for m in models],
        "95% interval": [wording.span(m.interval or (0, 1)) for m in models],
    }
    print_table(named)


def _compared(report: Report) -> None:
    asked = count(report.items, "question")
    _step("Compare", f"{asked}, each asking for the number only, scored by exact match.")
    _print_rates(report.models)


def _why(models: list[ModelReport], examples: list[Example]) -> None:
    failed = count(sum(model.n - model.passed for model in models), "failure")
    misformed = sum(model.kinds.get("format", 0) for model in models)
    _step("Ask why", f"{misformed} of the {failed} are right answers in the wrong form.")
    kinds = dict.fromkeys([*_KINDS, *(kind for model in models for kind in model.kinds)])
    mix = {_KINDS.get(kind, kind): [str(m.kinds.get(kind, 0)) for m in models] for kind in kinds}
    print_table({"model": [model.model for model in models]} | mix)
    for example in examples:
        _print_example(example)


def _print_example(example: Example) -> None:
    style = "yellow" if example.kind == "format" else "red"
    note = f"   {example.model}: {_KINDS[example.kind]}"
    got = Text.assemble((plain(wording.one_line(example.got, 120)), style), (note, "dim"))
    asked = wording.one_line(example.asked, 120)
    out.print()
    out.print(labelled([("Asked", asked), ("Expected", example.expected), ("Got", got)]))


def _rescored(report: Report) -> None:
    calls = count(report.calls, "new model call")
    _step(
        "Score them again", f"The same stored replies, judged by their final number, with {calls}."
    )
    _print_rates(report.models)


def _tested(compared: Report, rescored: Report) -> None:
    (before,), (pair,) = compared.pairs, rescored.pairs
    sign = -1 if pair.difference < 0 else 1
    wins = [(pair.a, pair.a_only), (pair.b, pair.b_only)][::sign]
    (ahead, won), (behind, lost) = wins
    _step(
        "Is the difference real?",
        f"They disagree on {count(won + lost, 'question')}: "
        f"{ahead} is right on {won}, {behind} on {lost}.",
    )
    pairs = [before, pair]
    intervals = [sorted(sign * end for end in each.interval) for each in pairs]
    gaps = {
        "scored by": ["exact match", "final number"],
        "lead, points": [wording.signed(sign * each.difference) for each in pairs],
        "95% interval": [wording.signed_span(interval) for interval in intervals],
        "p": [wording.p_value(each.p) for each in pairs],
    }
    print_table(gaps)
    _say(f"{test_name(pair)}.", "dim")
    print_warnings(rescored.warnings)
    out.print()
    _say(rescored.verdict, "bold green" if rescored.winner else "bold")
