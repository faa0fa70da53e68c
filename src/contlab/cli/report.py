"""A comparison's report, laid out for a terminal of 80 columns."""

from collections.abc import Iterable, Sequence
from itertools import chain

from contlab.analyze import tables, wording
from contlab.analyze.figures import Breakdown, ModelReport, Pair, Rate, Slice
from contlab.analyze.report import Report
from contlab.analyze.wording import Metric, count
from contlab.cli.output import print_next
from contlab.cli.report_parts import RAISE_THE_LIMIT, print_legend, print_tables, print_warnings
from contlab.models.stored import stored_source
from contlab.terminal import out, print_prose, print_table, print_title

_MOST_PAIRS_SHOWN = 10


def render(report: Report) -> None:
    _heading(report)
    report = _with_short_names(report)
    _rates(report)
    _tries(report.models)
    _dimensions(report.models)
    _spend(report)
    for line in tables.provenance_lines(report):
        print_prose(line, "dim")
    _conversations(report.models)
    _kinds(report.models)
    _pairs(report)
    print_tables(tables.metric_tables(report))
    if report.by is not None:
        _slices(report)
        print_tables(tables.slice_tables(report.by, report.slices))
    for breakdown in report.breakdowns:
        _breakdown(breakdown)
    print_warnings(report.warnings)
    out.print()
    print_prose(report.verdict, "bold green" if report.winner else "bold")
    _next_step(report)


def _heading(report: Report) -> None:
    size = count(report.items, "item")
    if report.samples > 1:
        size += f" × {report.samples} samples"
    status = "" if report.status == "done" else f", {report.status}"
    print_title(report.dataset, size + status, report.run_id)


def _with_short_names(report: Report) -> Report:
    short, report = print_legend(m.model for m in report.models), report.model_copy(deep=True)
    parts: list[Report | Slice] = [report, *report.slices]
    parts += [part for breakdown in report.breakdowns for part in breakdown.slices]
    for part in parts:
        for model in part.models:
            model.model = short(model.model)
        for pair in chain(part.pairs, *part.metric_pairs.values()):
            pair.a, pair.b = short(pair.a), short(pair.b)
    for warning in report.warnings:
        warning.message = short.within(warning.message)
    report.winner = report.winner and short(report.winner)
    report.verdict = short.within(report.verdict)
    return report


def _if_any(numbers: Iterable[int]) -> list[str]:
    numbers = list(numbers)
    return [f"{number:,}" if any(numbers) else "" for number in numbers]


def _rate_columns(models: list[ModelReport], metric: Metric | None) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    if metric == "accuracy":
        named["passed"] = [f"{m.passed:,}/{m.n:,}" for m in models]
    elif metric:
        named["n"] = [f"{m.n:,}" for m in models]
    if metric:
        named[metric.replace("_", " ")] = [
            "-" if m.value is None else wording.level(m.value, metric) for m in models
        ]
        named["95% interval"] = [
            wording.span(m.interval, metric) if m.interval else "-" for m in models
        ]
    if metric == "accuracy" and any(m.mean_score != m.accuracy for m in models):
        named["score"] = ["-" if m.mean_score is None else f"{m.mean_score:.3f}" for m in models]
    return named | {
        "unscored": _if_any(m.unscored for m in models),
        "errors": _if_any(m.errors - m.not_asked for m in models),
        "not asked": _if_any(m.not_asked for m in models),
        "truncated": _if_any(m.truncated for m in models),
        "pending": _if_any(m.pending for m in models),
    }


def _rates(report: Report) -> None:
    models = report.models
    before = [f"{m.before.passed:,}/{m.before.n:,}" if m.before else "" for m in models]
    names = {"model": [m.model for m in models], "before": before}
    print_table(names | _rate_columns(models, report.metric))


def _with_count(rate: Rate | None) -> tuple[str, str, str]:
    if rate is None:
        return "0", "-", "-"
    metric: Metric = "mean_score" if rate.passed is None else "accuracy"
    counted = f"{rate.n:,}" if rate.passed is None else f"{rate.passed:,}/{rate.n:,}"
    return counted, wording.level(rate.value, metric), wording.span(rate.interval, metric)


def _tries(models: list[ModelReport]) -> None:
    rows = [(m, m.tries[-1]) for m in models if m.tries]

    def shown(rate: Rate) -> str:
        return f"{wording.percent(rate.value)} ({wording.span(rate.interval)})"

    named = {
        "model": [m.model for m, _ in rows],
        "k": [str(tries.k) for _, tries in rows],
        "items": [f"{tries.pass_at_k.n:,}" for _, tries in rows],
        "pass@k (any)": [shown(tries.pass_at_k) for _, tries in rows],
        "pass^k (all)": [shown(tries.pass_hat_k) for _, tries in rows],
        "flaky": [f"{m.flaky:,}" for m, _ in rows],
    }
    print_table(named)


def _dimensions(
    models: list[ModelReport], heading: str = "measure", field: str = "dimensions"
) -> None:
    names = dict.fromkeys(name for model in models for name in getattr(model, field))
    if not names:
        return
    rows = [
        (
            "" if at else name,
            model.model if len(models) > 1 else "",
            *_with_count(getattr(model, field).get(name)),
        )
        for name in sorted(names, key=wording.natural_order)
        for at, model in enumerate(models)
    ]
    headers = (heading, "model", "n", "value", "95% interval")
    print_table(dict(zip(headers, map(list, zip(*rows, strict=True)), strict=True)), text=2)


def _conversations(models: list[ModelReport]) -> None:
    _dimensions(models, "capability", "capabilities")
    _dimensions(models, "turn", "depths")
    firsts = {
        model.model: ", ".join(f"{n:,} at turn {at}" for at, n in model.first_failed_turn.items())
        for model in models
        if model.first_failed_turn
    }
    print_table({"model": [*firsts], "first failed": [*firsts.values()]}, text=2)


def _breakdown(breakdown: Breakdown) -> None:
    """Counts alone, to fit a line. `show --by` has the intervals."""
    rows = [(part.value, model) for part in breakdown.slices for model in part.models]
    models, several = [model for _, model in rows], len(breakdown.slices[0].models) > 1
    names = dict.fromkeys(name for model in models for name in model.dimensions)
    named = {
        f"by {breakdown.by}": [value or "(none)" for value, _ in rows],
        "model": [model.model if several else "" for model in models],
        "passed": [f"{model.passed:,}/{model.n:,}" for model in models],
        **{name: [_with_count(m.dimensions.get(name))[0] for m in models] for name in names},
    }
    print_table(named | _latency_columns(models), text=2)


def _latency_columns(models: list[ModelReport]) -> dict[str, list[str]]:
    if all(m.latency_p50 is None for m in models):
        return {}
    return {
        "p50": [wording.seconds(m.latency_p50) for m in models],
        "p95": [wording.seconds(m.latency_p95) for m in models],
    }


def _spend(report: Report) -> None:
    models = report.models
    known = any(m.cached or m.latency_p50 or m.output_tokens or m.cost for m in models)
    if report.kind == "rescore" or not known:
        return

    def tokens(number: int | None) -> str:
        return "unknown" if number is None else f"{number:,}"

    named = {
        "model": [m.model for m in models],
        **_latency_columns(models),
        "tokens in": [tokens(m.input_tokens) for m in models],
        "out": [tokens(m.output_tokens) for m in models],
        "cached": _if_any(m.cached for m in models),
        "cost": [wording.dollars(m.cost) for m in models],
    }
    print_table(named)


def _kinds(models: list[ModelReport]) -> None:
    failing = [model for model in models if model.kinds]
    mixes = [
        ", ".join(f"{number:,} {kind}" for kind, number in model.kinds.items()) for model in failing
    ]
    named = {"model": [model.model for model in failing], "failures": mixes}
    recoverable = _if_any(model.recoverable for model in failing)
    print_table(named | {"recoverable": recoverable}, text=2)


def pair_columns(pairs: Sequence[Pair], metric: Metric | None) -> dict[str, list[str]]:
    scores = metric == "mean_score"
    return {
        "gap" if scores else "points": [wording.signed(p.difference, metric) for p in pairs],
        "95% interval": [wording.signed_span(p.interval, metric) for p in pairs],
        "won:lost": [f"{p.a_only:,}:{p.b_only:,}" for p in pairs],
        "n": [f"{p.n:,}" for p in pairs],
        "p": [wording.p_value(p.p_holm) for p in pairs],
    }


def _shared_rates(pairs: Sequence[Pair], report: Report) -> dict[str, list[str]]:
    """What each gap is the difference of, where the table of rates rests on other items."""
    if not any(warning.code == "unequal_denominators" for warning in report.warnings):
        return {}
    return {"on shared": [wording.levels(pair.rates, report.metric) for pair in pairs]}


def _ahead_first(pair: Pair) -> Pair:
    if pair.difference >= 0:
        return pair
    low, high = pair.interval
    swapped = {"a": pair.b, "b": pair.a, "a_only": pair.b_only, "b_only": pair.a_only}
    return pair.model_copy(
        update=swapped
        | {
            "difference": -pair.difference,
            "interval": (-high, -low),
            "rates": pair.rates and pair.rates[::-1],
        }
    )


def _pairs(report: Report) -> None:
    pairs = tested = [_ahead_first(pair) for pair in report.pairs if pair.n]
    if not pairs:
        return
    if len(pairs) > _MOST_PAIRS_SHOWN:
        best = report.winner or max(report.models, key=lambda model: model.value or 0).model
        pairs = [pair for pair in pairs if best in (pair.a, pair.b)]
    names = {"pair": [f"{pair.a} vs {pair.b}" for pair in pairs]}
    print_table(names | _shared_rates(pairs, report) | pair_columns(pairs, report.metric))
    note = test_name(tested[0])
    if len(tested) > 1:
        method = "Bonferroni" if report.stopping else "Holm"
        note += f", {method}-adjusted for {len(tested)} pairs"
    if len(pairs) < len(tested):
        note += "; --json has them all"
    print_prose(f"{note}.", "dim")


def test_name(pair: Pair) -> str:
    if pair.test == "betting":
        return "Anytime-valid betting test on shared items"
    if pair.test == "mcnemar":
        return "Exact McNemar test on shared items"
    if pair.units == pair.n:
        return "Sign-flip test on shared items"
    return f"Sign-flip test on {count(pair.units, 'independent unit')}"


def _slices(report: Report) -> None:
    by, several = report.by or "", len(report.models) > 1
    labels = ["(none)" if part.value is None else part.value for part in report.slices]
    models = [model for part in report.slices for model in part.models]
    names = {
        f"by {by}": ["" if at else label for label in labels for at in range(len(report.models))],
        "model": [model.model if several else "" for model in models],
    }
    print_table(names | _rate_columns(models, report.metric), text=2)
    if any(model.dimensions for model in models):
        print_table(names | _latency_columns(models), text=2)
        for label, part in zip(labels, report.slices, strict=True):
            _dimensions(part.models, f"{by} = {label}")
    _slice_pairs(report, labels)


def _slice_pairs(report: Report, labels: list[str]) -> None:
    tested = [
        (label, _ahead_first(pair))
        for label, part in zip(labels, report.slices, strict=True)
        for pair in part.pairs
        if pair.n
    ]
    if not tested:
        return
    few = len(tested) <= _MOST_PAIRS_SHOWN
    shown = [(label, pair) for label, pair in tested if few or pair.significant]
    names = {
        f"by {report.by}": [label for label, _ in shown],
        "pair": [f"{pair.a} vs {pair.b}" for _, pair in shown],
    }
    pairs = [pair for _, pair in shown]
    figures = _shared_rates(pairs, report) | pair_columns(pairs, report.metric)
    print_table(names | figures, text=2)
    clear = sum(pair.significant for _, pair in tested)
    print_prose(
        f"{clear} of {count(len(tested), 'difference')} within slices pass the test, "
        "Holm-adjusted across all of them.",
        "dim",
    )


def _can_finish(report: Report, codes: set[str]) -> bool:
    """`resume` cannot make up a reply that a column or a file lacks."""
    missing = sum(model.errors for model in report.models if stored_source(model.model))
    is_open = report.unfinished > missing or "verifier_errors" in codes
    return is_open and not report.imported_from


def _how_to_finish(report: Report) -> None:
    if all(model.errors > model.not_asked and not model.n for model in report.models):
        print_next("Find the cause first", "failures", report.run_id)
    is_capped = any(model.not_asked for model in report.models)
    print_next(RAISE_THE_LIMIT if is_capped else "Finish it", "resume", report.run_id)


def _next_step(report: Report) -> None:
    run, codes = report.run_id, {warning.code for warning in report.warnings}
    if report.status in ("running", "queued"):
        print_next("Still running. Look again", "show", run)
    elif _can_finish(report, codes):
        _how_to_finish(report)
    elif report.rescore_with:
        print_next("Score it again, free", "rescore", run, "--verifier", report.rescore_with)
    elif report.stopping and report.stopping.calls_saved:
        print_next("Ask the remaining items anyway", "resume", run)
    elif report.metric is None and len(report.models) > 1 and not report.winner:
        print_next("Vote on them, blind", "vote", run)
    elif report.judge and report.judge.gives_verdicts and report.metric == "accuracy":
        print_next("Check the judge against your own grades", "vote", run, "--grade", "--sample=30")
    elif report.metric is None:
        print_next("Read the replies", "export", run, "--format", "html", "--out", "report.html")
    elif "format_failures" in codes and any("format" in m.kinds for m in report.models):
        print_next("See which", "failures", run, "--kind", "format")
    elif any(model.kinds for model in report.models):
        print_next("See why", "failures", run)
    else:
        print_next("Share it", "export", run, "--format", "html", "--out", "report.html")
