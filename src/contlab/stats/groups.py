"""Independent units in a bounded number of groups, so that resampling them takes bounded time."""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Positions = NDArray[np.intp]

RESAMPLES = 2000  # 50 in each tail of a 95% interval
_SMALLEST_P = 1e-6  # so far out, a normal tail is only a guess
_MOST_GROUPS = 300  # a variance from so many is good to 4% of an interval's width


def grouped(units: ArrayLike) -> tuple[Positions, int]:
    """Each entry's group, and how many there are. Units merged at random stay independent."""
    found, group = np.unique(np.asarray(units), return_inverse=True)
    if len(found) <= _MOST_GROUPS:
        return group, len(found)
    return np.random.default_rng(0).permutation(len(found))[group] % _MOST_GROUPS, _MOST_GROUPS


def resampled_p(counted: float, z: float, groups: int) -> float:
    """Where no resample went against it, `z` gives a p that survives Holm across many metrics."""
    if counted <= 2 / (1 + RESAMPLES):
        counted = min(counted, math.erfc(z / math.sqrt(2)))
    return min(1.0, max(counted, 2.0 ** (1 - groups), _SMALLEST_P))


@cache
def coins() -> NDArray[np.float32]:
    """0 or 1, with a row for each resample and a column for each possible group."""
    return np.random.default_rng(0).integers(2, size=(RESAMPLES, _MOST_GROUPS)).astype(np.float32)


@lru_cache(maxsize=2)
def draws(count: int) -> NDArray[np.float32]:
    """How often each of `count` groups is drawn, with a row for each resample."""
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    places = drawn + np.arange(RESAMPLES)[:, None] * count
    times = np.bincount(places.ravel(), minlength=RESAMPLES * count)
    return times.reshape(RESAMPLES, count).astype(np.float32)
