"""The patterns among a run's failures, for `failures`."""

from rich.text import Text

from contlab.analyze.failures import Failures
from contlab.analyze.names import ShortNames
from contlab.analyze.patterns.records import Explained, Pattern
from contlab.analyze.wording import count, excerpt
from contlab.terminal import labelled, out, plain, print_prose

_SHOWN = 10
_LONGEST_TEXT = 70


def print_patterns(found: Failures, short: ShortNames) -> None:
    by_code = [each for each in found.patterns if each.by != "model"]
    if by_code:
        more = len(by_code) - _SHOWN
        note = f" --json has {more} more." if more > 0 else ""
        _print(f"Patterns. A failure may be in several.{note}", by_code[:_SHOWN], found, short)
    if explained := found.explained:
        if by_model := [each for each in found.patterns if each.by == "model"]:
            title = f"Model-written patterns, by {explained.model}, in {_read(found, explained)}."
            _print(title, by_model, found, short)
        if explained.unplaced:
            print_prose(f"The model put {explained.unplaced:,} in no pattern.", "dim")


def _read(found: Failures, explained: Explained) -> str:
    total = found.total - found.errors
    sample = f"a sample of {explained.read:,} of " * (explained.read < total)
    return sample + count(total, "failure")


def _print(title: str, patterns: list[Pattern], found: Failures, short: ShortNames) -> None:
    out.print()
    print_prose(title, "bold")
    rows: list[tuple[str, str | Text]] = []
    for pattern in patterns:
        tested = "" if pattern.p is None else f" (p = {pattern.p:.1g})"
        shares = ", ".join(f"{short(model)} {n:,}" for model, n in pattern.models.items())
        first, *others = pattern.examples
        said = [f"{shares}."] if len(found.models) > 1 and pattern.by != "tag" else []
        said += [f"Item {first.item_id} got: {_line(first.got) or '(nothing)'}"]
        said += [f"Also {', '.join(each.item_id for each in others)}."] * bool(others)
        rows += [(f"{pattern.count:>7,}", plain(" ".join(pattern.summary.split()) + tested))]
        rows += [("", Text(plain("  ".join(said)), "dim"))]
    out.print(labelled(rows, "bold"))


def _line(text: str) -> str:
    return excerpt(" ".join(text.split()), _LONGEST_TEXT)
