"""Ask one model only until it is plain whether it has dropped below a stored run."""

import asyncio
from collections import defaultdict
from statistics import fmean

import numpy as np

from contlab.errors import InputError
from contlab.evaluation.records import Result
from contlab.evaluation.stopping import units_of
from contlab.evaluation.stored import Evaluation, cell_parts
from contlab.registry import Table
from contlab.stats.drop import DropTest


def check_baseline(baseline: Evaluation) -> None:
    if baseline.plan.selected_on_failure or is_partial(baseline):
        rest = "" if baseline.plan.selected_on_failure else " `contlab resume` asks the rest."
        raise InputError(
            f"The items of run {baseline.run.run_id} were chosen by earlier results, so it cannot "
            f"be a baseline. Name a run of the whole dataset.{rest}"
        )


def scores_of(baseline: Evaluation, model: str) -> dict[str, float]:
    """By the item's hash, with its samples and copies averaged."""
    check_baseline(baseline)
    scores = defaultdict(list)
    for result in baseline.results.values():
        if result.variant == model and (score := _score(result)) is not None:
            scores[result.item_hash].append(score)
    return {item: fmean(own) for item, own in scores.items()}


def kept_scores(evaluation: Evaluation) -> Table[float]:
    """The baseline's, by the item's key, so that the run can go on when the baseline has gone."""
    return Table(evaluation.store, evaluation.run.run_id, "baseline", float)


def is_partial(evaluation: Evaluation) -> bool:
    """Whether its baseline chose which items have results, so that its rates are not the set's."""
    plan = evaluation.plan
    is_gated = plan.baseline is not None and plan.margin is not None
    return is_gated and len(evaluation.results) < evaluation.cells


class BaselineRule:
    """Sums results into units, and gives the test each one in its turn, as `StoppingRule` does."""

    def __init__(self, evaluation: Evaluation) -> None:
        plan = evaluation.plan
        assert plan.margin is not None
        self._unit_of, self._counts = units_of(evaluation)
        before = np.full(len(self._unit_of), np.nan)
        for key, score in kept_scores(evaluation).items():
            before[int(key)] = score
        self._counts &= ~np.isnan(before)
        totals, self.sizes = (
            np.bincount(self._unit_of, np.where(self._counts, each, 0)).astype(float) * plan.samples
            for each in (before, 1)
        )
        lots = np.random.default_rng(abs(plan.seed)).random(len(totals))
        self.test = DropTest(totals, self.sizes, lots, plan.margin)
        self._awaited = np.bincount(self._unit_of) * plan.samples
        self._totals, self._unknown = np.zeros((2, len(totals)))
        self._moved = asyncio.Event()

    def observe(self, key: str, result: Result) -> None:
        item, test = cell_parts(key)[0], self.test
        unit, score = self._unit_of[item], _score(result)
        self._awaited[unit] -= 1
        if self._counts[item]:
            self._totals[unit] += score or 0
            self._unknown[unit] += score is None
        while test.reason is None and not self._awaited[at := test.seen]:
            test.add(self._totals[at], self._totals[at] + self._unknown[at])
            self._moved.set()
            self._moved.clear()

    async def admit(self, key: str) -> bool:
        """Wait until this cell is due. False if it is put off, or the answer is known."""
        unit = self._unit_of[cell_parts(key)[0]]
        while unit >= self.test.due and not self.test.reason:
            await self._moved.wait()
        return bool(self.test.asked[unit]) and not self.test.reason

    def owes(self) -> bool:
        """Where the items ran out undecided, those that were put off are asked after all."""
        return self.test.reason == "items" and bool(self._awaited.any())

    def is_owed(self, key: str) -> bool:
        return bool(self._awaited[self._unit_of[cell_parts(key)[0]]] > 0)


def _score(result: Result) -> float | None:
    return result.score if result.passed is None else float(result.passed)
