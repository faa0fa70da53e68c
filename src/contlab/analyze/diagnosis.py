"""An evaluation's report as signals, and the findings that the corpus makes of them."""

from collections import Counter
from collections.abc import Iterator

from contlab.analyze.figures import ModelReport
from contlab.analyze.report import Report
from contlab.evaluation.kinds import DOMAIN
from contlab.knowledge.corpus import Corpus, load_corpus
from contlab.knowledge.findings import Diagnosis, diagnose
from contlab.knowledge.records import Stage

Signal = tuple[str, float | str]


class EvaluationAssessment(Diagnosis):
    run_id: str
    domain: str = DOMAIN
    stage: Stage
    signals: dict[str, float | str]


def assess_report(
    report: Report, *, stage: Stage | None = None, corpus: Corpus | None = None
) -> EvaluationAssessment:
    stage = stage or ("follow_up_review" if report.parent_id else "first_run_review")
    signals = dict([*_about_run(report), *_pairs(report), *_kinds(report), *_warnings(report)])
    found = diagnose(
        corpus or load_corpus(), signals, run=report.run_id, domain=DOMAIN, stage=stage
    )
    return EvaluationAssessment(**dict(found), run_id=report.run_id, stage=stage, signals=signals)


def _about_run(report: Report) -> Iterator[Signal]:
    models = report.models
    yield "eval.suite", report.suite
    yield "eval.items", report.items
    yield "eval.models", len(models)
    yield "eval.selected_on_failure", float(report.selected_on_failure)
    yield "eval.has_winner", float(report.winner is not None)
    for count in ("errors", "pending", "unscored", "truncated", "recoverable"):
        yield f"eval.{count}", sum(getattr(model, count) for model in models)
    yield "eval.scored", sum(model.n for model in models)
    yield "eval.failures", sum(_failures(model) for model in models)
    if flaky := [model.flaky for model in models if model.flaky is not None]:
        yield "eval.flaky", max(flaky)
    if rated := [model for model in models if model.value is not None]:
        best = max(rated, key=lambda model: model.value or 0)
        yield "eval.best_model", best.model
        yield "eval.best_value", best.value or 0
        yield "eval.best_scored", best.n
        if best.interval:
            yield from zip(("eval.best_low", "eval.best_high"), best.interval, strict=True)


def _pairs(report: Report) -> Iterator[Signal]:
    """The open question nearest the top: the pair of the two best models."""
    ranked = sorted(report.models, key=lambda model: -(model.value or 0))
    leaders = {model.model for model in ranked[:2]}
    for pair in report.pairs:
        if {pair.a, pair.b} == leaders and pair.n:
            yield from {"pair.a": pair.a, "pair.b": pair.b}.items()
            for name in ("units", "disagreements", "significant", "items_needed", "gap_to_show"):
                if (value := getattr(pair, name)) is not None:
                    yield f"pair.{name}", float(value)


def _kinds(report: Report) -> Iterator[Signal]:
    """`failures.KIND` counts all models. The rest is about the model that it costs the most."""
    totals = sum((Counter(model.kinds) for model in report.models), Counter[str]())
    for kind, total in totals.items():
        worst = max(report.models, key=lambda model: model.kinds.get(kind, 0) / max(model.n, 1))
        yield f"failures.{kind}", total
        yield f"failures.{kind}.model", worst.model
        yield f"failures.{kind}.count", worst.kinds[kind]
        yield f"failures.{kind}.of", _failures(worst)
        yield f"failures.{kind}.share", worst.kinds[kind] / _failures(worst)


def _warnings(report: Report) -> Iterator[Signal]:
    """A review says what the report warned of, in the report's own words."""
    messages: dict[str, list[str]] = {}
    for warning in report.warnings:
        messages.setdefault(warning.code, []).append(warning.message)
    for code, texts in messages.items():
        yield f"warning.{code}", len(texts)
        yield f"warning.{code}.message", " ".join(texts[:3])


def _failures(model: ModelReport) -> int:
    return sum(model.kinds.values())
