"""Predict a figure at untried points, starting from what is believed about each parameter.

It is a Gaussian process. Its prior mean is a bowl around the believed best values, so that it
can predict after one run, and it averages over how much each parameter matters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contlab.agent.search.beliefs import Belief
from contlab.agent.search.dimensions import LENGTH, Dimension, Floats

# Rules of thumb, so run benchmarks/follow_ups after changing one.
_TYPICAL_EFFECT = 0.08  # of one parameter that is one spread off, in log loss
_SCALE_DOUBT, _WEIGHT_DOUBT = 1.2, 0.8  # standard deviations of their logarithms
_INTERACTION = 0.7  # the variance of what parameters do together, beside that of each alone
_WIGGLE = 0.5  # and of what no bowl explains
_FAR, _FAR_IF_UNKNOWN = 1.5, 3  # the best value is often further off than a normal law allows
_DOUBT_IF_MORE_IS_SAFE = 0.3
_FOREIGN = 0.1  # the share by which runs from elsewhere may follow another function
_COSTLY = ("capacity", LENGTH, "tree_size", "image_size", "sequence_length", "candidates")


class Term(NamedTuple):
    """One parameter's part in the figure, at a weight of 1."""

    importance: float
    mean: Callable[[Floats], Floats]
    covariance: Callable[[Floats, Floats], Floats]
    distance: Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Observations:
    positions: Floats
    values: Floats
    noise: Floats
    foreign: Floats
    """1 for a run that the lineage did not make, whose level and shape may be off."""


class Chains(NamedTuple):
    """Of the Metropolis sampler over the parameters' weights."""

    number: int
    most_moves: int


def bowl(dim: Dimension, belief: Belief) -> Term:
    """For the judged metric, which is best somewhere along each parameter."""
    usual = belief.usual
    if not dim.ordered:
        return _choice(belief.costs * 1.5, 1.5)

    far = _FAR if dim.role else _FAR_IF_UNKNOWN
    doubt = _DOUBT_IF_MORE_IS_SAFE if usual.more_is_safe else 1

    def shape(positions: Floats) -> tuple[Floats, Floats]:
        """The height and the slope. Far from the best value, things get worse more slowly."""
        off = (positions - belief.centre) / usual.spread
        side, soft = np.where(off < 0, usual.too_low, usual.too_high), np.sqrt(1 + (off / 2) ** 2)
        return 8 * side * (soft - 1), 2 * side * off / soft

    def distance(a: Floats, b: Floats) -> Floats:
        return doubt * ((a - b) / usual.spread) ** 2

    def covariance(a: Floats, b: Floats) -> Floats:
        (height_a, slope_a), (height_b, slope_b) = shape(a), shape(b)
        moved = far * (belief.spread / usual.spread) ** 2 * slope_a * slope_b
        wiggle = _WIGGLE * np.exp(-distance(a, b) / 2)
        return doubt * (moved + wiggle) + 0.05 * height_a * height_b

    return Term(usual.importance, lambda positions: shape(positions)[0], covariance, distance)


def slope(dim: Dimension) -> Term:
    """For a cost such as time or size, which mostly rises or falls along each parameter."""
    if not dim.ordered:
        return _choice(np.zeros(len(dim.values)), 1)
    costly = dim.role in _COSTLY

    def covariance(a: Floats, b: Floats) -> Floats:
        return (10 if costly else 60) * (a - 0.5) * (b - 0.5) + np.exp(-4 * (a - b) ** 2)

    importance = 3 if costly else 0.3 if dim.role else 1.5
    return Term(importance, lambda at: 8 * costly * at, covariance, lambda a, b: 2 * (a - b) ** 2)


def _choice(costs: Floats, size: float) -> Term:
    return Term(
        1.0,
        lambda positions: costs[positions.astype(int)],
        lambda a, b: size**2 * (a == b),
        lambda a, b: 3.0 * (a != b),
    )


class Model:
    def __init__(
        self, terms: Sequence[Term], seen: Observations, chains: Chains, rng: np.random.Generator
    ) -> None:
        self.terms, self.seen = terms, seen
        self._importance = _TYPICAL_EFFECT * np.array([term.importance for term in terms])
        self._foreign = 1 + _FOREIGN * np.outer(seen.foreign, seen.foreign)
        self._level = float(seen.values.mean())
        self._parts = self._between(seen.positions)
        means = self._mean_parts(seen.positions)
        self._centre = means.mean(axis=1, keepdims=True)
        self._means = means - self._centre
        draws = self._sample(chains, rng)
        self._weights = self._weights_of(draws)
        self._inverse = np.linalg.inv(self._gram(draws, self._weights))
        self._pull = self._inverse @ self._residuals(self._weights)[..., None]

    def predict(self, positions: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation, with a row for each draw of the weights."""
        weights = self._weights
        cross = _kernel(weights, *self._between(positions))
        own = np.array([term.covariance(at, at) for term, at in self._columns(positions)])
        prior = _kernel(weights, own, np.zeros_like(own))
        mean = weights @ (self._mean_parts(positions) - self._centre) + (cross @ self._pull)[..., 0]
        explained = np.einsum("dps,dps->dp", cross @ self._inverse, cross)
        return self._level + mean, np.sqrt(np.maximum(prior - explained, 1e-12))

    def fitted(self) -> Floats:
        """The mean at each point that was seen, over all draws."""
        pulled = (_kernel(self._weights, *self._parts) @ self._pull)[..., 0]
        return np.asarray(self._level + (self._weights @ self._means + pulled).mean(axis=0))

    def _columns(self, positions: Floats) -> list[tuple[Term, Floats]]:
        return list(zip(self.terms, positions.T, strict=True))

    def _between(self, positions: Floats) -> tuple[Floats, Floats]:
        pairs = [
            (term, column[:, None], seen[None, :])
            for (term, column), seen in zip(
                self._columns(positions), self.seen.positions.T, strict=True
            )
        ]
        return (
            np.array([term.covariance(a, b) for term, a, b in pairs]),
            np.array([term.distance(a, b) for term, a, b in pairs]),
        )

    def _mean_parts(self, positions: Floats) -> Floats:
        return np.array([term.mean(column) for term, column in self._columns(positions)])

    def _weights_of(self, draws: Floats) -> Floats:
        factors = np.exp(_SCALE_DOUBT * draws[:, :1] + _WEIGHT_DOUBT * draws[:, 2:])
        return np.asarray(self._importance * factors)

    def _gram(self, draws: Floats, weights: Floats) -> Floats:
        gram, each = _kernel(weights, *self._parts) * self._foreign, np.arange(len(self._foreign))
        jitter = 1e-3 * (weights**2).sum(axis=1, keepdims=True)
        gram[:, each, each] += self.seen.noise**2 * np.exp(draws[:, 1:2]) + jitter
        return np.asarray(gram)

    def _residuals(self, weights: Floats) -> Floats:
        return np.asarray(self.seen.values - self._level - weights @ self._means)

    def _likelihood(self, draws: Floats) -> Floats:
        """With the residuals as a last row, one factorisation gives the determinant and the fit."""
        weights, size = self._weights_of(draws), len(self._foreign) + 1
        bordered = np.empty((len(draws), size, size))
        bordered[:, :-1, :-1], bordered[:, -1, -1] = self._gram(draws, weights), 1e300
        bordered[:, -1, :-1] = bordered[:, :-1, -1] = self._residuals(weights)
        factor = np.linalg.cholesky(bordered)
        fit = (factor[:, -1, :-1] ** 2).sum(axis=1)
        volume = 2 * np.log(factor.diagonal(0, 1, 2)[:, :-1]).sum(axis=1)
        # Without the constant's own share, which would favour small weights whatever was seen.
        return np.asarray(-0.5 * (fit + volume - np.log((weights**2).sum(axis=1))))

    def _sample(self, chains: Chains, rng: np.random.Generator) -> Floats:
        """Standard normal numbers behind the scale, the noise and each weight, given the runs."""
        draws = rng.normal(size=(4 * chains.number, len(self.terms) + 2))
        scores, runs = self._likelihood(draws), len(self.seen.values)
        kept = np.argsort(-scores - rng.gumbel(size=len(scores)))[: chains.number]
        draws, scores = draws[kept], scores[kept]
        for _ in range(min(chains.most_moves, 2 * runs, 600 // runs)):
            moved = 0.92 * draws + np.sqrt(1 - 0.92**2) * rng.normal(size=draws.shape)
            scored = self._likelihood(moved)
            taken = scored - scores > -rng.exponential(size=chains.number)
            draws[taken], scores[taken] = moved[taken], scored[taken]
        return draws


def _kernel(weights: Floats, covariances: Floats, distances: Floats) -> Floats:
    """For each row of weights, from the covariances and distances along each parameter."""
    squares, flat = weights**2, (len(covariances), -1)
    total = squares.sum(axis=1, keepdims=True)
    found = np.exp(-0.25 * np.sqrt(squares / total) @ distances.reshape(flat))
    found *= _INTERACTION * total
    found += 100 * total  # the constant stands for the level, which nothing is believed about
    found += squares @ covariances.reshape(flat)
    return np.asarray(found.reshape(len(weights), *covariances.shape[1:]))


def chance_to_finish(
    dims: Sequence[Dimension], positions: Floats, finished: Floats, failed: Floats
) -> Floats:
    """Each failure is put down to a parameter that lay beyond all runs that finished."""
    chance = np.ones(len(positions))
    for failure in failed:
        weights, risks = [0.05], [np.exp(-10 * np.minimum((positions - failure) ** 2, 0.3).sum(1))]
        for at, dim in enumerate(dims):
            here, column, safe = failure[at], positions[:, at], finished[:, at]
            if not dim.ordered and here not in safe:
                weights.append(0.1 * 4 ** min((failed[:, at] == here).sum(), 10))
                risks.append(1.0 * (column == here))
            for way in (1, -1) if dim.ordered else ():
                edge = (way * safe).max(initial=min(way, 0))
                if (gap := way * here - edge) > 0:
                    likely = (4 if dim.role == "learning_rate" else 1) if way > 0 else 0.3
                    others = np.clip((way * failed[:, at] - edge) / gap, 0, 1).sum()
                    weights.append(likely * (gap + 0.1) * 4 ** min(others - 1, 10))
                    risks.append(np.clip((way * column - edge) / gap, 0, 1))
        chance *= 1 - 0.98 * np.average(risks, axis=0, weights=weights)
    return chance
