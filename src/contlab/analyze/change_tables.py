"""The tables of a diff or a gate as plain text, for a terminal or Markdown."""

from collections.abc import Callable

from contlab.analyze import wording
from contlab.analyze.changes import Change, Changes, ModelChanges
from contlab.analyze.gate import GateResult, Limit
from contlab.analyze.tables import Table

Naming = Callable[[str], str]


def change_tables(found: Changes, short: Naming = str) -> list[Table]:
    several = len({row.model for row in (*found.models, *found.others)}) > 1
    tables = [
        _changes(found.models, short, "metric", True),
        _changes(found.others, short, "other metric", several),
        _limits(found.limits if isinstance(found, GateResult) else [], short),
    ]
    return [table for table in tables if table.columns]


def _changes(rows: list[ModelChanges], short: Naming, heading: str, with_models: bool) -> Table:
    usual = heading == "metric" and all(row.metric in ("accuracy", "mean_score") for row in rows)
    cells = [
        (
            "" if usual else row.metric,
            short(row.model) * with_models,
            short(row.baseline_model) * (with_models and row.baseline_model != row.model),
            f"{row.n:,}",
            wording.level(row.before, row.unit),
            wording.level(row.after, row.unit),
            *(f"{number:,}" * (heading == "metric") for number in (row.broke, row.fixed)),
            wording.signed_span(row.pair.interval, row.unit) if row.pair else "",
            wording.p_value(row.pair.p_holm) if row.pair else "",
            "" if usual else row.change or "" if row.comparable else "not comparable",
        )
        for row in rows
    ]
    headers = (heading, "model", "against", "n", "before", "after", "broke", "fixed")
    return Table.of((*headers, "95% interval", "p", "change"), cells, 3)


def _limits(limits: list[Limit], short: Naming) -> Table:
    cells = [
        (
            each.metric,
            short(each.model),
            f"{each.n:,}",
            "-" if each.value is None else wording.level(each.value, each.unit),
            wording.span(each.interval, each.unit) if each.interval else "-",
            f"{'≥' if each.is_minimum else '≤'} {wording.level(each.bound, each.unit)}",
        )
        for each in limits
    ]
    return Table.of(("metric", "model", "n", "value", "95% interval", "limit"), cells, 2)


def item_table(row: ModelChanges, heading: str, items: list[Change], width: int) -> Table:
    """With the metric's values, unless they only say that an item passed or failed."""
    scored = row.unit != "accuracy" and not row.metric.startswith("macro_")
    cells = [
        (
            *(wording.one_line(text, width) or " " for text in (each.item_id, each.asked)),
            *(wording.one_line(text, width) for text in (each.expected, each.before, each.after)),
            " → ".join(wording.level(v, row.unit) for v in each.values or ()) * scored,
        )
        for each in items
    ]
    return Table.of((heading, "asked", "expected", "before", "after", "value"), cells, 5)


def item_heading(verb: str, row: ModelChanges, short: Naming = str) -> str:
    on = "" if row.metric in ("accuracy", "mean_score") else f", {row.metric}"
    return f"{verb} ({short(row.model)}{on})"


def passing(found: GateResult) -> str:
    said = ["no regression is shown"] * bool(found.models)
    said += ["every limit is met"] * bool(found.limits)
    gated = list(dict.fromkeys(row.metric for row in found.models))
    if found.models and (
        gated != [found.metric] or any(row.change == "worse" for row in found.others)
    ):
        said[0] += f" in {wording.some(gated, 5)}"
    return f"{', and '.join(said)}."
