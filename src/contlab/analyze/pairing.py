"""Two runs' readings of one metric, on the items that both have."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contlab import stats
from contlab.analyze.metrics import Mean, Readings
from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.tally import Tally
from contlab.stats.intervals import Floats


def shared_items(old: Outcomes, new: Outcomes) -> tuple[Rows, Rows]:
    """Their positions in each run's dataset, in the newer one's order."""
    _, olds, news = np.intersect1d(old.items["hash"], new.items["hash"], return_indices=True)
    order = np.argsort(news)
    return olds[order], news[order]


@dataclass(frozen=True)
class Side:
    """One model's readings. A key is a place in `positions`, and the samples of each weigh 1."""

    metric: Mean
    tally: Tally
    positions: Rows
    readings: Readings

    @classmethod
    def of(cls, metric: Mean, tally: Tally, positions: Rows) -> "Side":
        places = np.full(len(tally.outcomes.items), -1)
        places[positions] = np.arange(len(positions))
        read = metric.read(tally).measured
        read = replace(read, keys=places[tally.outcomes.results["item"][read.rows]])
        return cls(metric, tally, positions, read.only(read.keys >= 0)).weighed()

    @property
    def outcomes(self) -> Outcomes:
        return self.tally.outcomes

    @property
    def model(self) -> str:
        return self.tally.model

    @property
    def keys(self) -> Rows:
        return np.asarray(self.readings.keys[self.readings.by_key[0]])

    @property
    def items(self) -> Rows:
        """For each key, its position in the run's dataset."""
        return self.positions[self.keys]

    @cached_property
    def values(self) -> Floats:
        return self.readings.means(self.metric.scores(self.readings))

    @cached_property
    def worst(self) -> Rows:
        """For each key, the row that did worst."""
        order = np.argsort(self.metric.scores(self.readings) * self.metric.sign, kind="stable")
        first = np.unique(self.readings.keys[order], return_index=True)[1]
        return self.readings.rows[order[first]]

    @property
    def samples(self) -> Rows:
        """For each place in `positions`, how many cells were read."""
        cells = np.unique(self.readings.rows, return_index=True)[1]
        return np.bincount(self.readings.keys[cells], minlength=len(self.positions))

    def weighed(self) -> "Side":
        return self.reading(replace(self.readings, weights=1 / self.samples[self.readings.keys]))

    def reading(self, readings: Readings) -> "Side":
        return replace(self, readings=readings)


@dataclass(frozen=True)
class Pairing:
    """Of one metric, for a model of the baseline and a model of the newer run."""

    before: Side
    after: Side

    @property
    def metric(self) -> Mean:
        return self.after.metric

    @cached_property
    def shared(self) -> "Pairing":
        old, new = self.before.readings, self.after.readings
        return Pairing(
            self.before.reading(old.shared_with(new)), self.after.reading(new.shared_with(old))
        )

    def __len__(self) -> int:
        return len(self.shared.after.keys)

    @cached_property
    def without_copies(self) -> "Pairing":
        """Of the shared items, with copies averaged. They stay apart if either run has them so."""
        before, after = self.shared.before, self.shared.after
        old, new = (side.outcomes.copies.originals[side.items] for side in (before, after))
        _, first, group, sizes = np.unique(new.astype(np.int64) << 32 | old, True, True, True)
        # The coarser clustering, since one run's file may lack the column.
        clusterings = (side.outcomes.copies.units[side.items[first]] for side in (before, after))
        units = min(clusterings, key=lambda units: len(np.unique(units)))

        def merged(side: Side) -> Side:
            read = side.readings
            keys = group[read.by_key[1]]
            read = replace(read, keys=keys, units=units[keys], weights=read.weights / sizes[keys])
            return replace(side, positions=side.items[first], readings=read)

        return Pairing(merged(before), merged(after))

    def difference(self) -> stats.Difference:
        """After minus before."""
        sides = self.without_copies
        return self.metric.difference(sides.after.readings, sides.before.readings)

    def at_worst(self) -> "Pairing":
        """Had every cell that the newer run has no value for got the worst one."""
        old, new = self.before.readings, self.after.readings
        lacking = self.after.tally.samples - self.after.samples[self.before.keys]
        filled = old.only(np.repeat(old.by_key[0], lacking))
        if not len(filled):
            return self
        values = self.metric.failed(filled.values, old.values, new.values)
        filled = replace(filled, rows=-1 - np.arange(len(filled)), values=values)
        return Pairing(self.before, self.after.reading(new.plus(filled)).weighed())
