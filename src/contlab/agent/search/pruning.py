"""Tell, from part of its curve, that a trial will not beat the best run so far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from contlab.agent.search.dimensions import LENGTH, RATE, Dimension, Floats
from contlab.agent.search.history import ScoredRun
from contlab.registry import Series
from contlab.training.experiment import Value

# All are rules of thumb, set on the development problems of benchmarks/follow_ups.
_FEWEST_POINTS = 4
_EARLIEST, _LATEST = 0.12, 0.8  # shares of a run. Later than that, its result is worth the rest.
_WAIT_IF_FLAT = 0.5  # a curve that has not moved yet, or is speeding up, may be warming up
_OF_THE_LEADERS_GAIN = 0.75  # what any trial is credited with, of all that the leader went on to
_STRAIGHT = 0.7  # the share of its first half's slope that the second half has kept
_SPEEDING_UP = 3  # a straight curve gains 2 times more with each doubling of its steps
_SLOWER = 1.5  # a rate this much lower, or a run this much longer, is expected to start slowly


@dataclass(frozen=True)
class Pruner:
    """For one trial."""

    leader: ScoredRun
    """The best run that finished."""
    metric: str
    last_step: float
    """Where the trial is expected to end."""
    slowness: float
    """How many times lower its rate is than the leader's, or longer its schedule."""
    keeps_best: bool
    """The script leaves its best model behind, so a curve that gets worse has lost nothing."""

    @classmethod
    def of(
        cls, dims: Sequence[Dimension], params: Mapping[str, Value], runs: Sequence[ScoredRun]
    ) -> "Pruner | None":
        """None while no run has finished with a curve to judge by."""
        finished = [run for run in runs if run.eligible and len(run.curve.steps)]
        best = min(finished, key=lambda run: run.objective, default=None)
        if not (best and best.assessment.primary) or len(best.curve.steps) <= _FEWEST_POINTS:
            return None

        def ratio(role: str, run: ScoredRun) -> float:
            names = (dim.name for dim in dims if dim.role == role and dim.param.numeric)
            return math.prod(
                max(float(params[name]), 1e-30) / max(float(run.params[name]), 1e-30)
                for name in names
            )

        ends = [run.curve.steps[-1] * ratio(LENGTH, run) for run in finished]
        # Where lengths differ for a reason that is not known, this one may be longer still.
        last_step = max(ends) * (1 if max(ends) <= 1.25 * min(ends) else 2)
        slowness = max(1 / ratio(RATE, best), ratio(LENGTH, best), 1)
        keeps = best.assessment.signals.get("run.keep") == "best"
        return cls(best, best.assessment.primary.metric, last_step, slowness, keeps)

    def is_hopeless(self, curve: Series) -> bool:
        """Whether it ends behind the leader even with all that it can be expected to gain."""
        real = np.isfinite(curve.values)
        if len(real) < _FEWEST_POINTS or curve.steps[-1] > _LATEST * self.last_step:
            return False
        steps, now = curve.steps[real], curve.steps[-1]
        values, led, (target,) = self._as_losses(curve.values[real])
        if not len(values) or (self.keeps_best and values.min() < target):
            return False
        if not real[-3:].any():
            return True
        earliest = min(_EARLIEST * math.sqrt(self.slowness), _WAIT_IF_FLAT)
        if len(values) < _FEWEST_POINTS or now <= max(earliest * self.last_step, 0):
            return False
        level, noise = _level(steps, values, now), _noise(values)
        unmoved = abs(values[0] - level) < 0.05 * (level - target) + noise
        if unmoved and now < _WAIT_IF_FLAT * self.last_step:
            return False
        # A schedule may hold a late gain for it, as it did for the leader.
        leaders_gain = _level(self.leader.curve.steps, led, now) - target
        to_come = max(self._own_gain(steps, values, noise), _OF_THE_LEADERS_GAIN * leaders_gain, 0)
        return bool(level - to_come - noise > target)

    def _as_losses(self, values: Floats) -> list[Floats]:
        """These, the leader's curve and its result. Lower is better, and a loss falls by ratios."""
        every = [values, self.leader.curve.values, np.array([self.leader.value], float)]
        in_logs = self.leader.sign > 0 and not any((each <= 0).any() for each in every)
        return [np.log(each) if in_logs else self.leader.sign * each for each in every]

    def _own_gain(self, steps: Floats, values: Floats, noise: float) -> float:
        """If each doubling of the steps gains as many times more, or less, as the last did."""
        level, half, quarter = (_level(steps, values, steps[-1] / part) for part in (1, 2, 4))
        gain, before = half - level, quarter - half
        growth = min(max(gain / before, 0.3), 4) if before > noise else 4 if gain > noise else 1
        if growth > _SPEEDING_UP and steps[-1] < _WAIT_IF_FLAT * self.last_step:
            return math.inf
        doublings = math.log2(self.last_step / max(steps[-1], 1e-9))
        times = doublings if growth == 1 else growth * (growth**doublings - 1) / (growth - 1)
        # A curve that has begun to level off goes on to do so faster.
        trust = 1 if self.slowness >= _SLOWER else min(max(growth - 0.5, 0.4), 1)
        middle = len(steps) // 2
        early, late = (
            _fall(steps[part], values[part]) for part in (slice(middle + 1), slice(middle, None))
        )
        # One that is still straight is given twice what that line would gain.
        onward = 2 * late * (self.last_step - steps[-1]) if late > _STRAIGHT * early > 0 else 0
        return float(max(gain * times * trust, onward))


def outlook(run: ScoredRun, finished: Sequence[ScoredRun]) -> float | None:
    """A guess at where a stopped trial was heading, for the sampler only. None after NaN."""
    curves = [each for each in finished if len(each.curve.steps) > 1]
    best = min(curves, key=lambda each: each.objective, default=None)
    steps, values = run.curve.steps, run.sign * run.curve.values
    if best is None or best.value is None or not len(steps) or not np.isfinite(values[-1]):
        return None
    level, target = _level(steps, values, steps[-1]), run.sign * best.value
    ahead = _level(best.curve.steps, run.sign * best.curve.values, steps[-1])
    return run.sign * max(level - 0.7 * max(ahead - target, 0), (level + target) / 2)


def _level(steps: Floats, values: Floats, step: float) -> float:
    """The curve at a step, from a line through the points just before it."""
    real = np.isfinite(values)
    steps, values = steps[real], values[real]
    near = (steps >= 0.7 * step) & (steps <= step)
    if near.sum() < 4 or not np.ptp(steps[near]):
        return float(np.interp(step, steps, values))
    return float(np.polyfit(steps[near] - step, values[near], 1)[1])


def _fall(steps: Floats, values: Floats) -> float:
    return -float(np.polyfit(steps - steps[0], values, 1)[0]) if np.ptp(steps) else 0


def _noise(values: Floats) -> float:
    bends = np.diff(values[-max(len(values) // 2, _FEWEST_POINTS) :], 2)
    return float(np.median(np.abs(bends)) * 0.6)  # the deviation, if the noise is normal
