"""The search, for a caller that has only parameters and results."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from contlab.agent.search.history import ScoredRun
from contlab.agent.search.steps import Search, Step
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Series
from contlab.training.experiment import Direction, Param, Value
from contlab.training.signals.assessment import assess_observed
from contlab.training.signals.observed import Observed


class Result(NamedTuple):
    params: Mapping[str, Value]
    value: float | None
    """None after a crash or NaN."""


def next_params(
    declared: Mapping[str, Param],
    results: Sequence[Result],
    direction: Direction,
    runs_left: int = 1,
) -> Step | None:
    """Changes to the declared values, which must be among `results`. None if nothing is left."""
    runs = [_scored(each, direction) for each in results]
    values = {name: param.value for name, param in declared.items()}
    base = min(runs[::-1], key=lambda run: sum(run.params.get(n) != v for n, v in values.items()))
    base = ScoredRun(values, base.assessment)
    return Search(declared, base, runs, load_corpus()).next_step(runs_left)


def _scored(result: Result, direction: Direction) -> ScoredRun:
    series = {"value": Series(np.ones(1), np.array([result.value], float))}
    observed = Observed(series, metric="value", direction=direction)
    return ScoredRun(result.params, assess_observed(observed))
