"""Whether failures gather in one group of items beyond chance."""

from math import ceil, floor, lgamma
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]

_FEWEST_UNITS = 3  # on each side; fewer could show nothing, and would only add to the correction
_ROUNDING = 1e-9


class Excess(NamedTuple):
    group: int
    p: float
    """One-sided, and not yet corrected for the other groups."""


def excesses(units: Numbers, groups: Numbers, failed: NDArray[np.bool_]) -> list[Excess]:
    """Fisher's exact test of each group that is large enough, against all other results.

    The results of one unit, such as an item's samples or translations, are not independent. So a
    unit counts at most once on each side, by the share of its results there that failed.
    """
    if not len(units):
        return []
    unit, width = np.unique(units, return_inverse=True)[1], int(groups.max()) + 1
    pairs, pair = np.unique(unit * width + groups, return_inverse=True)
    of_unit, of_group = np.divmod(pairs, width)
    size, bad = np.bincount(pair), np.bincount(pair, failed)
    unit_size, unit_bad = np.bincount(unit), np.bincount(unit, failed)
    rest_size, rest_bad = unit_size[of_unit] - size, unit_bad[of_unit] - bad
    unit_share, rest_share = unit_bad / unit_size, rest_bad / np.maximum(rest_size, 1)
    inside, inside_bad = np.bincount(of_group), np.bincount(of_group, bad / size)
    outside = len(unit_size) - np.bincount(of_group[rest_size == 0], minlength=width)
    outside_bad = unit_share.sum() + np.bincount(of_group, rest_share - unit_share[of_unit])
    return [
        Excess(
            int(at),
            fisher_greater(
                floor(inside_bad[at] + _ROUNDING),
                int(inside[at]),
                ceil(outside_bad[at] - _ROUNDING),
                int(outside[at]),
            ),
        )
        for at in np.flatnonzero(np.minimum(inside, outside) >= _FEWEST_UNITS)
    ]


def fisher_greater(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The chance of at least `hits` in the first group, if the groups were alike."""
    total = hits + other_hits
    first = _log_choose(size, hits) + _log_choose(other_size, other_hits)
    more = np.arange(hits, min(size, total), dtype=float)
    ratios = (size - more) * (total - more) / ((more + 1) * (other_size - total + more + 1))
    terms = first + np.concatenate([[0], np.log(ratios).cumsum()])
    return min(1.0, float(np.exp(terms - _log_choose(size + other_size, total)).sum()))


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
