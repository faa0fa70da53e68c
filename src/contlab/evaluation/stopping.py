"""Ask only until the answer is known. Results are judged in item order, never as they land."""

import asyncio
import hashlib
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from contlab import progress
from contlab.evaluation.copies import find_copies
from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item, Result
from contlab.evaluation.stored import Evaluation, cell_parts
from contlab.stats.betting import Elimination


class Rule(Protocol):
    def observe(self, key: str, result: Result) -> None: ...

    async def admit(self, key: str) -> bool: ...

    def owes(self) -> bool:
        """Whether cells that were not admitted are to be asked, now that the others have been."""
        return False

    def is_owed(self, key: str) -> bool:
        return False


R = TypeVar("R", bound=Rule)


def shuffled_places(items: Iterable[Item], plan: Plan) -> list[int]:
    """Each item's place in a seeded random order that keeps clusters and copies together."""
    names = (f"item {i.id}" if i.cluster is None else f"cluster {i.cluster}" for i in items)
    lots = np.array(
        [hashlib.sha256(f"order {plan.seed} {n}".encode()).digest()[:12] for n in names]
    )
    return list(np.lexsort((lots, lots[find_copies(items, plan).units])).argsort().tolist())


class StoppingRule(Rule):
    """Sums results into units, and gives the test each unit once every standing model has it.

    Only the first copy of an item is evidence. The others are asked, and add nothing to the sums.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        plan = evaluation.plan
        assert plan.margin is not None
        self._names = [variant.name for variant in plan.variants]
        self._unit_of, self._counts = units_of(evaluation)
        self.sizes = np.bincount(self._unit_of) * plan.samples
        self.largest = int(np.bincount(self._unit_of, self._counts).max()) * plan.samples
        self.test = Elimination(len(self._names), len(self.sizes), self.largest, plan.margin)
        shape = (len(self._names), len(self.sizes))
        self.totals, self.scored, self.errors = (np.zeros(shape) for _ in range(3))
        self._truncated, self.landed = np.zeros(shape), np.zeros(shape, int)
        self._moved = asyncio.Event()

    def observe(self, key: str, result: Result) -> None:
        item, model, _ = cell_parts(key)
        at = model, self._unit_of[item]
        self.landed[at] += 1
        self.errors[at] += self._counts[item] and result.status == "error"
        if self._counts[item] and result.score is not None:
            self.scored[at] += 1
            self.totals[at] += result.score if result.passed is None else result.passed
            self._truncated[at] += result.kind == "truncated"
        while self.test.reason is None and self._is_whole(self.test.seen):
            self._judge(self.test.seen)

    async def admit(self, key: str) -> bool:
        """Wait until this cell is due. False if it never will be."""
        item, model, _ = cell_parts(key)
        while self._unit_of[item] >= self.test.due[model]:
            if self.test.reason or model in self.test.beaten:
                return False
            await self._moved.wait()
        return True

    def cells_due(self, model: int) -> int:
        return int(self.sizes[: self.test.due[model]].sum())

    def _is_whole(self, unit: int) -> bool:
        return all(self.landed[model, unit] == self.sizes[unit] for model in self.test.standing)

    def _judge(self, unit: int) -> None:
        lows, errors = self.totals[:, unit], self.errors[:, unit]
        size = (self.scored[:, unit] + errors).max()
        self.test.add(lows, lows + errors, lows + errors + self._truncated[:, unit], size)
        self._moved.set()
        self._moved.clear()


class LiveStoppingRule(StoppingRule):
    def _judge(self, unit: int) -> None:
        super()._judge(unit)
        for model, (rival, seen) in self.test.beaten.items():
            if seen == self.test.seen and not self.test.reason:
                progress.note(f"Dropped {self._names[model]}: {self._names[rival]} has beaten it.")


def units_of(evaluation: Evaluation) -> tuple[list[int], NDArray[np.bool_]]:
    """For each item, its unit's place in the order of asking, and whether it is a first copy."""
    units, unit, last = [], -1, None
    for member in evaluation.labels():
        unit += member.cluster is None or member.cluster != last
        last = member.cluster
        units.append(unit)
    counts = np.ones(len(units), bool)
    counts[find_copies(evaluation.items, evaluation.plan).repeats] = False
    return units, counts


def replayed(kind: Callable[[Evaluation], R], evaluation: Evaluation) -> R:
    rule = kind(evaluation)
    for key, result in evaluation.results.items():
        rule.observe(key, result)
    return rule
