"""A report's tables of metrics and classes as plain text, for a terminal, a page or Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from contlab.analyze import wording
from contlab.analyze.figures import Estimate, ModelReport, Pair, Scores, Slice
from contlab.analyze.metrics import LATENCY_MARGIN, LATENCY_SLACK, USAGE
from contlab.analyze.report import Report
from contlab.analyze.wording import Unit, count, natural_order, without_middle
from contlab.verifiers.labels import NO_CLASS

_MOST_PAIRS = 20
_MOST_CLASSES_LISTED = 20
_MOST_CLASSES_IN_A_MATRIX = 12  # with numbers for names, these fit 80 columns
_WIDEST_NAMED_MATRIX = 56  # characters of the headers; above it they become numbers
_MOST_MIX_UPS = 15
_LONGEST_NAME = 24


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[str]]
    text: int = 1
    """How many of the first columns are words. The rest are numbers."""
    note: str = ""
    title: str = ""

    @classmethod
    def of(
        cls, headers: Sequence[str], rows: Sequence[Sequence[str]], text: int = 1, note: str = ""
    ) -> "Table":
        """Without the columns that are empty."""
        columns = {header: [row[at] for row in rows] for at, header in enumerate(headers)}
        words = sum(any(columns[header]) for header in headers[:text])
        return cls({name: cells for name, cells in columns.items() if any(cells)}, words, note)


def provenance_lines(report: Report) -> Iterator[str]:
    """Who asked and scored, where that was not the lab's own verifier."""
    if protocol := report.protocol:
        yield f"Protocol {protocol.name}: {protocol.summary.rstrip('.')}. Source: {protocol.source}"
    if report.imported_from:
        verdicts = "" if report.kind == "rescore" else ", with its verdicts"
        yield f"Imported from {report.imported_from}{verdicts}."
    if judge := report.judge:
        paid = f"{count(judge.calls, 'call')}, cost {wording.dollars(judge.cost)}"
        did = ["Scored"] * judge.gives_verdicts
        did += [f"{', '.join(judge.metrics)} measured"] * bool(judge.metrics)
        yield f"{', and '.join(did)} by the judge {judge.model}: {paid}."


def verdict_tables(report: Report) -> list[Table]:
    """In brief, where a terminal's own layout is not to be had."""
    metric = report.metric
    rates = [
        (
            model.model,
            f"{model.passed:,}/{model.n:,}" * (metric == "accuracy"),
            f"{model.n:,}" * (metric == "mean_score"),
            "" if model.value is None else wording.level(model.value, metric),
            wording.span(model.interval, metric) if model.interval else "",
            *(f"{n:,}" * bool(n) for n in (model.unscored, model.errors, model.truncated)),
            *(wording.seconds(s) * bool(s) for s in (model.latency_p50, model.latency_p95)),
            wording.dollars(model.cost) * bool(model.cost),
        )
        for model in report.models
    ]
    headers = ("model", "passed", "n", (metric or "").replace("_", " "), "95% interval")
    pairs = [_pair_row(metric or "", pair, metric)[1:] for pair in report.pairs if pair.n]
    kinds = [
        (model.model, ", ".join(f"{n:,} {kind}" for kind, n in model.kinds.items()))
        for model in report.models
        if model.kinds
    ]
    tables = [
        Table.of((*headers, "unscored", "errors", "truncated", "p50", "p95", "cost"), rates),
        Table.of(
            _PAIR_HEADERS[1:], pairs, 1, "Paired tests on shared items, adjusted across pairs."
        ),
        Table.of(("model", "failures"), kinds, 2),
    ]
    return [table for table in tables if table.columns]


def metric_tables(report: Report) -> list[Table]:
    """Nothing for a run that has only verdicts."""
    if not any(model.metrics or model.macro for model in report.models):
        return []
    tables = [_figures(report.models), _pairs(report)]
    for model in (model for model in report.models if model.classes):
        whose = f" ({model.model})" * (len(report.models) > 1)
        tables += [_classes(model, whose), _confusion(model, whose)]
    return [table for table in tables if table.columns]


def slice_tables(by: str, slices: list[Slice]) -> list[Table]:
    parts = [("(none)" if part.value is None else part.value, part) for part in slices]
    rows = [
        ("" if at else label, *row)
        for label, part in parts
        for at, row in enumerate(_figure_rows(part.models))
    ]
    tested = [
        (label, name, pair)
        for label, part in parts
        for name, pairs in part.metric_pairs.items()
        for pair in pairs
    ]
    clear = [(label, *_pair_row(name, pair)) for label, name, pair in tested if pair.significant]
    note = (
        f"{len(clear)} of {count(len(tested), 'difference')} in metrics within slices pass the "
        "test, Holm-adjusted within each metric."
    )
    tables = [
        Table.of((f"by {by}", *_FIGURE_HEADERS), rows, 3, note * bool(tested and not clear)),
        Table.of((f"by {by}", *_PAIR_HEADERS), clear, 3, note),
    ]
    return [table for table in tables if table.columns]


_FIGURE_HEADERS = ("metric", "model", "n", "errors", "value", "95% interval")
_PAIR_HEADERS = ("metric", "pair", "gap", "95% interval", "n", "p")


def unit_of(name: str) -> Unit:
    return next((metric.unit for metric in USAGE if metric.name == name), "mean_score")


def _figures(models: list[ModelReport]) -> Table:
    lower = dict.fromkeys(
        name for model in models for name, m in model.metrics.items() if m.direction == "min"
    )
    notes = [f"Lower is better for {', '.join(lower)}."] * bool(lower)
    notes += ["Tokens and cost are means for one item."] * any("tokens" in m.usage for m in models)
    return Table.of(_FIGURE_HEADERS, list(_figure_rows(models)), 2, " ".join(notes))


def _figure_rows(models: list[ModelReport]) -> Iterator[tuple[str, ...]]:
    figures = [model.figures for model in models]
    for name in dict.fromkeys(name for found in figures for name in found):
        unit, own = unit_of(name), [found.get(name) for found in figures]
        if unit == "dollars" and not any(each and each.value for each in own):
            continue
        for at, (model, found) in enumerate(zip(models, own, strict=True)):
            errors = model.metrics[name].errors if name in model.metrics else 0
            yield (
                "" if at else name,
                model.model if len(models) > 1 else "",
                f"{found.n if found else 0:,}",
                f"{errors:,}" if errors else "",
                wording.level(found.value, unit) if found and found.n else "-",
                wording.span(found.interval, unit) if found and found.interval else "-",
            )


def _pair_row(name: str, pair: Pair, unit: Unit | None = None) -> tuple[str, ...]:
    unit = unit or unit_of(name)
    return (
        name,
        f"{pair.a} vs {pair.b}",
        wording.signed(pair.difference, unit),
        wording.signed_span(pair.interval, unit),
        f"{pair.n:,}",
        wording.p_value(pair.p_holm),
    )


def _pairs(report: Report) -> Table:
    tested = [
        (name, pair)
        for name, pairs in report.metric_pairs.items()
        for pair in pairs
        if name != "cost" or any(pair.rates or ())
    ]
    shown = [each for each in tested if len(tested) <= _MOST_PAIRS or each[1].significant]
    note = "Paired tests on shared items, Holm-adjusted within each metric."
    if any(unit_of(name) == "seconds" for name, _ in shown):
        note += (
            f" Latency is tested for a gap of over {wording.margin(LATENCY_MARGIN, LATENCY_SLACK)}."
        )
    if len(shown) < len(tested):
        note += f" These {len(shown)} of {len(tested)} pass; --json has them all."
    return Table.of(_PAIR_HEADERS, [_pair_row(*each) for each in shown], 2, note)


def _with_interval(found: Estimate | None) -> str:
    if not (found and found.interval):
        return "-"
    low, high = (f"{end:.2f}".removeprefix("0").replace("1.00", "1") for end in found.interval)
    return f"{found.value:.2f} ({low}–{high})"


def _classes(model: ModelReport, whose: str) -> Table:
    def row(name: str, scores: Scores) -> tuple[str, ...]:
        figures = map(_with_interval, (scores.precision, scores.recall, scores.f1))
        due = scores.recall.n if scores.recall else 0
        return without_middle(name, _LONGEST_NAME), f"{due:,}", *figures

    listed, note = list(model.classes.items()), ""
    if len(listed) > _MOST_CLASSES_LISTED:
        note = (
            f"The {_MOST_CLASSES_LISTED} weakest of {len(listed):,} classes; --json has them all."
        )
        listed.sort(key=lambda each: each[1].f1.value if each[1].f1 else 0)
    assert model.macro
    rows = [row(*each) for each in (*listed[:_MOST_CLASSES_LISTED], ("macro mean", model.macro))]
    return Table.of((f"class{whose}", "n", "precision", "recall", "F1"), rows, 1, note)


def _confusion(model: ModelReport, whose: str) -> Table:
    names = sorted(model.classes.keys() | model.confusion.keys(), key=natural_order)
    if len(names) > _MOST_CLASSES_IN_A_MATRIX:
        return _mix_ups(model, whose)
    given = names + [NO_CLASS] * any(NO_CLASS in row for row in model.confusion.values())
    headers, labels = given, [without_middle(name, _LONGEST_NAME) for name in names]
    if sum(len(name) + 2 for name in given) > _WIDEST_NAMED_MATRIX:
        headers = [*map(str, range(1, len(names) + 1)), *given[len(names) :]]
        labels = [f"{at} {label}" for at, label in enumerate(labels, 1)]
    rows = [
        (
            label,
            *(f"{n:,}" if (n := model.confusion.get(due, {}).get(got)) else "·" for got in given),
        )
        for label, due in zip(labels, names, strict=True)
    ]
    return Table.of((f"target ↓ got →{whose}", *headers), rows)


def _mix_ups(model: ModelReport, whose: str) -> Table:
    """A matrix of many classes is mostly empty, so its largest cells stand for it."""
    wrong = Counter(
        {
            (due, got): n
            for due, row in model.confusion.items()
            for got, n in row.items()
            if got != due
        }
    )
    rows = [
        (
            *(without_middle(name, 30) for name in (due, got)),
            f"{n:,} of {sum(model.confusion[due].values()):,}",
        )
        for (due, got), n in wrong.most_common(_MOST_MIX_UPS)
    ]
    note = f"The {len(rows)} commonest of {count(len(wrong), 'mix-up')}; --json has the matrix."
    return Table.of((f"target{whose}", "got", "times"), rows, 2, note * (len(wrong) > len(rows)))
