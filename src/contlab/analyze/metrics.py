"""Every figure that can be tested or gated: how it is read from results, and how two compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from contlab import stats
from contlab.analyze.outcomes import Measure, Outcomes, Rows
from contlab.analyze.tally import Tally
from contlab.analyze.wording import Unit, natural_order, some
from contlab.errors import InputError, suggest
from contlab.evaluation.plan import MetricSpec, Plan
from contlab.stats import Interval, classes
from contlab.stats.amounts import PairedQuantiles, Scale, quantile_interval
from contlab.stats.intervals import Floats
from contlab.verifiers.labels import NO_CLASS

# A busy machine or server slows every reply of a run alike, which no test on items can see.
LATENCY_MARGIN = 0.5
LATENCY_SLACK = 0.025
"""In seconds, on top of the margin: a quick reply's time is mostly that of the machine."""

_RATINGS = Scale(low=1, width=9)  # as a judge rates the turns of a conversation
_PATTERNS = {"all": "*", "latency": "latency_p[59][05]"}
_WHY_UNKNOWN = {
    "seconds": "A cached or stored reply has no latency of its own: --no-cache asks afresh.",
    "tokens": "The replies came with no count of tokens.",
    "dollars": "No price is known for the replies.",
}


@dataclass(frozen=True)
class Readings:
    """A metric's values for one model, with an entry for each part of each result."""

    rows: Rows
    values: Floats
    """NaN could not be measured. For labels, each is a pair: the class due and the one given."""
    units: NDArray[Any]
    keys: NDArray[Any]
    """What pairs it with another model's: its cell, or across runs its item."""
    weights: Floats

    @classmethod
    def of(cls, outcomes: Outcomes, rows: Rows, values: NDArray[Any]) -> "Readings":
        results = outcomes.results
        cells = results["item"][rows].astype(np.int64) * outcomes.evaluation.plan.samples
        cells += results["sample"][rows]
        return cls(rows, values.astype(float), results["unit"][rows], cells, np.ones(len(rows)))

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, kept: NDArray[Any]) -> "Readings":
        return Readings(*(column[kept] for column in self._columns))

    def plus(self, more: "Readings") -> "Readings":
        return Readings(*map(np.concatenate, zip(self._columns, more._columns, strict=True)))

    def shared_with(self, other: "Readings") -> "Readings":
        return (
            self
            if np.array_equal(self.keys, other.keys)
            else self.only(np.isin(self.keys, other.keys))
        )

    @property
    def unmeasured(self) -> Rows:
        """The rows with a part that could not be measured."""
        lost = self.rows[np.isnan(self.values)] if self.values.ndim == 1 else self.rows[:0]
        return np.flatnonzero(np.bincount(lost))

    @property
    def measured(self) -> "Readings":
        return self.only(~np.isin(self.rows, lost)) if len(lost := self.unmeasured) else self

    @cached_property
    def by_key(self) -> tuple[Rows, Rows]:
        """The first entry of each key, in their order, and each entry's place in that order."""
        _, first, place = np.unique(self.keys, return_index=True, return_inverse=True)
        return first, place

    def means(self, values: Floats) -> Floats:
        """For each key. They are rounded, so that equal means of unequal sizes are equal."""
        place = self.by_key[1]
        totals = np.bincount(place, values * self.weights)
        return np.round(totals / np.bincount(place, self.weights), 12)

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.rows, self.values, self.units, self.keys, self.weights


@dataclass(frozen=True)
class Mean:
    """A named metric, and the base of the other kinds."""

    name: str
    unit: Unit = "mean_score"
    direction: Literal["max", "min"] = "max"
    source: Measure | None = Measure.METRIC
    """Where it is in the index. None for the verdict, and for what replies used."""
    margin: float = 0.0
    """For what replies use: the share by which it may rise before that counts."""
    scale: Scale | None = None
    """Its range, where that is known and is not 0 to 1."""

    @property
    def sign(self) -> int:
        return 1 if self.direction == "max" else -1

    @property
    def is_usage(self) -> bool:
        return self.unit not in ("accuracy", "mean_score")

    @property
    def is_verdict(self) -> bool:
        return self.source is None and not self.is_usage

    @property
    def why_unknown(self) -> str | None:
        return _WHY_UNKNOWN.get(self.unit)

    @property
    def slack(self) -> float:
        return LATENCY_SLACK if self.unit == "seconds" else 0.0

    def read(self, tally: Tally) -> Readings:
        if self.source is not None:
            found = tally.measures(self.source, self.name)
            if (whole := whole_of(self.name)) != self.name:
                # A metric that fails gives none of its figures, and is stored under its own name.
                failed = tally.measures(self.source, whole)
                found = np.append(found, failed[np.isnan(failed["value"])])
            return Readings.of(tally.outcomes, found["row"], found["value"])
        if self.is_usage:
            return Readings.of(tally.outcomes, *tally.used(self.name))
        values = tally.values("accuracy" if self.name == "accuracy" else "mean_score")
        return Readings.of(tally.outcomes, tally.scored_rows, values)

    def value(self, readings: Readings) -> float:
        return float(np.average(readings.values, weights=readings.weights))

    def interval(self, readings: Readings) -> Interval | None:
        scale = self._scale(readings.values, readings.units)
        return scale.mean_interval(readings.values, readings.units)

    def scores(self, readings: Readings) -> Floats:
        """A number for each entry, by which one item did better or worse."""
        return readings.values

    def failed(self, values: Floats, *seen: Floats) -> Floats:
        """The worst that `values` could be: 0 or 1 for a score, and else the worst seen."""
        every = np.concatenate([values, *seen])
        if self._is_score(every):
            every = np.array([0.0, 1.0])
        return np.full(len(values), every.min() if self.direction == "max" else every.max())

    def allowed(self, values: Floats) -> Floats:
        return values * (1 + self.margin) + self.slack

    def beyond(self, a: Floats, b: Floats) -> NDArray[np.bool_]:
        return a > self.allowed(b)

    def difference(
        self, a: Readings, b: Readings, weights: Floats | None = None
    ) -> stats.Difference:
        """Of readings with the same keys. `weights`, by key, apply to the test alone."""
        ours, theirs = (side.means(side.values) for side in (a, b))
        parts = sum(np.bincount(side.by_key[1], side.weights) for side in (a, b)) / 2
        each = np.repeat(np.arange(len(ours)), np.maximum(np.rint(parts), 1).astype(int))
        units, weighed = a.units[a.by_key[0]][each], None if weights is None else weights[each]
        scale = self._scale(np.append(a.values, b.values), units)

        def test(x: Floats, y: Floats) -> stats.Difference:
            return scale.difference(x[each], y[each], units, weighed, self.unit != "accuracy")

        found = test(ours, theirs)
        if self.margin:
            high, low = (ours, theirs) if found.mean > 0 else (theirs, ours)
            excess = test(high, self.allowed(low))
            found = replace(found, p=excess.p if excess.mean > 0 else 1.0)
        wins, losses = self.beyond(ours, theirs), self.beyond(theirs, ours)
        return replace(found, a_only=int(wins.sum()), b_only=int(losses.sum()))

    def _is_score(self, values: Floats) -> bool:
        return not self.is_usage and bool(((values >= 0) & (values <= 1)).all())

    def _scale(self, values: Floats, units: NDArray[Any]) -> Scale:
        if self.scale:
            return self.scale
        return Scale() if self._is_score(values) else Scale.around(values, len(np.unique(units)))

    def _tested(
        self,
        a: Readings,
        b: Readings,
        found: tuple[tuple[float, float], Interval, float],
        test: Literal["permutation", "bootstrap"],
    ) -> stats.Difference:
        """For a figure that is no mean, from both its values, an interval and a p."""
        ours, theirs = (side.means(self.scores(side)) for side in (a, b))
        wins, losses = self.beyond(ours, theirs), self.beyond(theirs, ours)
        units, (sides, interval, p) = a.units[a.by_key[0]], found
        return stats.Difference(
            n=len(ours),
            units=len(np.unique(units)),
            a_only=int(wins.sum()),
            b_only=int(losses.sum()),
            disagreements=len(np.unique(units[wins | losses])),
            mean=sides[0] - sides[1],
            sides=sides,
            interval=interval,
            p=p,
            test=test,
            noise=0.0,
        )


@dataclass(frozen=True)
class Percentile(Mean):
    """Of the latency."""

    unit: Unit = "seconds"
    direction: Literal["max", "min"] = "min"
    source: Measure | None = None
    margin: float = LATENCY_MARGIN
    share: float = 0.5

    def read(self, tally: Tally) -> Readings:
        return Readings.of(tally.outcomes, *tally.latencies)

    def value(self, readings: Readings) -> float:
        return float(np.quantile(readings.values, self.share))

    def interval(self, readings: Readings) -> Interval | None:
        return quantile_interval(readings.values, self.share, readings.units)

    def difference(
        self, a: Readings, b: Readings, weights: Floats | None = None
    ) -> stats.Difference:
        drawn = PairedQuantiles(a.values, b.values, (a.units, b.units), self.share)
        high, low = (drawn.a, drawn.b) if drawn.sides[0] > drawn.sides[1] else (drawn.b, drawn.a)
        found = drawn.sides, drawn.interval(), drawn.p(high - self.allowed(low))
        return self._tested(a, b, found, "bootstrap")


@dataclass(frozen=True)
class Macro(Mean):
    """The plain mean, over the classes, of their precision, recall or F1."""

    source: Measure | None = Measure.LABEL
    score: classes.Score = "f1"
    numbers: dict[str, int] = field(default_factory=dict, compare=False)
    """Of the classes that it has read, which are the same in every run that it reads."""

    def read(self, tally: Tally) -> Readings:
        found = tally.measures(Measure.LABEL)
        words, places = np.unique(np.c_[found["name"], found["value"]], return_inverse=True)
        numbers = np.array([self._number(tally.outcomes.word(int(word))) for word in words], int)
        return Readings.of(tally.outcomes, found["row"], numbers[places].reshape(-1, 2))

    def labelled(self, readings: Readings) -> classes.Labelled:
        due, given = readings.values.astype(np.intp).T
        return classes.Labelled(due, given, readings.units, readings.weights)

    def value(self, readings: Readings) -> float:
        return classes.macro(self.labelled(readings), self.score)[0]

    def interval(self, readings: Readings) -> Interval:
        return classes.macro(self.labelled(readings), self.score)[1]

    def scores(self, readings: Readings) -> Floats:
        return np.asarray(readings.values[:, 0] == readings.values[:, 1], float)

    def failed(self, values: Floats, *seen: Floats) -> Floats:
        return np.column_stack([values[:, 0], np.full(len(values), classes.NO_CLASS)])

    def difference(
        self, a: Readings, b: Readings, weights: Floats | None = None
    ) -> stats.Difference:
        found = classes.macro_difference(self.labelled(a), self.labelled(b), self.score)
        return self._tested(a, b, found, "permutation")

    def _number(self, name: str) -> int:
        if name == NO_CLASS:
            return classes.NO_CLASS
        return self.numbers.setdefault(name, len(self.numbers))


ACCURACY = Mean("accuracy", "accuracy", source=None)
MEAN_SCORE = Mean("mean_score", source=None)
USAGE = (
    Percentile("latency_p50"),
    Percentile("latency_p95", share=0.95),
    Mean("tokens", "tokens", "min", None),
    Mean("cost", "dollars", "min", None),
)
"""What an item takes. Lower is better."""


def verdict_metric(*runs: Outcomes) -> Mean | None:
    """What the runs' verdicts are compared by, if all have some."""
    found = {outcomes.metric for outcomes in runs}
    return None if None in found or not found else ACCURACY if found == {"accuracy"} else MEAN_SCORE


def named_metrics(*runs: Outcomes) -> list[Mean]:
    """The plans' own, in their order, then those that a verifier or a suite added."""
    plans = [outcomes.evaluation.plan for outcomes in runs]
    names = {name for outcomes in runs for name in outcomes.names(Measure.METRIC)}
    known = {name for outcomes in runs for name in outcomes.names(Measure.METRIC, known=True)}
    names -= {whole_of(name) for name in names if "." in name} - known
    own = dict.fromkeys(name for plan in plans for name in plan.metrics)
    ordered = [name for name in own if name in names]
    ordered += sorted(names - own.keys(), key=natural_order)
    specs = [next(filter(None, (spec_of(plan, name) for plan in plans)), None) for name in ordered]
    rated = all(plan.judge for plan in plans) and "rating" in names
    return [
        Mean(name, direction=spec.direction)
        if spec
        else Mean(name, scale=_RATINGS if rated and name.startswith(("rating", "turn_")) else None)
        for name, spec in zip(ordered, specs, strict=True)
    ]


def spec_of(plan: Plan, name: str) -> MetricSpec | None:
    return plan.metrics.get(name) or plan.metrics.get(whole_of(name))


def whole_of(name: str) -> str:
    """The metric that gave a figure: `tone` for `tone.warmth`, and `fields` for `field.total`."""
    return "fields" if name.startswith("field.") else name.partition(".")[0]


def quality_metrics(*runs: Outcomes) -> list[Mean]:
    """All that says how good the replies are, but for the verdict."""
    labelled = any(outcomes.names(Measure.LABEL) for outcomes in runs)
    return [*([Macro("macro_f1")] if labelled else []), *named_metrics(*runs)]


def _further_metrics(*runs: Outcomes) -> Iterator[Mean]:
    """Those that are compared only when they are asked for by name."""
    if all(outcomes.metric for outcomes in runs):
        yield MEAN_SCORE
    if any(outcomes.names(Measure.LABEL) for outcomes in runs):
        yield Macro("macro_precision", score="precision")
        yield Macro("macro_recall", score="recall")
    dimensions = {name for outcomes in runs for name in outcomes.names(Measure.DIMENSION)}
    yield from (Mean(name, source=Measure.DIMENSION) for name in sorted(dimensions))
    yield from (Mean(name, "tokens", "min", None) for name in ("input_tokens", "output_tokens"))


def usual_metrics(*runs: Outcomes) -> list[Mean]:
    """The verdict, the metrics of quality, and the usage."""
    verdicts = verdict_metric(*(outcomes for outcomes in runs if outcomes.metric))
    return [*filter(None, [verdicts]), *quality_metrics(*runs), *USAGE]


def chosen_metrics(names: Sequence[str], run: Outcomes, *baseline: Outcomes) -> list[Mean]:
    """By default the verdict, or else every metric of quality. A name may have a `*` in it."""
    runs = run, *baseline
    of_quality = [metric for metric in usual_metrics(*runs) if not metric.is_usage]
    if names:
        # Later ones win a name, so a user's metric is never hidden by one of the lab's.
        every = (*_further_metrics(*runs), *USAGE, *of_quality)
        known = {metric.name: metric for metric in every}
        found = (m for name in names for m in _called(name.strip(), known, of_quality))
        return list(dict.fromkeys(found))
    for outcomes in runs:
        if not (outcomes.metric or quality_metrics(outcomes)):
            raise InputError(
                f"Run {outcomes.evaluation.run.run_id} has no scored result to compare."
            )
    return of_quality[:1] if of_quality[0].is_verdict else of_quality


def _called(name: str, known: dict[str, Mean], of_quality: list[Mean]) -> list[Mean]:
    if name in known:
        return [known[name]]
    pattern = _PATTERNS.get(name.lower(), name.lower())
    among = of_quality if pattern == "*" else known.values()
    for each in (pattern, f"{pattern}.*"):
        if found := [metric for metric in among if fnmatchcase(metric.name.lower(), each)]:
            return found
    raise InputError(
        f"There is no metric {name!r} here.{suggest(name, known)} "
        f"There are {some(list(known), 30)}. `contlab rescore RUN --metric` adds one."
    )
