"""Where each parameter's best value probably lies, before any two runs are compared.

That comes from its role, from the start, and from what each run's curves say about it. Every
figure here is a rule of thumb, so run benchmarks/follow_ups after changing one.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contlab.agent.search.dimensions import LENGTH, MOMENTUM, RATE, Dimension, Floats, positions_of
from contlab.agent.search.history import ScoredRun
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Finding
from contlab.knowledge.records import Intervention
from contlab.training.experiment import Value, as_text

WAYS = {"increase": 1, "decrease": -1}


class Usual(NamedTuple):
    """A role's best position in a declared range, and what missing it costs."""

    centre: float = 0.5
    spread: float = 0.28
    importance: float = 1.0
    too_low: float = 1.0
    too_high: float = 1.0

    @property
    def more_is_safe(self) -> bool:
        return self.too_high < 0.5


_USUAL: dict[str | None, Usual] = {
    RATE: Usual(0.62, 0.2, 1.5, 1, 1.4),
    LENGTH: Usual(0.9, 0.25, 0.7, 1, 0.2),
    MOMENTUM: Usual(0.45, 0.25, 0.4, 0.6, 1.4),
    "weight_decay": Usual(0.45, 0.25, 0.7, 0.4, 1.5),
    "dropout": Usual(0.2, 0.25, 0.45, 0.6, 1),
    "label_smoothing": Usual(0.15, 0.25, 0.35, 0.5, 1),
    "augmentation": Usual(0.35, 0.25, 0.5),
    "capacity": Usual(0.82, 0.25, 0.7, 1, 0.3),
    "tree_size": Usual(0.5, 0.25, 0.8, 1.2, 0.7),
    "leaf_size": Usual(0.35, 0.25, 0.5, 0.6, 1.2),
    "subsample": Usual(0.65, 0.25, 0.35),
    "batch_size": Usual(0.3, 0.28, 0.35, 0.6, 1),
    "warmup": Usual(0.3, 0.28, 0.3),
    "gradient_clip": Usual(0.55, 0.28, 0.3),
}
_REGULARISERS = ("weight_decay", "dropout", "augmentation", "leaf_size")
_OFTEN_BEST = re.compile("adamw?|relu|gelu|silu|swish|rbf|standard|zscore|cosine|he|kaiming")
_SELDOM_BEST = re.compile("sgd|adagrad|adadelta|sigmoid|logistic|identity|linear|none|zeros?")
_RESCALING = re.compile("standardi[sz]e|normali[sz]e|scale|shuffle")
# How many times further each optimiser goes at one rate than plain SGD does.
_PACES = {"adam": 25, "adamw": 25, "nadam": 25, "rmsprop": 30, "adagrad": 4, "lion": 100}
_PACES |= {"sgd": 1, "momentum": 8, "nesterov": 8, "sgd_momentum": 8}

_PLACES = np.linspace(0, 1, 101)
_NEAR_THE_START = 0.25  # the chance that a parameter was about right already
_NO_GAIN = 0.02  # a run that improved by less than 2% has not learned
_NOISE_WIDTHS = 3.5  # jitter alone can span about this many times the noise
_LATE_SHARE = 0.3  # a straight curve makes about this share of its gain late in the run
_RUNS_ADVISING = (
    2  # only the best runs' findings shift the priors of parameters other than the rate
)


class Hint(NamedTuple):
    """That the best position is beyond `edge`, in the direction `way`, at these odds."""

    name: str
    way: int
    edge: float
    odds: float


@dataclass(frozen=True)
class Belief:
    usual: Usual
    centre: float
    spread: float
    costs: Floats
    """For unordered choices, how much worse each is expected to be."""


def paces(dims: Sequence[Dimension], positions: Floats) -> Floats:
    """What the optimiser and its momentum add to the rate's position, at each row of positions.

    One rate means something else under another optimiser, so the search compares rates with this.
    """
    found = np.zeros(len(positions))
    rate = next((dim for dim in dims if dim.role == RATE), None)
    if rate is None:
        return found
    plain = np.ones(len(positions), bool)
    for dim, column in zip(dims, positions.T, strict=True):
        if dim.ordered:
            continue
        listed = np.log([_PACES.get(as_text(each).lower(), np.nan) for each in dim.values[:9]])
        if len(listed) == len(dim.values) and np.isfinite(listed).sum() > 1:
            plain = listed[column.astype(int)] < 2.5
            found += np.nan_to_num(listed - np.nanmean(listed))[column.astype(int)]
    for dim, column in zip(dims, positions.T, strict=True):
        if dim.role == MOMENTUM:
            gains = -np.log(1.01 - np.array(dim.values, float))
            found += 0.8 * (plain * np.interp(column, dim.positions, gains) - gains.mean())
    middle = rate.value_at(0.5)
    return found * (rate.times(middle, math.e) - rate.position(middle))


def beliefs(
    dims: Sequence[Dimension], runs: Sequence[ScoredRun], corpus: Corpus, rates: Mapping[str, float]
) -> list[Belief]:
    """One for each dimension. `runs` begins with the start; `rates` is by intervention."""
    ranked = sorted(runs, key=lambda run: run.objective)
    added = paces(dims, positions_of(dims, [run.params for run in runs])).tolist()
    hints = [
        hint for run, pace in zip(runs, added, strict=True) for hint in _rate_hints(dims, run, pace)
    ]
    for place, run in enumerate(ranked[:_RUNS_ADVISING]):
        hints += [
            hint._replace(odds=hint.odds ** (1 / (1 + place)))
            for hint in _other_hints(dims, run, corpus, rates)
        ]
    return [
        _belief(dim, runs[0], added[0], [hint for hint in hints if hint.name == dim.name])
        for dim in dims
    ]


def remedies(
    dims: Sequence[Dimension], run: ScoredRun, corpus: Corpus
) -> Iterator[tuple[Finding, Intervention, Dimension]]:
    """What the corpus advises for the run's findings, in its order, with the parameter."""
    for finding in run.assessment.findings:
        for advice in (corpus.get(Intervention, id) for id in finding.interventions):
            if advice.action == "experiment.queue_run":
                yield from ((finding, advice, dim) for dim in dims if dim.role == advice.knob)


def _belief(dim: Dimension, start: ScoredRun, pace: float, hints: Sequence[Hint]) -> Belief:
    usual, began = _USUAL.get(dim.role, Usual()), start.params[dim.name]
    if not dim.ordered:
        costs = [_cost(dim, each) - 0.15 * (each == began) for each in dim.values]
        return Belief(usual, 0, 1, np.array(costs))
    here = dim.position(began) + (pace if dim.role == RATE else 0)
    trust = _NEAR_THE_START * (1 if start.healthy and start.signal("primary.points") > 3 else 0.25)
    chance = _bell(usual.centre, usual.spread)
    chance *= 1 - trust + trust * _bell(here, 0.12) / _bell(here, 0.12).mean()
    if hints:
        way, edge, odds = np.array([hint[1:] for hint in hints]).T[..., None]
        beyond = (1 + np.tanh(way * (_PLACES - edge) / 0.08)) / 2
        chance *= (1 / odds + (1 - 1 / odds) * beyond).prod(axis=0)
    centre = float(np.average(_PLACES, weights=chance))
    spread = math.sqrt(np.average((_PLACES - centre) ** 2, weights=chance))
    if usual.more_is_safe:
        centre += spread
    return Belief(usual, centre, max(spread, 0.08), np.empty(0))


def _bell(centre: float, spread: float) -> Floats:
    return np.exp(-0.5 * ((_PLACES - centre) / spread) ** 2) + 1e-9


def _cost(dim: Dimension, choice: Value) -> float:
    if isinstance(choice, bool):
        return -0.7 * bool(choice and _RESCALING.search(dim.name.lower()))
    word = as_text(choice).lower()
    return 0.45 * (bool(_SELDOM_BEST.fullmatch(word)) - bool(_OFTEN_BEST.fullmatch(word)))


def _rate_hints(dims: Sequence[Dimension], run: ScoredRun, pace: float) -> Iterator[Hint]:
    ratio, odds = _rate_change(run)
    for dim in dims if odds > 1 else ():
        if dim.role == RATE:
            edge = dim.times(run.params[dim.name], ratio) + pace
            yield Hint(dim.name, 1 if ratio > 1 else -1, min(max(edge, 0.1), 0.9), odds)


def _rate_change(run: ScoredRun) -> tuple[float, float]:
    """The least ratio by which a run's rate looks wrong, and the odds that it is."""
    gain, noise = run.signal("primary.gain"), run.signal("primary.noise")
    points = run.signal("primary.points")
    steady = run.signal("primary.better_for") >= 0.5 * points
    if run.shows("learning_rate_too_high") or (run.shows("diverged") and run.value is None):
        return 1 / 4, 30
    if run.shows("diverged", "unstable", "loss_spike"):
        return 1 / 2, 6
    if points < 4:
        return 1, 1
    if run.shows("overfit"):
        return (1 / 1.5, 3) if run.signal("primary.best_at") < 0.2 else (1, 1)
    if gain < _NO_GAIN + _NOISE_WIDTHS * noise and not steady:
        # A flat run that jitters has steps too large to settle; tiny steps would be smooth.
        return (1 / 2, 4) if noise > 0.02 else (1, 1)
    straight = run.signal("primary.late_gain") / (_LATE_SHARE * gain) if gain > 0 else 0
    if steady and straight > 0.6:
        return min(max(1 / gain, 2), 50), 15
    if run.shows("still_improving") and not run.pruned:
        return 1.3, 3
    return 1, 1


def _other_hints(
    dims: Sequence[Dimension], run: ScoredRun, corpus: Corpus, rates: Mapping[str, float]
) -> Iterator[Hint]:
    def hint(dim: Dimension, way: int, odds: float) -> Hint:
        return Hint(dim.name, way, dim.position(run.params[dim.name]) + 0.05 * way, odds)

    advised: set[str] = set()
    alarms = (each for each in remedies(dims, run, corpus) if each[0].severity == "alarm")
    for finding, advice, dim in alarms:
        way, fatal = WAYS.get(advice.direction or ""), run.value is None
        spared = dim.role in (LENGTH, "capacity") and not fatal
        if way and dim.role != RATE and dim.name not in advised and not spared:
            odds = 1 + (8 if fatal or finding.code != "plateau" else 2) / (1 + len(advised))
            advised.add(dim.name)
            yield hint(dim, way, odds ** (2 * rates.get(advice.id, 0.5)))
    if (gap := _gap(run)) is not None and not 0.1 < gap < 0.35:
        for dim in dims:
            if dim.role in _REGULARISERS and dim.name not in advised:
                yield hint(dim, 1 if gap > 0.1 else -1, 3)


def _gap(run: ScoredRun) -> float | None:
    """How far validation ends above training, as a log ratio, in a run that has learned."""
    trained = run.signal("training.late")
    twin = run.assessment.signals.get("training.metric")
    held_out = run.signal(f"val.{twin}.late")
    if min(trained, held_out) <= 0 or run.signal("training.gain") < 0.1 or run.value is None:
        return None
    is_loss = run.assessment.signals.get("training.family") == "loss"
    return math.log(held_out / trained) if is_loss else None
