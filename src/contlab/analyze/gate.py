"""Should a change be held back? Noise passes; a regression, or too little evidence, does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from contlab.analyze import wording
from contlab.analyze.changes import Changes, PairedRuns, verdict_of
from contlab.analyze.early_gate import EarlyGate
from contlab.analyze.figures import ModelReport, Notice, Pair, Stopping
from contlab.analyze.metrics import Mean, chosen_metrics, verdict_metric
from contlab.analyze.names import find_model
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.pairing import Pairing
from contlab.analyze.report import Report, early_gate_of, report_on
from contlab.analyze.tally import Tally
from contlab.analyze.wording import Unit, count
from contlab.errors import InputError
from contlab.evaluation.baseline import check_baseline, is_partial
from contlab.evaluation.stored import Evaluation
from contlab.options import BaseOptions, Plain
from contlab.stats import Interval

# The warnings of a report that bear on a limit.
_OF_ONE_RUN = (
    *("provider_errors", "verifier_errors", "metric_errors", "incomplete", "truncation"),
    *("stopped_early", "format_failures"),
)
_Limits = Annotated[dict[str, FiniteFloat], Plain(dict[str, float])]


class Metrics(BaseOptions):
    metrics: Annotated[list[str] | str, Plain(list[str])] = []
    """Judge by this metric: a name, a pattern such as 'field.*', all, latency, tokens or cost."""
    max_increase: float | None = Field(None, ge=0, allow_inf_nan=False)
    """The share by which latency, tokens or cost may rise. [default: 0.5 for latency, else 0]"""

    @property
    def names(self) -> list[str]:
        return [self.metrics] if isinstance(self.metrics, str) else self.metrics


class Thresholds(Metrics):
    max_drop: float | None = Field(None, ge=0, allow_inf_nan=False)
    """Also fail unless a drop beyond this is ruled out: from 0 to 1, or in the metric's units."""
    min_accuracy: float | None = Field(None, ge=0, le=1)
    """Also fail under this accuracy, from 0 to 1."""
    min: _Limits = {}
    """Also fail where a metric is under this."""
    max: _Limits = {}
    """Also fail where a metric is over this. Latency is in seconds, and cost in dollars an item."""
    max_errors: float = Field(0.05, ge=0, le=1)
    """The share of replies that may lack a score."""


class Limit(BaseModel):
    """An absolute threshold, and what the whole run reached."""

    model: str
    metric: str
    unit: Unit
    bound: float
    is_minimum: bool
    value: float | None
    interval: Interval | None
    n: int


class GateResult(Changes):
    limits: list[Limit] = []
    passed: bool
    reasons: list[Notice]
    """Why it failed."""
    stopping: Stopping | None = None
    """Set where the run asked only until it was decided against this baseline."""
    calls: int = 0
    """Model requests that this invocation made."""


def gate(
    baseline: Evaluation | None,
    run: Evaluation,
    thresholds: Thresholds,
    model: str | None = None,
    baseline_model: str | None = None,
) -> GateResult:
    _check(baseline, run, thresholds, baseline_model)
    new = Outcomes(run)
    made = report_on(new, early := early_gate_of(new))
    chosen = model and find_model(run, model)
    wholes = {
        m.model: _Whole(m, made, new, thresholds) for m in made.models if chosen in (None, m.model)
    }
    found = Changes(
        baseline_id=baseline and baseline.run.run_id,
        run_id=run.run.run_id,
        metric=made.metric or "accuracy",
        models=[],
        warnings=[] if baseline else [w for w in made.warnings if w.code in _OF_ONE_RUN],
    )
    # A model with no reply at all fails the gate, and is not reported as bad usage.
    if silent := [w for w in wholes.values() if not w.figures.n and not w.figures.unscored]:
        return GateResult(**dict(found), passed=False, reasons=[w.too_many_errors for w in silent])
    bounds, reasons = list(_bounds(thresholds, new)), []
    if baseline:
        paired = PairedRuns(
            Outcomes(baseline),
            new,
            model,
            baseline_model,
            thresholds.names,
            thresholds.max_increase,
        )
        _check_margins(paired.metrics, thresholds)
        if early and not bounds and (decided := _decided_early(early, paired, thresholds)):
            return decided
        found, reasons = paired.changes(), paired.obstacles
        wholes = {tally.model: wholes[tally.model] for _, tally in paired.tallies}
        rows = zip(paired.compared, found.models, paired.worst_cases(), strict=True)
        # Under two verifiers, a drop says as little about the model as a rise does.
        for pairing, row, worst in (each for each in rows if each[1].comparable):
            assert row.pair
            wholes[row.model].compare(pairing, row.pair, worst)
    if is_partial(run) and made.stopping and made.stopping.calls_saved:
        raise InputError(
            f"Run {run.run.run_id} asked only until it was decided against its own baseline, so it "
            "cannot answer another question. `contlab resume` asks the rest of its items."
        )
    limits = [whole.hold_to(*bound) for whole in wholes.values() for bound in bounds]
    reasons += (reason for whole in wholes.values() for reason in whole.reasons())
    return GateResult(**dict(found), limits=limits, passed=not reasons, reasons=reasons)


def _decided_early(
    early: EarlyGate, paired: PairedRuns, thresholds: Thresholds
) -> GateResult | None:
    """None unless the run's own test has answered just what is asked here."""
    if not paired.compared:
        return None
    is_asked = all(each.is_verdict for each in paired.metrics) and early.was_against(
        paired.old.evaluation, paired.tallies[0][0].model
    )
    is_stricter = thresholds.max_drop is not None and thresholds.max_drop < early.stopping.margin
    if not (early.is_decided and is_asked) or (is_stricter and early.test.reason == "margin"):
        return None
    found = early.changes(paired)
    worse = [Notice(code="regression", message=r.verdict) for r in found.models if r.change]
    reasons = [*paired.obstacles, *worse]
    return GateResult(**dict(found), passed=not reasons, reasons=reasons, stopping=early.stopping)


def _check(
    baseline: Evaluation | None, run: Evaluation, thresholds: Thresholds, baseline_model: str | None
) -> None:
    for each in filter(None, (baseline, run)):
        if each.plan.selected_on_failure:
            raise InputError(
                f"The items of run {each.run.run_id} were selected on failure, so it measures no "
                "effect. Gate a run of the whole dataset."
            )
    if baseline:
        check_baseline(baseline)
    limited = thresholds.min or thresholds.max or thresholds.min_accuracy is not None
    if not (baseline or limited):
        raise InputError(
            "Give --baseline (a run, an exported file, or `previous`), or a limit such as "
            "--min-accuracy 0.8, --min f1=0.7 or --max latency_p95=2."
        )
    relative = {
        "--metric": set(thresholds.names) - {*thresholds.min, *thresholds.max} or None,
        "--max-drop": thresholds.max_drop,
        "--max-increase": thresholds.max_increase,
        "--baseline-model": baseline_model,
    }
    for flag, value in () if baseline else relative.items():
        if value is not None:
            raise InputError(
                f"{flag} needs --baseline. Without one, give limits, as in --min NAME=VALUE."
            )


def _check_margins(metrics: Sequence[Mean], thresholds: Thresholds) -> None:
    """A threshold that applies to nothing would pass in silence."""
    if thresholds.max_drop is not None:
        if all(metric.is_usage for metric in metrics):
            raise InputError("For latency, tokens and cost, give --max-increase, not --max-drop.")
        if thresholds.max_drop > 1 and any(metric.is_verdict for metric in metrics):
            raise InputError("--max-drop is from 0 to 1 for a rate: 0.05 is five points.")
    if thresholds.max_increase is not None and not any(metric.is_usage for metric in metrics):
        raise InputError("--max-increase needs --metric latency, tokens or cost.")


def _bounds(thresholds: Thresholds, run: Outcomes) -> Iterator[tuple[Mean, float, bool]]:
    """Each limit's metric, its value, and whether it is a minimum."""
    if thresholds.min_accuracy is not None:
        if not (verdicts := verdict_metric(run)):
            raise InputError(
                f"Run {run.evaluation.run.run_id} has no verdicts, and so no accuracy. "
                "For a metric, give --min NAME=VALUE."
            )
        yield verdicts, thresholds.min_accuracy, True
    for limits, is_minimum in ((thresholds.min, True), (thresholds.max, False)):
        for name, bound in limits.items():
            yield from ((metric, bound, is_minimum) for metric in chosen_metrics([name], run))


@dataclass
class _Whole:
    """Gathers what speaks against one model of the run."""

    figures: ModelReport
    report: Report
    outcomes: Outcomes
    thresholds: Thresholds

    def __post_init__(self) -> None:
        self._tally = Tally.of(self.outcomes, self.figures.model)
        self._missing = self.figures.errors + self.figures.pending
        self._cells = self.figures.n + self.figures.unscored + self._missing
        self._advice = " `contlab resume` retries them." * (not self.report.imported_from)
        self._shortfalls: list[Notice] = []
        self._gaps: dict[str, Notice] = {}
        self._hidden: list[Notice] = []

    def reasons(self) -> list[Notice]:
        """What errors could hide is said only where nothing else fails it."""
        return [*self._shortfalls, *self._gaps.values()] or self._hidden[:1]

    def compare(self, pairing: Pairing, pair: Pair, worst: Pair) -> None:
        metric = pairing.metric
        self._shortfalls += self._drops(metric, pair)
        lacking = self._lacking(metric)
        if not metric.is_verdict:
            self._check_overlap(pairing)
        if lacking:
            self._hidden += (self._hiding(lacking, each) for each in self._drops(metric, worst))

    def hold_to(self, metric: Mean, bound: float, is_minimum: bool) -> Limit:
        known, lacking = metric.read(self._tally).measured, self._lacking(metric)
        limit = Limit(
            model=self.figures.model,
            metric=metric.name,
            unit=metric.unit,
            bound=bound,
            is_minimum=is_minimum,
            value=metric.value(known) if len(known) else None,
            interval=metric.interval(known) if len(known) else None,
            n=len(known),
        )
        if limit.value is None:
            return limit
        self._shortfalls += _outside(limit, limit.value, metric)
        if lacking:
            filled = known.only(np.linspace(0, len(known) - 1, lacking).astype(int))
            worst = replace(metric, direction="max" if is_minimum else "min")
            filled = replace(filled, values=worst.failed(filled.values, known.values))
            hidden = _outside(limit, metric.value(known.plus(filled)), metric)
            self._hidden += (self._hiding(lacking, each) for each in hidden)
        return limit

    @property
    def too_many_errors(self) -> Notice:
        return Notice(
            code="too_many_errors",
            message=f"{self.figures.model} has no score for {self._missing:,} of {self._cells:,} "
            f"cells, too many to vouch for it.{self._advice}",
        )

    def _lacking(self, metric: Mean) -> int:
        """How many cells have no value. Too many of them fail the gate."""
        cells = self.figures.n + self._missing if metric.is_verdict else self._cells
        missing = self._missing / max(cells, 1)
        lost, measured = _coverage(metric, self._tally)
        if missing > self.thresholds.max_errors:
            self._gaps[""] = self.too_many_errors
        elif (
            not measured or missing + lost / (lost + measured) > self.thresholds.max_errors + 1e-12
        ):
            total = lost + measured + self._missing or self._cells
            self._note_gap(metric, f"for {total - measured:,} of {count(total, 'cell')}")
        return lost + self._missing

    def _check_overlap(self, pairing: Pairing) -> None:
        metric, old, most = pairing.metric, pairing.before.tally, self.thresholds.max_errors
        before, after = len(pairing.before.keys), len(pairing.after.keys)
        lost, measured = _coverage(metric, old)
        lost += old.errors
        if before - after > most * before and "" not in self._gaps:
            self._note_gap(metric, f"for {before - after:,} of the baseline's {before:,} items")
        elif lost > most * (lost + measured):
            self._note_gap(metric, f"for {lost:,} of {lost + measured:,} cells of the baseline")

    def _note_gap(self, metric: Mean, where: str) -> None:
        advice = metric.why_unknown or "--max-errors sets how many may lack one."
        message = f"{self.figures.model} has no {metric.name} {where}, too many to vouch for it."
        self._gaps.setdefault(
            metric.name, Notice(code="too_many_errors", message=f"{message} {advice}")
        )

    def _hiding(self, lacking: int, hidden: Notice) -> Notice:
        return Notice(
            code="errors_could_hide_drop",
            message=f"{self.figures.model} has no score for {count(lacking, 'cell')}. If those "
            f"are failures, {hidden.message}{self._advice}",
        )

    def _drops(self, metric: Mean, pair: Pair) -> Iterator[Notice]:
        if pair.significant and pair.difference * metric.sign < 0:
            yield Notice(code="regression", message=verdict_of(pair, metric))
        allowed, drop = self.thresholds.max_drop, -min(end * metric.sign for end in pair.interval)
        if allowed is not None and not metric.is_usage and drop > allowed:
            size, most = (wording.gap(each, metric.unit) for each in (drop, allowed))
            moved = "dropped" if metric.is_verdict else f"got worse on {metric.name}"
            yield Notice(
                code="drop_not_ruled_out",
                message=f"{pair.a} may have {moved} by as much as {size}, beyond the {most} "
                "allowed. More items narrow the interval.",
            )


def _coverage(metric: Mean, tally: Tally) -> tuple[int, int]:
    """The cells on which it could not be measured, and those on which it was."""
    read = metric.read(tally)
    return len(read.unmeasured), len(np.unique(read.measured.rows))


def _outside(limit: Limit, value: float, metric: Mean) -> Iterator[Notice]:
    if (limit.bound - value if limit.is_minimum else value - limit.bound) > 1e-12:
        reached, bound = (wording.level(each, limit.unit) for each in (value, limit.bound))
        on = "" if metric.is_verdict else f" on {limit.metric}"
        side = "under the least" if limit.is_minimum else "over the most"
        yield Notice(
            code="below_minimum" if limit.is_minimum else "above_maximum",
            message=f"{limit.model} reached {reached}{on} over its whole run, {side} allowed, "
            f"{bound}.",
        )
