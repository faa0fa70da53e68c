"""Two runs, paired by item: what broke, what was fixed, and whether it could be chance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel

from contlab import stats
from contlab.analyze import change_cautions, wording
from contlab.analyze.cases import Cases
from contlab.analyze.cautions import SELECTED_ON_FAILURE, repeated_items, small_sample
from contlab.analyze.comparable import Comparability
from contlab.analyze.figures import Notice, Pair
from contlab.analyze.metrics import Mean, chosen_metrics, usual_metrics
from contlab.analyze.names import find_model
from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.pairing import Pairing, Side, shared_items
from contlab.analyze.revisions import Setting, plan_changes, revision
from contlab.analyze.scoring import near_misses
from contlab.analyze.tally import Tally, as_pair
from contlab.analyze.wording import Unit, gap, p_is
from contlab.errors import InputError
from contlab.evaluation.stored import Evaluation

_CHANGES_LISTED = 100  # enough to read through; `failures` has the rest
NOT_COMPARABLE = ("verifier_differs", "metric_differs", "missing_metric", "missing_model")
"""The codes of the warnings that come first, and that fail a gate if it rests on them."""
_FROM_PLANS = ("scoring_unknown", "incomplete")


class ItemChange(BaseModel):
    item_id: str
    asked: str
    expected: str
    before: str
    after: str
    kind: str | None
    """Of the side that did worse."""
    values: tuple[float, float] | None = None
    """The metric on this item, before and after."""


class ModelChanges(BaseModel):
    model: str
    baseline_model: str
    metric: str
    unit: Unit
    direction: Literal["max", "min"]
    n: int
    """Items that both runs scored. The samples and copies of an item are averaged."""
    before: float
    after: float
    broke: int
    fixed: int
    """Items that got better, as `broke` got worse."""
    pair: Pair | None
    """After minus before. None for items that were selected on failure."""
    change: Literal["better", "worse"] | None
    """None where it could be chance, or the runs were not scored alike."""
    comparable: bool
    verdict: str
    broken_items: list[ItemChange] = []
    fixed_items: list[ItemChange] = []
    """A hundred of each at most, the largest changes first."""


class Changes(BaseModel):
    baseline_id: str | None
    """A run's id, or a file's name. None for a gate on limits alone."""
    run_id: str
    metric: str
    """The first of those that were asked for: by default `accuracy`, or else `mean_score`."""
    models: list[ModelChanges]
    """For each metric that was asked for, and each model."""
    others: list[ModelChanges] = []
    """The same for the other metrics, without their items. They decide nothing."""
    changed_files: list[str] = []
    """Of an application, where both runs have the hashes of its code."""
    source_diff: str = ""
    """Unified, of the applications' own functions."""
    settings: list[Setting] = []
    """The prompts, parameters and ways of scoring that differ."""
    warnings: list[Notice]


class PairedRuns:
    """Models are matched by name, unless each run has just one, or they are named here."""

    def __init__(
        self,
        old: Outcomes,
        new: Outcomes,
        model: str | None = None,
        baseline_model: str | None = None,
        metrics: Sequence[str] = (),
        max_increase: float | None = None,
    ) -> None:
        self.old, self.new = old, new
        self._selected = any(run.evaluation.plan.selected_on_failure for run in (old, new))
        self._models_chosen = bool(model or baseline_model)
        self.metrics = chosen_metrics(metrics, new, old)
        self.tallies = [
            (Tally.of(old, a), Tally.of(new, b))
            for a, b in _matched(old.evaluation, new.evaluation, model, baseline_model)
        ]
        self._positions, self._max_increase = shared_items(old, new), max_increase
        if not len(self._positions[0]):
            raise InputError(
                "The runs have no scored item in common. Items pair by their input and target, "
                "so run both on the same dataset, with the same --limit and --seed."
            )
        self.pairings = self._paired(self.metrics)
        self._rest = self._paired([m for m in usual_metrics(new, old) if m not in self.metrics])
        self._obstacle = Comparability(old, new).obstacle

    def _paired(self, metrics: list[Mean]) -> list[Pairing]:
        if self._max_increase is not None:
            metrics = [replace(m, margin=self._max_increase) if m.is_usage else m for m in metrics]
        return [
            Pairing(*map(Side.of, (metric, metric), tallies, self._positions))
            for metric in metrics
            for tallies in self.tallies
        ]

    @cached_property
    def compared(self) -> list[Pairing]:
        """Those of `pairings` that have an item in common: one for each of `Changes.models`."""
        return list(filter(len, self.pairings))

    @property
    def obstacles(self) -> list[Notice]:
        """Why the metrics that were asked for cannot be compared."""
        return _once([*map(self._obstacle, self.pairings), *self._missing_models()])

    def rows(self) -> tuple[list[ModelChanges], list[ModelChanges]]:
        """Without their items: those asked for, and the others. Each is one family for Holm."""
        others = [each for each in self._rest if len(each) and not _is_free(each)]
        return self._summaries(self.compared), self._summaries(others)

    def changes(self) -> Changes:
        rows, others = self.rows()
        for row, pairing in zip(rows, self.compared, strict=True):
            _list_items(row, pairing.without_copies)
        old, new = self.old.evaluation, self.new.evaluation
        revised = [revision(old, a.model, new, b.model) for a, b in self.tallies]
        return Changes(
            baseline_id=old.run.run_id,
            run_id=new.run.run_id,
            metric=self.metrics[0].name,
            models=rows,
            others=others,
            changed_files=sorted({name for each in revised for name in each.changed_files}),
            source_diff="".join(each.source_diff for each in revised),
            settings=[*plan_changes(old, new), *(s for each in revised for s in each.settings)],
            warnings=_once([*self.obstacles, *self._warnings(rows, others)]),
        )

    def worst_cases(self) -> list[Pair]:
        """Each change, had every cell that the newer run has no value for failed."""
        return _tested([each.at_worst() for each in self.compared])

    def _summaries(self, pairings: list[Pairing]) -> list[ModelChanges]:
        return [
            _summary(each.without_copies, pair, self._obstacle(each), self._selected)
            for each, pair in zip(pairings, _tested(pairings), strict=True)
        ]

    def _warnings(
        self, rows: list[ModelChanges], others: list[ModelChanges]
    ) -> Iterator[Notice | None]:
        yield from (self._obstacle(each) for each in self._rest if not each.metric.is_usage)
        yield from self._added_models()
        for outcomes in (self.old, self.new):
            yield from (w for w in outcomes.evaluation.plan.warnings if w.code in _FROM_PLANS)
        for _, tally in self.tallies:
            own = [each for each in self.compared if each.after.tally is tally]
            yield from change_cautions.of_pairing(max(own, key=len).shared) if own else ()
        yield from repeated_items(self.new)
        if misses := near_misses(self.new):
            yield Notice(code="format_failures", message=f"{misses.finding} {misses.offer}")
        if self._selected:
            yield SELECTED_ON_FAILURE
        else:
            yield from small_sample(_best_evidence(rows))
        yield from change_cautions.stopped_early(self.old, self.new)
        if worse := list(dict.fromkeys(row.metric for row in others if row.change == "worse")):
            yield Notice(
                code="other_metric_worse",
                message=f"Worse by more than chance explains: {wording.some(worse, 5)}. "
                f"To gate on that, or to list its items, add --metric {worse[0]}.",
            )

    def _missing_models(self) -> Iterator[Notice]:
        matched = {old.model for old, _ in self.tallies}
        gone = [name for name in self.old.models if name not in matched]
        if gone and not self._models_chosen:
            yield Notice(
                code="missing_model",
                message=f"In the baseline but missing from the newer run: {', '.join(gone)}. "
                "Run it too, or choose the model to compare with --model.",
            )

    def _added_models(self) -> Iterator[Notice]:
        matched = {new.model for _, new in self.tallies}
        added = [name for name in self.new.models if name not in matched]
        if added and not self._models_chosen:
            message = f"Not in the baseline, and so not compared: {', '.join(added)}."
            yield Notice(code="not_compared", message=message)


def changes(
    baseline: Evaluation,
    run: Evaluation,
    model: str | None = None,
    baseline_model: str | None = None,
    metrics: Sequence[str] = (),
    max_increase: float | None = None,
) -> Changes:
    paired = PairedRuns(
        Outcomes(baseline), Outcomes(run), model, baseline_model, metrics, max_increase
    )
    if not paired.compared:
        raise InputError(paired.obstacles[0].message)
    return paired.changes()


def _once(notices: Sequence[Notice | None]) -> list[Notice]:
    return list({notice.message: notice for notice in notices if notice}.values())


def _best_evidence(rows: list[ModelChanges]) -> list[Pair]:
    """For each model, its metric of quality with most changes. Some never change at all."""
    pairs = [row.pair for row in rows if row.pair and row.unit in ("accuracy", "mean_score")]
    return list({pair.a: pair for pair in sorted(pairs, key=lambda p: p.disagreements)}.values())


def _is_free(pairing: Pairing) -> bool:
    sides = pairing.before, pairing.after
    return pairing.metric.is_usage and not any(side.readings.values.any() for side in sides)


def _matched(
    baseline: Evaluation, run: Evaluation, model: str | None, baseline_model: str | None
) -> list[tuple[str, str]]:
    olds = [find_model(baseline, baseline_model)] if baseline_model else baseline.run.models
    news = [find_model(run, model)] if model else run.run.models
    return matched(olds, news)


def matched(olds: Sequence[str], news: Sequence[str]) -> list[tuple[str, str]]:
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    if shared := [(name, name) for name in news if name in olds]:
        return shared
    raise InputError(
        f"The runs have no model's name in common ({', '.join(olds)}; then {', '.join(news)}). "
        "Choose with --baseline-model and --model."
    )


def _tested(pairings: list[Pairing]) -> list[Pair]:
    found = [each.difference() for each in pairings]
    # A further metric on which no item changed can raise no false alarm, so Holm leaves it out.
    family = [
        at
        for at, each in enumerate(pairings)
        if each.metric.is_verdict
        or each.metric.is_usage
        or found[at].p < 1
        or found[at].a_only + found[at].b_only
    ]
    in_family = dict(zip(family, stats.holm([found[at].p for at in family]), strict=True))
    adjusted = [in_family.get(at, 1.0) for at in range(len(found))]
    return [
        as_pair(
            each.after.model,
            each.before.model,
            difference,
            p_holm,
            tests=len(family) if each.metric.is_verdict else None,
        )
        for each, difference, p_holm in zip(pairings, found, adjusted, strict=True)
    ]


def _moved(sides: Pairing) -> tuple[Rows, Rows]:
    """The keys that got worse, and those that got better, the largest changes first."""
    metric, before, after = sides.metric, sides.before.values, sides.after.values
    order = np.argsort(-np.abs(after - before), kind="stable")
    fell, rose = (order[metric.beyond(*two)[order]] for two in ((before, after), (after, before)))
    return (fell, rose) if metric.direction == "max" else (rose, fell)


def _summary(sides: Pairing, pair: Pair, obstacle: Notice | None, selected: bool) -> ModelChanges:
    metric, (broke, fixed) = sides.metric, _moved(sides)
    assert pair.rates
    shown = pair.significant and not (obstacle or selected)
    who = sides.after.model if metric.is_verdict else f"{sides.after.model}, on {metric.name},"
    if obstacle:
        what = "The verifier" if obstacle.code == "verifier_differs" else "The metric"
        verdict = f"{what} differs between the runs, so they do not show whether {who} changed."
    elif selected:
        verdict = (
            f"{sides.after.model}: these items were selected on failure, so no effect is measured."
        )
    else:
        verdict = verdict_of(pair, metric)
    return ModelChanges(
        model=sides.after.model,
        baseline_model=sides.before.model,
        metric=metric.name,
        unit=metric.unit,
        direction=metric.direction,
        n=len(sides.after.values),
        before=pair.rates[1],
        after=pair.rates[0],
        broke=len(broke),
        fixed=len(fixed),
        pair=None if selected else pair,
        change=("better" if pair.difference * metric.sign > 0 else "worse") if shown else None,
        comparable=not obstacle,
        verdict=verdict,
    )


def verdict_of(pair: Pair, metric: Mean) -> str:
    on = "" if metric.is_verdict else f" on {metric.name}"
    if abs(pair.difference) < 1e-12:
        if pair.a_only + pair.b_only:
            return f"{pair.a} ended level{on}: it gained as much as it lost."
        return f"{pair.a} did the same{on} on every shared item."
    way = "better" if pair.difference * metric.sign > 0 else "worse"
    moved = f"{pair.a} did {way}{on} by {gap(pair.difference, metric.unit)}"
    chance = "chance is unlikely to explain" if pair.significant else "could be chance"
    if metric.margin or metric.slack:
        margin = f"the margin of {wording.margin(metric.margin, metric.slack)}"
        chance = f"is beyond {margin}" if pair.significant else f"may be within {margin}"
    return f"{moved}, which {chance} ({p_is(pair.p_holm)})."


def _list_items(row: ModelChanges, sides: Pairing) -> None:
    broke, fixed = _moved(sides)
    row.broken_items = _listed(sides, broke[:_CHANGES_LISTED], sides.after)
    row.fixed_items = _listed(sides, fixed[:_CHANGES_LISTED], sides.before)


def _listed(sides: Pairing, keys: Rows, worse: Side) -> list[ItemChange]:
    olds, news = (
        Cases(side.outcomes.evaluation).at(side.outcomes.keys(side.worst[keys]))
        for side in (sides.before, sides.after)
    )
    return [
        ItemChange(
            item_id=new.item_id,
            asked=new.asked,
            expected=new.expected,
            before=old.got,
            after=new.got,
            kind=(new if worse is sides.after else old).kind,
            values=(sides.before.values[key], sides.after.values[key]),
        )
        for key, old, new in zip(keys, olds, news, strict=True)
    ]
