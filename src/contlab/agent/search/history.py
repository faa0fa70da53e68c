"""A run as the search sees it, and which of several is the best."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contlab.registry import Series
from contlab.training.constraints import broken_limits, last_value
from contlab.training.experiment import Limit, Value
from contlab.training.signals.assessment import Assessment

# In units of the objective, where 0.01 is about 1% of the metric. All are rules of thumb.
_MIN_MARGIN = 0.003  # even on a smooth curve, a smaller difference is taken for noise
_MAX_TIE = 0.01  # however noisy the curve, a larger difference is no tie
_MAX_LUCK = 0.02  # however noisy the curve, a larger gain replaces a healthy start
_LUCKY_MARGINS = 1.5  # the best of several runs is biased upwards, so one margin is too little


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """A training run's parameters, with what its curves show."""

    params: Mapping[str, Value]
    assessment: Assessment
    series: Mapping[str, Series] = field(default_factory=dict)
    constraints: Mapping[str, Limit] = field(default_factory=dict)
    pruned: bool = False
    """It was stopped for being behind the best run, so it has a curve and no value."""
    diagnose: Callable[[], Assessment] | None = None
    """Set while `assessment` has only the run's values, and no findings, which take longer."""

    @cached_property
    def diagnosed(self) -> "ScoredRun":
        return replace(self, assessment=self.diagnose(), diagnose=None) if self.diagnose else self

    @property
    def run_id(self) -> str:
        return self.assessment.run_id

    @cached_property
    def value(self) -> float | None:
        """The metric of the model that the run left behind. None if it left none."""
        primary, signals = self.assessment.primary, self.assessment.signals
        if primary is None or self.pruned or signals.get("run.ending", "finished") != "finished":
            return None
        return primary.best_value if signals.get("run.keep") == "best" else primary.last_value

    @property
    def sign(self) -> int:
        """1 if a lower metric is better, else -1."""
        primary = self.assessment.primary
        return -1 if primary and primary.direction == "max" else 1

    @cached_property
    def objective(self) -> float:
        """`value` on a scale where lower is better and 0.01 is about 1% of it."""
        # A logarithm that also passes through zero and below.
        return math.inf if self.value is None else self.sign * math.asinh(self.value * 1e9)

    @cached_property
    def rank(self) -> tuple[bool, float]:
        """For sorting, the best first."""
        return not self.eligible, self.objective

    @cached_property
    def rank_at_best(self) -> tuple[bool, float]:
        """As `rank`, had it stopped at its best step."""
        best = self.assessment.primary.best_value if self.assessment.primary else None
        return bool(self.broken_limits), math.inf if best is None else self.sign * best

    @cached_property
    def attainable(self) -> float | None:
        """The value to expect from stopping at the best step, less the luck in that step."""
        primary = self.assessment.primary
        if (self.value is None and not self.pruned) or not primary or primary.best_value is None:
            return self.value
        luck = min(self.signal("primary.luck"), 2 * self.signal("primary.noise"))
        expected = self.sign * primary.best_value + luck * abs(primary.best_value)
        return self.sign * min(expected, math.inf if self.value is None else self.sign * self.value)

    @cached_property
    def curve(self) -> Series:
        """The judged metric at each step."""
        primary = self.assessment.primary
        return self.series.get(primary.metric if primary else "", Series(np.empty(0), np.empty(0)))

    def reported(self, name: str) -> float | None:
        """The last value of a series, such as one that a constraint names."""
        return last_value(self.series, name)

    @cached_property
    def broken_limits(self) -> list[str]:
        """The constraints that it is not known to meet."""
        return broken_limits(self.constraints, self.series)

    @cached_property
    def eligible(self) -> bool:
        """Whether it can be the best."""
        return self.value is not None and not self.broken_limits

    @property
    def margin(self) -> float:
        """A difference in objective that the curve's own noise could make."""
        return max(self.signal("primary.noise"), _MIN_MARGIN)

    @property
    def tie(self) -> float:
        return min(self.margin, _MAX_TIE)

    @property
    def healthy(self) -> bool:
        return all(finding.severity == "note" for finding in self.assessment.findings)

    def shows(self, *codes: str) -> bool:
        return any(finding.code in codes for finding in self.assessment.findings)

    def signal(self, name: str, default: float = 0.0) -> float:
        value = self.assessment.signals.get(name)
        return default if value is None or isinstance(value, str) else value


def best_run(runs: Sequence[ScoredRun]) -> ScoredRun:
    """Of runs listed oldest first. A healthy start is not given up for what may be luck.

    Where none is eligible, it is the start if that has a value, else the newest that ran on.
    """
    start, eligible = runs[0], [run for run in runs if run.eligible]
    if not eligible:
        whole = (run for run in reversed(runs) if not run.pruned)
        return start if start.value is not None else next(whole, start)
    best = min(eligible, key=lambda run: run.objective)
    gain = start.objective - best.objective
    if best is start or not start.eligible or gain >= _MAX_LUCK:
        return best
    lucky = start.diagnosed.healthy and gain < _LUCKY_MARGINS * start.diagnosed.margin
    return start if lucky else best
