"""Means and percentiles of amounts with no known range, such as tokens, seconds or marks."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contlab.stats.groups import RESAMPLES, Positions, draws, grouped, resampled_p
from contlab.stats.intervals import Clusters, Floats, Interval, Z, mean_interval, student_t, wilson
from contlab.stats.paired import Difference, difference

_UNSEEN = 10  # the range is widened by this many of its n-ths, for values not yet met
_MOST_STEPS = 200  # values at which a resample's percentile is looked for


@dataclass(frozen=True)
class Scale:
    """Maps amounts to scores from 0 to 1, for which the intervals are made."""

    low: float = 0.0
    width: float = 1.0

    @classmethod
    def around(cls, values: Floats, units: int) -> "Scale":
        low, high = float(values.min()), float(values.max())
        room = (high - low or abs(high) or 1) * _UNSEEN / units
        low = low - room if low < 0 else max(low - room, 0)
        return cls(low, high + room - low)

    def scores(self, values: Floats) -> Floats:
        return (values - self.low) / self.width

    def mean_interval(self, values: Floats, clusters: ArrayLike) -> Interval:
        low, high = mean_interval(self.scores(values), clusters)
        return self.low + low * self.width, self.low + high * self.width

    def difference(
        self, a: Floats, b: Floats, clusters: ArrayLike, weights: Floats | None, scores: bool
    ) -> Difference:
        found = difference(self.scores(a), self.scores(b), clusters, weights=weights, scores=scores)
        return replace(
            found,
            mean=float((a - b).mean()),
            sides=(float(a.mean()), float(b.mean())),
            interval=(found.interval[0] * self.width, found.interval[1] * self.width),
        )


def quantile_interval(values: Floats, share: float, clusters: ArrayLike) -> Interval | None:
    """Woodruff's: the values at the ends of an interval for the share that lies below.

    None where the true one may well lie beyond all that was seen: a 95th percentile takes 72.
    """
    groups = Clusters.of((values <= np.quantile(values, share)).astype(float), clusters)
    n = float(len(values))
    if len(groups) < n:
        n = groups.effective_n(groups.mean * (1 - groups.mean), at_most=n)
    if max(share, 1 - share) ** n > 0.025:
        return None
    (low, high), ordered, size = wilson(share * n, n), np.sort(values), len(values)
    ranks = max(math.floor(low * size) - 1, 0), min(math.ceil(high * size), size - 1)
    return float(ordered[ranks[0]]), float(ordered[ranks[1]])


class PairedQuantiles:
    """One percentile of two sets of values, in resamples that draw the same units for both."""

    def __init__(self, a: Floats, b: Floats, units: tuple[Positions, Positions], share: float):
        group, self.count = grouped(np.concatenate(units))
        times = draws(self.count)
        self.sides = float(np.quantile(a, share)), float(np.quantile(b, share))
        self.a = _resampled(a, group[: len(a)], times, share)
        self.b = _resampled(b, group[len(a) :], times, share)

    def interval(self) -> Interval:
        """Of a - b. Plain percentiles are stretched as Student's t stretches Z."""
        gap = self.sides[0] - self.sides[1]
        if self.count < 2:
            return -self.sides[1], self.sides[0]
        low, high = np.quantile(self.a - self.b, [0.025, 0.975]).tolist()
        stretch = student_t(self.count - 1) / Z
        return gap + min(low - gap, 0) * stretch, gap + max(high - gap, 0) * stretch

    def p(self, excess: Floats) -> float:
        """Two-sided, for a figure of the resamples being above 0. Few units show little."""
        counted = 2 * (1 + int((excess <= 0).sum())) / (1 + RESAMPLES)
        return resampled_p(counted, float(excess.mean() / (excess.std() + 1e-12)), self.count)


def _resampled(
    values: Floats, group: Positions, times: NDArray[np.float32], share: float
) -> Floats:
    count = times.shape[1]
    reach = 5 * np.sqrt(share * (1 - share) / count) + 5 / count  # no resample strays further
    ranks = np.linspace(max(share - reach, 0), min(share + reach, 1), _MOST_STEPS - 1)
    ordered = np.sort(values)
    steps = np.unique(ordered[np.rint(np.append(ranks, 1) * (len(values) - 1)).astype(int)])
    cells = np.bincount(
        group * len(steps) + np.searchsorted(steps, values), None, count * len(steps)
    )
    below = times @ cells.reshape(count, -1).cumsum(axis=1).astype(np.float32)
    # Between two values, as `np.quantile` has it.
    place = share * (below[:, -1:] - 1)
    lower, upper = (steps[(below > end(place)).argmax(axis=1)] for end in (np.floor, np.ceil))
    return np.asarray(lower + (upper - lower) * (place[:, 0] % 1), float)
