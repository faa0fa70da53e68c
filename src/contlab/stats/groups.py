"""Independent units in a bounded number of groups, so that resampling them takes bounded time."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Positions = NDArray[np.intp]

RESAMPLES = 2000  # 50 in each tail of a 95% interval
_MOST_GROUPS = 300  # a variance from so many is good to 4% of an interval's width


def grouped(units: ArrayLike) -> tuple[Positions, int]:
    """Each entry's group, and how many there are. Units merged at random stay independent."""
    found, group = np.unique(np.asarray(units), return_inverse=True)
    if len(found) <= _MOST_GROUPS:
        return group, len(found)
    return np.random.default_rng(0).permutation(len(found))[group] % _MOST_GROUPS, _MOST_GROUPS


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
