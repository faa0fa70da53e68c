"""Precision, recall and F1 of a classifier: for each class, and as their plain (macro) mean.

A class counts if it was due or given, and 0 of 0 is 0, as in scikit-learn.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from contlab.stats.groups import RESAMPLES, Positions, coins, grouped, resampled_p
from contlab.stats.intervals import Floats, Interval, Z, mean_interval, student_t, wilson

Score = Literal["precision", "recall", "f1"]
SCORES: tuple[Score, ...] = ("precision", "recall", "f1")
NO_CLASS = -1
Counts = NDArray[Any]
"""Ends in two axes: the hits, the due and the given; and the classes."""


@dataclass(frozen=True)
class Labelled:
    """An entry for each answer. Classes are numbered from 0, and `given` may be `NO_CLASS`."""

    due: Positions
    given: Positions
    units: Positions
    weights: Floats | None = None

    def of_class(self, number: int, score: Score) -> tuple[int, float, Interval] | None:
        """The answers that the score rests on, its value and its interval. None for 0 of 0."""
        due, given = self.due == number, self.given == number
        among = {"precision": given, "recall": due, "f1": due | given}[score]
        if not len(hits := (due & given)[among].astype(float)):
            return None
        share, (low, high) = float(hits.mean()), mean_interval(hits, self.units[among])
        if score == "f1":  # F1 rises with the share of hits among both, which is a plain rate
            share, low, high = (2 * each / (1 + each) for each in (share, low, high))
        return len(hits), share, (low, high)

    def counts(self, group: Positions, groups: int, classes: int) -> Counts:
        weights = np.ones(len(group)) if self.weights is None else self.weights
        parts = [
            np.bincount(group[kept] * classes + of[kept], weights[kept], groups * classes)
            for of, kept in (
                (self.due, self.due == self.given),
                (self.due, self.due != NO_CLASS),
                (self.given, self.given != NO_CLASS),
            )
        ]
        return np.stack([part.reshape(groups, classes) for part in parts], axis=1).astype(float)

    @property
    def classes(self) -> int:
        return int(max(self.due.max(), self.given.max())) + 1


def _macro(counts: Counts, score: Score) -> Floats:
    hits, due, given = np.moveaxis(counts, -2, 0)
    out_of = {"precision": given, "recall": due, "f1": (due + given) / 2}[score]
    scores = np.divide(hits, out_of, np.zeros_like(hits), where=out_of > 1e-4)
    return np.asarray(scores.sum(axis=-1) / np.maximum((due + given > 1e-4).sum(axis=-1), 1))


def _jackknife(left_out: Floats) -> float:
    """A figure's variance, from its value with each group left out."""
    return float(np.square(left_out - left_out.mean()).sum()) * (len(left_out) - 1) / len(left_out)


def _worth(total: Counts, groups: int) -> float:
    """How many answers a macro mean is worth, where its rarest classes set the noise."""
    sizes = (total[1] + total[2]) / 2
    sizes = np.maximum(sizes[sizes > 1e-4], 1)
    return float(len(sizes) ** 2 / (1 / sizes).sum()) if groups > 1 else 1.0


def macro(labelled: Labelled, score: Score) -> tuple[float, Interval]:
    """Wilson's interval, on as many answers as would give the jackknife's variance.

    Rare classes bias the figure, so the interval also spans the jackknife's correction of it.
    """
    group, groups = grouped(labelled.units)
    counts = labelled.counts(group, groups, labelled.classes)
    total = counts.sum(axis=0)
    value, n = float(_macro(total, score)), _worth(total, groups)
    left_out = _macro(total - counts, score)
    corrected = min(max(value + (groups - 1) * (value - float(left_out.mean())), 0), 1)
    if (variance := _jackknife(left_out)) > 1e-12:
        n = min(n, max(value * (1 - value) / variance * (Z / student_t(groups - 1)) ** 2, 1))
    else:  # nothing shows how alike the answers of one unit are, so take them as copies
        n = max(n * len(np.unique(labelled.units)) / len(group), 1)
    low, high = sorted((value, corrected))
    return value, (wilson(low * n, n)[0], wilson(high * n, n)[1])


def macro_difference(
    a: Labelled, b: Labelled, score: Score
) -> tuple[tuple[float, float], Interval, float]:
    """Both values, the jackknife's interval for a - b, and the p of swapping sides by unit."""
    group, groups = grouped(np.concatenate([a.units, b.units]))
    classes = max(a.classes, b.classes)
    ours = a.counts(group[: len(a.due)], groups, classes)
    theirs = b.counts(group[len(a.due) :], groups, classes)
    totals = ours.sum(axis=0), theirs.sum(axis=0)
    first, second = (float(_macro(total, score)) for total in totals)
    variance = _jackknife(_macro(totals[0] - ours, score) - _macro(totals[1] - theirs, score))
    # Two more disagreements, so that sides alike by luck do not claim certainty.
    variance += 2 / _worth(totals[0], groups) ** 2
    gap, half = first - second, student_t(max(groups - 1, 1)) * math.sqrt(variance)
    interval = max(gap - half, -1.0), min(gap + half, 1.0)
    return (first, second), interval, _swapping(theirs - ours, totals, score, abs(gap))


def _swapping(changes: Counts, totals: tuple[Counts, Counts], score: Score, gap: float) -> float:
    changes = changes[np.abs(changes).max(axis=(1, 2)) > 1e-9]
    if not (count := len(changes)):
        return 1.0
    exact = 2**count <= RESAMPLES
    swaps = (np.arange(2**count)[:, None] >> np.arange(count)) & 1 if exact else coins()[:, :count]
    moved = (swaps @ changes.reshape(count, -1)).reshape(-1, *changes.shape[1:])
    gaps = _macro(totals[0] + moved, score) - _macro(totals[1] - moved, score)
    as_wide = int((np.abs(gaps) >= gap - 1e-9).sum())
    if exact:
        return as_wide / len(gaps)
    return resampled_p((as_wide + 1) / (len(gaps) + 1), gap / (float(gaps.std()) + 1e-12), count)
