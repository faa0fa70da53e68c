"""Candidates from Optuna's TPE sampler, which needs no model of the results."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from contlab.agent.search.dimensions import Dimension, Floats

FEWEST_RUNS = 10  # Optuna's own figure. With fewer, TPE samples at random.
_SAMPLES = 3


class _Shared(dict[str, Any]):
    """Optuna copies the distributions with every trial, which takes most of its time."""

    def __deepcopy__(self, _: object) -> Self:
        return self


def sample(dims: Sequence[Dimension], ranked: Floats, rng: np.random.Generator) -> Floats:
    """Rows of positions, given those of the runs so far, the best first."""
    if len(ranked) < FEWEST_RUNS:
        return np.empty((0, len(dims)))
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    def choices(dim: Dimension) -> CategoricalDistribution:
        return CategoricalDistribution(dim.positions.tolist())

    space = _Shared(
        (dim.name, FloatDistribution(0, 1) if dim.ordered else choices(dim)) for dim in dims
    )
    inside = np.clip(ranked, 0, [dim.positions[-1] for dim in dims]).tolist()
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(multivariate=True, seed=int(rng.integers(2**31)))
            study = optuna.create_study(sampler=sampler)
            study.add_trials(
                optuna.create_trial(
                    params=dict(zip(space, row, strict=True)), distributions=space, value=rank
                )
                for rank, row in enumerate(inside)
            )
            asked = [study.ask(space).params for _ in range(_SAMPLES)]
    finally:
        optuna.logging.set_verbosity(verbosity)
    return np.array([[point[name] for name in space] for point in asked])
