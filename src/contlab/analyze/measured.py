"""The part of a report that is about further metrics: each model's figures, and their pairs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from contlab import stats
from contlab.analyze import wording
from contlab.analyze.figures import Estimate, MetricMean, ModelReport, Notice, Pair, Scores
from contlab.analyze.metrics import USAGE, Macro, Mean, Readings, quality_metrics, whole_of
from contlab.analyze.outcomes import Measure, Outcomes
from contlab.analyze.tally import Tally, as_pair
from contlab.analyze.verdict import Conclusion
from contlab.analyze.wording import count, natural_order
from contlab.stats import classes
from contlab.verifiers.labels import NO_CLASS

_MOST_IN_A_SENTENCE = 3
_FEW_OF_A_CLASS = 5  # under this, one answer moves a class's recall by a quarter or more
_MOST_WARNINGS = 5  # for one model; the table has every metric's errors


class Measured:
    """`groups` has a tally for each model: of the whole run, or else of each slice."""

    def __init__(self, outcomes: Outcomes, groups: Sequence[Sequence[Tally]], *, whole: bool):
        self._outcomes, self._groups, self._whole = outcomes, groups, whole
        self.quality = quality_metrics(outcomes)
        taken = {metric.name for metric in self.quality}
        self._metrics = [*self.quality, *(m for m in USAGE if whole and m.name not in taken)]
        # What replies used is kept only where pairs need it, since it doubles a report's memory.
        kept = self._metrics if self.quality else []
        self._read = {
            tally: {metric: metric.read(tally) for metric in kept}
            for group in groups
            for tally in group
        }

    def summary(self, tally: Tally) -> ModelReport:
        made = tally.summary(self._outcomes.metric)
        for metric in self._metrics:
            read = self._read[tally][metric] if self.quality else metric.read(tally)
            known = read.measured
            if isinstance(metric, Macro):
                if len(known):
                    self._add_classes(made, metric, known)
            elif metric.is_usage:
                if len(known):
                    made.usage[metric.name] = estimate(metric, known)
            elif len(read):
                made.metrics[metric.name] = MetricMean(
                    mean=metric.value(known) if len(known) else None,
                    interval=metric.interval(known) if len(known) else None,
                    n=len(known),
                    errors=len(read.unmeasured),
                    direction=metric.direction,
                )
        parts = tally.measures(Measure.METRIC)
        made.unmeasured = len(np.unique(parts["row"][np.isnan(parts["value"])]))
        return made

    def errors(self, tally: Tally) -> Iterator[Notice]:
        lost = {m.name: rows for m in self.quality if len(rows := self._read[tally][m].unmeasured)}
        for name, rows in islice(lost.items(), _MOST_WARNINGS):
            first = self._outcomes.evaluation.results.get(self._outcomes.keys(rows[:1])[0])
            said = first.detail.get("metric_errors", {}) if first else {}
            why = said.get(name) or said.get(whole_of(name)) or ""
            yield Notice(
                code="metric_errors",
                message=f"{tally.model}: {name} could not be measured on "
                f"{count(len(rows), 'reply', 'replies')}, left out of its mean. "
                f"{'First: ' * bool(why and len(rows) > 1)}{wording.one_line(why, 400)}".strip(),
            )

    def no_gold(self, tally: Tally) -> Iterator[Notice]:
        """Names that can never match look just like a retriever that finds nothing."""
        for metric in self.quality:
            spec = self._outcomes.evaluation.plan.metrics.get(metric.name)
            is_retrieval = spec.retrieval and not spec.k if spec else metric.name == "recall"
            known = self._read[tally][metric].measured
            if is_retrieval and len(known) and metric.value(known) == 0:
                yield Notice(
                    code="no_gold_retrieved",
                    message=f"{tally.model} retrieved no gold passage on any item. Before you "
                    "blame its retriever, check that both sides use the same ids or texts.",
                )
                return

    def rare_classes(self) -> Iterator[Notice]:
        for metric in (each for each in self.quality if isinstance(each, Macro)):
            fullest = metric.labelled(max((read[metric] for read in self._read.values()), key=len))
            sizes = np.bincount(np.unique(np.c_[fullest.due + 1, fullest.units], axis=0)[:, 0])[1:]
            due = {
                name: n
                for name, at in metric.numbers.items()
                if at < len(sizes) and (n := sizes[at])
            }
            if rare := [name for name, n in due.items() if n < _FEW_OF_A_CLASS]:
                yield Notice(
                    code="rare_classes",
                    message=f"{len(rare):,} of {count(len(due), 'class', 'classes')} had under "
                    f"{_FEW_OF_A_CLASS} independent items ({wording.some(rare, 3):.200}). Each "
                    "weighs on macro-F1 as much as any other, so it and its interval are rough.",
                )

    def pairs(self) -> list[dict[str, list[Pair]]]:
        """For each group, with one Holm correction for each metric across all the groups."""
        pairs: list[dict[str, list[Pair]]] = [{} for _ in self._groups]
        # A run with only verdicts shows none of these, and resampling would slow its report.
        wanted = self.quality and not self._outcomes.evaluation.plan.selected_on_failure
        for metric in self._metrics if wanted else ():
            found = [
                (at, a.model, b.model, difference)
                for at, group in enumerate(self._groups)
                for a, b in combinations(group, 2)
                if (difference := self._difference(metric, a, b))
            ]
            adjusted = stats.holm([difference.p for *_, difference in found])
            for (at, a, b, difference), p_holm in zip(found, adjusted, strict=True):
                pair = as_pair(a, b, difference, p_holm, tests=None)
                pairs[at].setdefault(metric.name, []).append(pair)
        return pairs

    def _difference(self, metric: Mean, a: Tally, b: Tally) -> stats.Difference | None:
        ours, theirs = (self._read[tally][metric].measured for tally in (a, b))
        if not len(ours := ours.shared_with(theirs)):
            return None
        has_copies = len(self._outcomes.copies.repeats) > 0
        weights = self._outcomes.weights(ours.rows[ours.by_key[0]]) if has_copies else None
        return metric.difference(ours, theirs.shared_with(ours), weights)

    def _add_classes(self, made: ModelReport, metric: Macro, known: Readings) -> None:
        labelled = metric.labelled(known)
        names = {number: name for name, number in metric.numbers.items()}
        seen = Counter(zip(labelled.due.tolist(), labelled.given.tolist(), strict=True))
        for (due, given), n in seen.most_common():
            made.confusion.setdefault(names.get(due, NO_CLASS), {})[names.get(given, NO_CLASS)] = n
        made.confusion = dict(sorted(made.confusion.items(), key=lambda row: natural_order(row[0])))
        macros = {score: classes.macro(labelled, score) for score in classes.SCORES}
        made.macro_f1 = macros["f1"][0]
        made.macro = Scores.model_validate(
            {score: Estimate(value=v, interval=i, n=len(known)) for score, (v, i) in macros.items()}
        )
        met = {number for pair in seen for number in pair} & names.keys() if self._whole else ()
        for number in sorted(met, key=lambda number: natural_order(names[number])):
            scores = {score: labelled.of_class(number, score) for score in classes.SCORES}
            made.classes[names[number]] = Scores.model_validate(
                {
                    score: found and Estimate(n=found[0], value=found[1], interval=found[2])
                    for score, found in scores.items()
                }
            )


def estimate(metric: Mean, known: Readings) -> Estimate:
    return Estimate(value=metric.value(known), interval=metric.interval(known), n=len(known))


def conclusion(
    metrics: list[Mean], models: list[ModelReport], pairs: dict[str, list[Pair]]
) -> Conclusion | None:
    """For a run with no verdicts. A winner beats every other model on every metric."""
    metrics = [m for m in metrics if any(_estimate(model, m) for model in models)]
    if not metrics:
        return None
    if len(models) == 1:
        figures = [_said(metric, models[0]) for metric in metrics]
        return Conclusion(f"{models[0].model}: {wording.some(figures, _MOST_IN_A_SENTENCE)}.")
    leaders = {m.name: _leader(m, pairs.get(m.name, []), len(models)) for m in metrics}
    first, *others = set(leaders.values())
    complete = not any(m.errors + m.pending + m.truncated + m.unmeasured for m in models)
    if first and not others and complete:
        which = metrics[0].name if len(metrics) == 1 else f"all {count(len(metrics), 'metric')}"
        return Conclusion(
            f"{first} is best on {which}, which chance is unlikely to explain.", first
        )
    leads = [f"{leader} leads on {name}" for name, leader in leaders.items() if leader]
    if not leads:
        return Conclusion(
            "No winner: no model leads on a metric by more than chance could explain."
        )
    rest = (
        "but errors, truncations or missing results could account for it"
        if not others
        else "and no model is best on every metric"
    )
    return Conclusion(f"No winner: {wording.some(leads, _MOST_IN_A_SENTENCE)}, {rest}.")


def _estimate(model: ModelReport, metric: Mean) -> Estimate | None:
    found = model.figures.get(metric.name)
    return found if found and found.n else None


def _said(metric: Mean, model: ModelReport) -> str:
    found = _estimate(model, metric)
    assert found and found.interval
    value, span = wording.level(found.value, metric.unit), wording.span(found.interval, metric.unit)
    return f"{metric.name} {value} (95% interval {span}, n = {found.n:,})"


def _leader(metric: Mean, pairs: list[Pair], models: int) -> str | None:
    wins = Counter(
        pair.a if pair.difference * metric.sign > 0 else pair.b
        for pair in pairs
        if pair.significant
    )
    return next((model for model, number in wins.items() if number == models - 1), None)
