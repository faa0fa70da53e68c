"""Failures as `failures` prints them."""

from collections.abc import Iterator

from rich.text import Text

from contlab.analyze.cases import Case
from contlab.analyze.failures import Failures, Selection
from contlab.analyze.kinds import MEANINGS
from contlab.analyze.names import ShortNames
from contlab.analyze.wording import count, excerpt, percent
from contlab.cli.output import print_next
from contlab.cli.patterns import print_patterns
from contlab.cli.report_parts import RAISE_THE_LIMIT, print_legend
from contlab.terminal import labelled, out, plain, print_prose, print_table

_LONGEST_TEXT = 300
_MOST_MODEL_COLUMNS = 3
_MOST_EVIDENCE = 10  # lines of steps and passages for one failure in a list


def _arguments(wanted: Selection) -> list[str]:
    tags = [f"{name}={value}" for name, values in wanted.tags.items() for value in values]
    given = {"kind": wanted.kinds, "model": wanted.models, "tag": tags}
    given |= {"text": [wanted.text] if wanted.text else [], "item": wanted.items}
    return [f"--{name}={value}" for name, values in given.items() for value in values]


def render(found: Failures, filters: Selection, samples: int) -> None:
    if not found.total:
        out.print("No failure matches." if _arguments(filters) else "This run has no failure.")
        if found.patterns:  # a metric may fail on results that pass
            print_patterns(found, print_legend(mix.model for mix in found.models))
        print_next("See its report", "show", found.run_id)
        return
    short = print_legend(mix.model for mix in found.models)
    for case in found.failures:
        _print_case(case, short, samples, None if filters.items else _LONGEST_TEXT)
    if not filters.items:
        print_patterns(found, short)
    _print_tallies(found, short)
    out.print()
    print_prose(_totals(found), "bold")
    for step in list(_next_steps(found, _arguments(filters)))[:2]:
        print_next(*step)


def _next_steps(found: Failures, filters: list[str]) -> Iterator[tuple[str, ...]]:
    if (seen := found.offset + len(found.failures)) < found.total:
        yield "More", "failures", found.run_id, *filters, f"--offset={seen}"
    if found.errors:
        yield RAISE_THE_LIMIT if found.not_asked else "Retry the errors", "resume", found.run_id
    if found.total > found.errors:
        yield "Keep them, to try a fix", "cohort", "save", found.run_id, *filters


def _print_case(case: Case, short: ShortNames, samples: int, limit: int | None) -> None:
    kind = case.kind or ""
    if case.kind != case.classified_as:
        kind += f" (classified as {case.classified_as})"
    where = f"  {short(case.model)}, item {case.item_id}"
    where += f", sample {case.sample}" if samples > 1 else ""
    out.print(Text.assemble("\n", (plain(kind), "bold red"), plain(where)))
    fields = [("Expected", case.expected), ("Asked", case.asked)]
    label = "Why" if case.kind == "not_asked" else "Error"
    fields += [(label, case.reason)] if case.status == "error" else _answer(case)
    evidence = case.evidence()
    if limit and (unseen := len(evidence) - _MOST_EVIDENCE) > 1:
        half = _MOST_EVIDENCE // 2
        evidence[half:-half] = [("", f"… {unseen} more; --item {case.item_id} shows them all")]
    fields += evidence + [("Note", note) for note in case.notes]
    for number, turn in enumerate(() if limit or case.trajectory else case.transcript, 1):
        fields += [(f"Turn {number}", turn.asked), (turn.kind or "→", turn.got)]
    for number, step in enumerate(() if limit else case.trajectory[:-1], 1):
        fields += [(f"Reply {number}", step.text)] * bool(step.text)
    rows = [(f"  {name}", plain(excerpt(text, limit) if limit else text)) for name, text in fields]
    out.print(labelled(rows))


def _answer(case: Case) -> list[tuple[str, str]]:
    turns = [] if case.trajectory else case.transcript  # an agent's reason names its own step
    failed = (at for at, turn in enumerate(turns, 1) if turn.passed is False)
    turn = next((f"Turn {at} of {len(case.transcript)}. " for at in failed), "")
    reason = [("Why", turn + case.reason)] if turn or case.reason else []
    return [("Got", case.got or "(nothing)"), *reason]


def _print_tallies(found: Failures, short: ShortNames) -> None:
    mixes, kinds = [mix for mix in found.models if mix.total], list(found.counts)
    if 1 < len(mixes) <= _MOST_MODEL_COLUMNS:
        # A space keeps a model's name from clashing with a heading.
        by_model = {
            f" {short(mix.model)}": [f"{mix.counts.get(kind, 0):,}" for kind in kinds]
            for mix in mixes
        }
        return print_table({"kind": kinds, **by_model})
    meanings = [MEANINGS.get(kind, "") for kind in kinds]
    totals = [f"{number:,}" for number in found.counts.values()]
    return print_table({"kind": kinds, "meaning": meanings, "count": totals}, text=2)


def _totals(found: Failures) -> str:
    said = count(found.total - found.errors, "failure")
    if found.recoverable_share:
        said += (
            f". Another prompt, verifier or token limit may fix {found.recoverable:,} "
            f"({percent(found.recoverable_share)})"
        )
    said += "."
    if errors := found.errors - found.not_asked:
        said += f" {count(errors, 'error')}, not counted against any model."
    return said + (f" {found.not_asked:,} not asked." if found.not_asked else "")
