"""Choose the untried point that promises the most."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from contlab.agent.search import tpe
from contlab.agent.search.beliefs import Belief, paces
from contlab.agent.search.dimensions import LENGTH, RATE, Dimension, Floats, positions_of
from contlab.agent.search.history import ScoredRun
from contlab.agent.search.model import Chains, Model, Observations, bowl, chance_to_finish, slope
from contlab.agent.search.pruning import outlook
from contlab.training.experiment import Limit, Value

Point = Mapping[str, Value]

# Rules of thumb, so run benchmarks/follow_ups after changing one.
_MOST_LISTED = 800  # points, up to which each one is a candidate
_MAX_MODELLED = 40
_MIN_NOISE = 0.005
_POWER = 0.7  # of a loss, as it is modelled
_DEVIATIONS = np.linspace(-8, 8, 1601)
_BELOW = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in _DEVIATIONS])
_EXPLORATION = 0.8  # scales the predicted deviation: a small budget leaves little room to explore
_UNTRIED, _DUE = 2, 100  # bonuses for an untried choice; the second when few runs are left
_UNLIKELY = 0.5  # a choice that is believed to cost more than this can wait


class Effort(NamedTuple):
    chains: Chains
    candidates: int
    """Of each kind."""
    reaches: tuple[float, ...]
    """How far to look around the best runs, and then in each round around the best candidates."""


FEW_RUNS = 21  # the start and 20 follow-ups. Later, the data make up for a coarser fit.
_THOROUGH = Effort(Chains(24, 30), 200, (0.25, 0.15, 0.06))
_QUICK = Effort(Chains(6, 8), 64, (0.15, 0.08, 0.03))


def key(dims: Sequence[Dimension], point: Point) -> tuple[Value | None, ...]:
    return tuple([point.get(dim.name) for dim in dims])


@dataclass
class Sampler:
    dims: Sequence[Dimension]
    beliefs: Sequence[Belief]
    runs: Sequence[ScoredRun]
    imported: Sequence[ScoredRun]
    pending: Sequence[Point]
    """Points that are running."""
    runs_left: int
    rng: np.random.Generator
    ceilings: Mapping[str, float] = field(default_factory=dict)
    """The highest position that a parameter may take this time."""
    left_out: Sequence[ScoredRun] = ()
    """The lineage's other runs. They only show which choices have been tried."""

    def choose(self, tried: set[tuple[Value | None, ...]]) -> dict[str, Value] | None:
        """None if every point has been tried."""
        size = math.prod(len(dim.values) for dim in self.dims)
        if size <= _MOST_LISTED + len(tried):
            found = np.array(list(product(*(dim.positions for dim in self.dims))))
            if not self._has_few:
                keys = product(*(dim.values for dim in self.dims))
                found = found[[each not in tried for each in keys]]
            if not len(found):
                return None
            scores = self._acquisition(found)
        else:
            tried = tried | {key(self.dims, run.params) for run in self.imported}
            found = self._snapped(self._first_candidates())
            scores = self._acquisition(found)
            for reach in self._effort.reaches[1:]:
                more = self._snapped(self._around(found[np.argsort(-scores)[:8]], reach))
                found = np.vstack([found, more])
                scores = np.hstack([scores, self._acquisition(more)])
        points = (
            {dim.name: dim.value_at(at) for dim, at in zip(self.dims, row, strict=True)}
            for row in found[np.argsort(-scores)]
        )
        return next((point for point in points if key(self.dims, point) not in tried), None)

    @cached_property
    def _has_few(self) -> bool:
        return len(self.runs) <= FEW_RUNS

    @cached_property
    def _effort(self) -> Effort:
        return _THOROUGH if self._has_few else _QUICK

    def _locate(self, points: Sequence[Point]) -> Floats:
        return positions_of(self.dims, points)

    def _snapped(self, positions: Floats) -> Floats:
        columns = [
            dim.positions[dim.nearest(np.minimum(column, self.ceilings.get(dim.name, math.inf)))]
            for dim, column in zip(self.dims, positions.T, strict=True)
        ]
        return np.array(columns).T

    def _paced(self, positions: Floats, way: int = 1) -> Floats:
        is_rate = np.array([dim.role == RATE for dim in self.dims])
        return np.asarray(positions + way * paces(self.dims, positions)[:, None] * is_rate)

    def _first_candidates(self) -> Floats:
        believed = [
            self.rng.normal(belief.centre, belief.spread, self._effort.candidates)
            if dim.ordered
            else self.rng.integers(len(dim.values), size=self._effort.candidates)
            for dim, belief in zip(self.dims, self.beliefs, strict=True)
        ]
        found = [self._paced(np.array(believed, float).T, -1)]
        if ranked := sorted(self._results, key=self._results.__getitem__):
            best = self._locate([run.params for run in ranked[:4]])
            found.append(self._around(best, self._effort.reaches[0]))
            if self._has_few:  # TPE takes longer than all the rest
                positions = self._locate([run.params for run in ranked])
                found.append(tpe.sample(self.dims, positions, self.rng))
        return np.vstack(found)

    def _around(self, centres: Floats, reach: float) -> Floats:
        """Points that differ from one of `centres` in a few parameters."""
        found = self._paced(centres[self.rng.integers(len(centres), size=self._effort.candidates)])
        for dim, column in zip(self.dims, found.T, strict=True):
            moved = self.rng.random(len(found)) < (0.5 if dim.ordered else 0.25)
            if dim.ordered:
                stride = max(reach, 0.5 / len(dim.values))
                column[moved] += self.rng.normal(0, stride, moved.sum())
            else:
                column[moved] = self.rng.integers(len(dim.values), size=moved.sum())
        return self._paced(found, -1)

    @cached_property
    def _results(self) -> dict[ScoredRun, float]:
        """What each run's parameters can give, as a loss. Failed runs have none."""
        can_stop = any(dim.role == LENGTH for dim in self.dims)
        known = [*self.runs, *self.imported]
        values = {run: run.attainable if can_stop else run.value for run in known}
        finished = [run for run in self.runs if run.value is not None and len(run.curve.steps) > 1]
        finished = sorted(finished, key=lambda run: run.objective)[:1]  # only the best is looked at
        for run in (run for run in known if run.pruned):
            passed, heading = values[run], outlook(run, finished)
            if passed is None or heading is None or run.sign * heading < run.sign * passed:
                values[run] = heading
        kept = {run: value for run, value in values.items() if value is not None}
        if not kept:
            return {}
        losses = _as_losses(np.array([*kept.values()]), next(iter(kept)).sign)
        return dict(zip(kept, losses.tolist(), strict=True))

    @cached_property
    def _modelled(self) -> list[ScoredRun]:
        """The best runs, the newest, and some of every rank."""
        ranked = sorted(self._results, key=lambda run: (not run.eligible, self._results[run]))
        ours, part = [run for run in ranked if run not in self._foreign], _MAX_MODELLED // 4
        newest = [run for run in self.runs[-part:] if run in self._results]
        spread = ranked[:: max(len(ranked) // part, 1)]
        chosen = [*ours[:part], *newest, *ranked[:part], *spread, *ranked]
        return [*dict.fromkeys(chosen)][:_MAX_MODELLED]

    @cached_property
    def _foreign(self) -> set[ScoredRun]:
        return set(self.imported)

    def _observed(self, runs: Sequence[ScoredRun], values: Floats, noise: Floats) -> Observations:
        foreign = np.array([run in self._foreign for run in runs], float)
        positions = self._paced(self._locate([run.params for run in runs]))
        return Observations(positions, values, noise, foreign)

    @cached_property
    def _model(self) -> Model:
        runs = self._modelled
        values = np.array([self._results[run] for run in runs])
        noise = np.array([max(run.tie, _MIN_NOISE) for run in runs])
        noise += (values - values.min()) * [0.3 if run.pruned else 0.08 for run in runs]
        seen = self._observed(runs, values, noise)
        if self.pending:  # each is taken for middling, so that the next run looks elsewhere
            count = len(waiting := self.pending[-_MAX_MODELLED // 4 :])
            seen = Observations(
                np.vstack([seen.positions, self._paced(self._locate(waiting))]),
                np.hstack([values, np.full(count, np.quantile(values, 0.25))]),
                np.hstack([noise, np.full(count, np.median(noise))]),
                np.hstack([seen.foreign, np.zeros(count)]),
            )
        return Model([*map(bowl, self.dims, self.beliefs)], seen, self._effort.chains, self.rng)

    @cached_property
    def _target(self) -> float:
        """The value to beat. A lucky run does not set it, nor one that broke a constraint."""
        runs = enumerate(self._modelled)
        ours = [at for at, run in runs if run.eligible and run not in self._foreign]
        return float(self._model.fitted()[ours].min()) if ours else max(self._results.values())

    def _acquisition(self, positions: Floats) -> Floats:
        """The expected improvement, times the chance of finishing within the constraints."""
        paced = self._paced(positions)
        if self._results:
            mean, deviation = self._model.predict(paced)
            deviation *= _EXPLORATION if self.runs_left > 1 else _EXPLORATION / 2
            lead = (self._target - mean) / deviation
            gains = deviation * (lead * _below(lead) + np.exp(-(lead**2) / 2) / math.tau**0.5)
            promise = np.maximum(gains, 0).mean(axis=0) + 1e-12
        else:
            terms = zip(map(bowl, self.dims, self.beliefs), paced.T, strict=True)
            promise = np.exp(-0.5 * sum(term.importance * term.mean(at) for term, at in terms))
        for model, limit, in_logs in self._limits:
            mean, deviation = model.predict(paced)
            promise *= _chance_within(limit, mean, deviation, in_logs) ** 2 + 1e-9
        for dim, column in zip(self.dims, positions.T, strict=True):
            promise *= np.where(column > self.ceilings.get(dim.name, math.inf), 1e-6, 1)
        for at, untried, bonus in self._untried_choices:
            promise *= np.where(np.isin(positions[:, at], untried), bonus, 1)
        return np.asarray(promise * chance_to_finish(self.dims, paced, *self._endings))

    @cached_property
    def _untried_choices(self) -> list[tuple[int, Floats, float]]:
        """One choice may be far ahead of others that are alike, so each gets a turn in time."""
        known = [*(run.params for run in (*self.runs, *self.imported)), *self.pending]
        found: list[tuple[int, Floats, float]] = []
        for at, (dim, belief) in enumerate(zip(self.dims, self.beliefs, strict=True)):
            if dim.param.choices and dim.role is None and self.runs_left > 1:
                wanted = ~np.isin(dim.positions, dim.locate(each[dim.name] for each in known))
                if wanted.any():
                    earlier = {run.params.get(dim.name) for run in self.left_out}
                    wanted &= [value not in earlier for value in dim.values]
                if not dim.ordered and len(known) < tpe.FEWEST_RUNS:
                    wanted &= belief.costs <= belief.costs.min() + _UNLIKELY
                is_due = not dim.ordered and wanted.sum() >= self.runs_left - 1
                found.append((at, dim.positions[wanted], _DUE if is_due else _UNTRIED))
        return found

    @cached_property
    def _endings(self) -> tuple[Floats, Floats]:
        """The positions of the runs that gave a value, and of the latest that did not."""
        known = [*self.imported, *self.runs]
        gave = [run.params for run in known if run in self._results]
        failed = [run.params for run in known if run not in self._results]
        failed += [] if gave else self.pending
        return self._paced(self._locate(gave)), self._paced(self._locate(failed[-_MAX_MODELLED:]))

    @cached_property
    def _limits(self) -> list[tuple[Model, Limit, bool]]:
        found = []
        for name, limit in self.runs[-1].constraints.items():
            runs = [r for r in self._modelled if not r.pruned and r.reported(name) is not None]
            if runs:
                figures = np.array([run.reported(name) for run in runs], float)
                ends = [end for end in (limit.min, limit.max) if end is not None]
                in_logs = bool(min(*figures, *ends) > 0)
                values = np.log(figures) if in_logs else np.clip(figures, -1e100, 1e100)
                seen = self._observed(runs, values, np.full(len(runs), 0.02))
                model = Model([*map(slope, self.dims)], seen, self._effort.chains, self.rng)
                found.append((model, limit, in_logs))
        return found


def _as_losses(values: Floats, sign: int) -> Floats:
    """Lower is better, differences are about ratios, and one awful run cannot hide the rest."""
    whole = 1 if values.max() <= 1 else 100
    if sign < 0 and values.min() >= 0 and values.max() <= whole:
        losses = np.log(1.03 - values / whole)
    elif sign > 0 and values.min() > 0:
        losses = np.log(values)
    else:
        losses = sign * values / (float(np.median(np.abs(values))) or 1)
    gaps = losses - losses.min()
    if sign > 0:  # a logarithm would bend a bowl into a funnel
        gaps = np.expm1(_POWER * np.minimum(gaps, 50)) / _POWER
    usual = min(max(4 * float(np.median(gaps)), 0.05), 4)
    return np.asarray(usual * np.log1p(gaps / usual))


def _below(deviations: Floats) -> Floats:
    """The standard normal distribution function."""
    return np.asarray(np.interp(deviations, _DEVIATIONS, _BELOW))


def _chance_within(limit: Limit, mean: Floats, deviation: Floats, in_logs: bool) -> Floats:
    def under(end: float | None, otherwise: float) -> Floats:
        if end is None:
            return np.full(mean.shape, otherwise)
        return _below(((math.log(end) if in_logs else end) - mean) / deviation)

    return np.asarray((under(limit.max, 1) - under(limit.min, 0)).mean(axis=0))
