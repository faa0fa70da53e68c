"""The tables of a diff or a gate as plain text, for a terminal or Markdown."""

from collections.abc import Callable
from dataclasses import replace

from contlab.analyze import wording
from contlab.analyze.changes import Changes, ItemChange, ModelChanges
from contlab.analyze.gate import GateResult, Limit
from contlab.analyze.tables import Table

Naming = Callable[[str], str]

_FIGURES = ("n", "before", "after", "broke", "fixed", "95% interval", "p")
_MARGIN = "For latency, p tests for a change beyond the margin that --max-increase sets."


def change_tables(found: Changes, short: Naming = str) -> list[Table]:
    """The verdicts with a row for each model; other metrics in a table for each model."""
    verdicts = (
        [row for row in found.models if _is_verdict(row)]
        if len({(r.metric, r.unit) for r in found.models}) == 1
        else []
    )
    against = [short(r.baseline_model) * (r.baseline_model != r.model) for r in verdicts]
    cells = [(short(r.model), old, *_figures(r)) for r, old in zip(verdicts, against, strict=True)]
    tables = [Table.of(("model", "against", *_FIGURES), cells, 2)]
    models = dict.fromkeys((r.model, r.baseline_model) for r in (*found.models, *found.others))
    for model, old in models:
        title = short(model) + f", against {short(old)}" * (old != model)
        for heading, rows in (
            ("metric", found.models * (not verdicts)),
            ("other metric", found.others),
        ):
            cells = [
                (
                    r.metric,
                    *_figures(r, heading == "metric"),
                    r.change or "" if r.comparable else "differs",
                )
                for r in rows
                if r.model == model
            ]
            is_timed = any(r.unit == "seconds" for r in rows if r.model == model)
            table = Table.of((heading, *_FIGURES, "change"), cells, note=_MARGIN * is_timed)
            tables.append(replace(table, title=title * (len(models) > 1 or (heading == "metric"))))
    tables.append(_limits(found.limits if isinstance(found, GateResult) else [], short))
    return [table for table in tables if table.columns]


def _is_verdict(row: ModelChanges) -> bool:
    return row.unit == "accuracy" or row.metric == "mean_score"


def _figures(row: ModelChanges, with_counts: bool = True) -> tuple[str, ...]:
    return (
        f"{row.n:,}",
        *(wording.level(value, row.unit) for value in (row.before, row.after)),
        *(f"{number:,}" * with_counts for number in (row.broke, row.fixed)),
        wording.signed_span(row.pair.interval, row.unit) if row.pair else "",
        wording.p_value(row.pair.p_holm) if row.pair else "",
    )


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


def item_table(row: ModelChanges, heading: str, items: list[ItemChange], width: int) -> Table:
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
    on = "" if _is_verdict(row) else f", {row.metric}"
    return f"{verb} ({short(row.model)}{on})"


def passing(found: GateResult) -> str:
    if found.stopping:
        return found.models[0].verdict
    said = ["no regression is shown"] * bool(found.models)
    said += ["every limit is met"] * bool(found.limits)
    gated = list(dict.fromkeys(row.metric for row in found.models))
    if found.models and (
        gated != [found.metric] or any(row.change == "worse" for row in found.others)
    ):
        said[0] += f" in {wording.some(gated, 5)}"
    return f"{', and '.join(said)}."
