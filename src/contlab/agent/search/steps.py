"""The next parameters to try, given the runs so far, and why."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contlab.agent.search.beliefs import WAYS, Belief, beliefs, paces, remedies
from contlab.agent.search.dimensions import (
    LENGTH,
    RATE,
    Dimension,
    accepted,
    dimension,
    dimensions_of,
)
from contlab.agent.search.history import ScoredRun
from contlab.agent.search.informative import MOST, most_informative
from contlab.agent.search.pruning import Pruner
from contlab.agent.search.sampling import FEW_RUNS, Point, Sampler, key
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Finding, figure
from contlab.knowledge.records import Intervention, Knob
from contlab.training.experiment import Param, Value

_MAX_STRETCH = 4  # a run is at most this many times as long as the longest so far
_SHARE_OF_TIMEOUT = 0.7  # allows for a slower machine
_MOST_IMPORTED = 200  # used while the lineage has few runs of its own
_VISIBLE = 0.05  # a smaller move, as a share of the range, is not credited to a finding


@dataclass(frozen=True)
class Step:
    changes: dict[str, Value]
    finding: str | None
    """None for exploration."""
    intervention: str | None
    rationale: str
    predicted: float | None = None


@dataclass
class Search:
    """What to try after `base`. It holds no state: the same runs give the same steps."""

    declared: Mapping[str, Param]
    base: ScoredRun
    """The run that a step's changes apply to."""
    lineage: Sequence[ScoredRun]
    """Oldest first."""
    corpus: Corpus
    imported: Sequence[ScoredRun] = ()
    """Runs from elsewhere, which guide the search but cannot win it."""
    pending: Sequence[Point] = ()
    """The parameters of runs that have no result yet."""
    avoided: Sequence[Point] = ()
    """Other points that are not to be tried."""
    success_rates: Mapping[str, float] = field(default_factory=dict)
    """By intervention id."""

    @cached_property
    def dims(self) -> list[Dimension]:
        """Whatever its name, a parameter that every curve ends at is the length of training."""
        dims = dimensions_of(self.declared, self.corpus)
        curves = [r for r in self.lineage if r.value is not None and len(r.curve.steps) > 3]
        for at, dim in enumerate(dims if curves and all(d.role != LENGTH for d in dims) else ()):
            ends = ((run.params.get(dim.name), run.curve.steps[-1]) for run in curves)
            if dim.knob is None and all(value in (end, end + 1) for value, end in ends):
                dims[at] = dimension(dim.name, dim.param, self.corpus.get(Knob, LENGTH))
                break
        return dims

    def next_step(self, runs_left: int = 1) -> Step | None:
        """Within bounds, and never a repeat. None only if `why_done` has a reason.

        With `runs_left` above 1, a run may go past its best step for a later one to cut.
        """
        if not self.dims or self._is_perfect():
            return None
        if runs_left <= 1 and (cut := self._cut()):
            return cut
        seed = zlib.crc32(repr([dict(run.params) for run in self._runs[-20:]]).encode())
        rng = np.random.default_rng([seed, len(self.pending)])
        known = self._runs, self._imported, self._accepted(self.pending)
        ceilings = self._ceilings(runs_left)
        left_out = [run for run in self.lineage if run not in self._chosen]
        sampler = Sampler(self.dims, self._beliefs, *known, runs_left, rng, ceilings, left_out)
        point = sampler.choose(self._tried)
        return None if point is None else self._explained(point)

    def why_done(self) -> str:
        if not self.dims:
            return "No parameter has bounds or choices, so there is nothing to tune."
        if self._is_perfect():
            return (
                f"Nothing is left to gain: the metric has reached {figure(self.base.value or 0)}."
            )
        return "Nothing is left to gain: every combination of the parameters has been tried."

    def remedies(self) -> list[Step]:
        """For a review: a step for each piece of advice, and at most one for each parameter."""
        advised = list(remedies(self.dims, self.base, self.corpus))
        advised.sort(key=lambda each: -self.success_rates.get(each[1].id, 0.5))
        steps: dict[str, Step] = {}
        if cut := self._cut():
            steps |= dict.fromkeys(cut.changes, cut)
        for finding, advice, dim in advised:
            value = self._remedy(dim, WAYS.get(advice.direction or "", 0), finding)
            if dim.name not in steps and value is not None and self._is_new({dim.name: value}):
                steps[dim.name] = self._step({dim.name: value}, finding, advice, dim)
        return list({id(step): step for step in steps.values()}.values())

    def pruner(self, params: Point) -> Pruner | None:
        """For a trial with these parameters."""
        return Pruner.of(self.dims, params, self._runs)

    def _fit(self, run: ScoredRun) -> ScoredRun | None:
        """A run from before the experiment was edited may have had other parameters."""
        fit = accepted(self.dims, run.params)
        if fit is None:
            return None
        return run if fit.items() <= run.params.items() else replace(run, params=fit)

    @cached_property
    def _chosen(self) -> dict[ScoredRun, ScoredRun]:
        return most_informative(self.lineage, self._fit)

    @cached_property
    def _runs(self) -> list[ScoredRun]:
        return [run.diagnosed for run in self._chosen.values()] or [self.base]

    @cached_property
    def _imported(self) -> list[ScoredRun]:
        most = _MOST_IMPORTED if len(self._runs) <= FEW_RUNS else MOST
        return [run.diagnosed for run in most_informative(self.imported, self._fit, most).values()]

    def _accepted(self, points: Sequence[Point]) -> list[Point]:
        return [fit for point in points if (fit := accepted(self.dims, point))]

    @cached_property
    def _tried(self) -> set[tuple[Value | None, ...]]:
        ran = (run.params for run in (self.base, *self.lineage, *self._runs))
        return {key(self.dims, point) for point in (*ran, *self.pending, *self.avoided)}

    @cached_property
    def _beliefs(self) -> list[Belief]:
        ranked = sorted(self._runs[1:], key=lambda run: run.objective)
        return beliefs(self.dims, [self._runs[0], *ranked], self.corpus, self.success_rates)

    @cached_property
    def _length(self) -> Dimension | None:
        return next((dim for dim in self.dims if dim.role == LENGTH), None)

    def _is_new(self, changes: Point) -> bool:
        return key(self.dims, {**self.base.params, **changes}) not in self._tried

    def _is_perfect(self) -> bool:
        signals, value = self.base.assessment.signals, self.base.value
        if not self.base.eligible:
            return False
        if self.base.sign < 0:
            return value in (1, 100) and signals.get("primary.best_share") == 1
        return value == 0 and signals.get("primary.metric") in ("error_rate", "regression_error")

    def _ceilings(self, runs_left: int) -> dict[str, float]:
        """A run's length is limited by its cost, and the last run's by overfitting too."""
        length, base = self._length, self.base
        if length is None:
            return {}
        longest = max(self._runs, key=lambda run: length.position(run.params[length.name]))
        ceiling = length.times(longest.params[length.name], _MAX_STRETCH)
        seconds, timeout = base.signal("run.seconds"), base.signal("run.timeout")
        if seconds and timeout and base.value is not None:
            stretch = max(_SHARE_OF_TIMEOUT * timeout / seconds, 1)
            ceiling = min(ceiling, length.times(base.params[length.name], stretch))
        if runs_left <= 1 and any(run.shows("overfit") for run in self._leaders()):
            ceiling = min(ceiling, length.position(base.params[length.name]))
        return {length.name: ceiling}

    def _leaders(self) -> list[ScoredRun]:
        """The runs whose curves pass through the best values."""
        allowed = (r for r in self._runs if r.attainable is not None and not r.broken_limits)
        return sorted(allowed, key=lambda run: run.sign * (run.attainable or 0))[:2]

    def _cut(self) -> Step | None:
        """Stopping at the best step is the one sure gain, so the last run is spent on it."""
        length, base, run = self._length, self.base, next(iter(self._leaders()), None)
        cuts = [each for each in self.corpus.of(Intervention) if each.direction == "to_best_step"]
        if not (length and cuts and run and run.assessment.primary) or run.attainable is None:
            return None
        whole = base if run.pruned else run  # it shows how steps count towards the length
        ends = (run.sign * (each.value or 0) for each in self._runs if each.eligible)
        now = min(ends, default=math.inf)
        if whole.value is None or now - run.sign * run.attainable <= run.tie * abs(now):
            return None
        best, last = run.signal("primary.best_step"), whole.signal("primary.last_step")
        from_zero = last + 1 == whole.params[length.name]
        share = max((best + from_zero) / (last + from_zero), 1e-3) if last > 0 else 1
        value = length.value_at(length.times(whole.params[length.name], share))
        point = {dim.name: run.params[dim.name] for dim in self.dims} | {length.name: value}
        finding = next((f for f in base.assessment.findings if cuts[0].id in f.interventions), None)
        if not self._is_new(point) or (finding is None and len(self._runs) == 1):
            return None
        rationale = f"{cuts[0].title}: {self._moves(self._changes(point))}. {cuts[0].effect}"
        if run.run_id != base.run_id:
            rationale += f" This repeats run {run.run_id}, whose curve reaches the best value."
        code, predicted = finding.code if finding else None, run.assessment.primary.best_value
        return Step(self._changes(point), code, cuts[0].id, rationale, predicted)

    def _remedy(self, dim: Dimension, way: int, finding: Finding) -> Value | None:
        """Where the best value is believed to be, and at least one usual step that way."""
        was, belief = self.base.params[dim.name], self._beliefs[self.dims.index(dim)]
        here, centre = dim.position(was), belief.centre
        if dim.role == RATE:
            row = [each.position(self.base.params[each.name]) for each in self.dims]
            centre -= float(paces(self.dims, np.array([row]))[0])
        usual = dim.times(was, dim.knob.factor**way) if dim.knob else here
        turns = {e.direction for f, e, d in self._advice() if d is dim and f.code == finding.code}
        if not way or (set(WAYS) <= turns and way * (centre - here) < 0):
            return None
        wanted = way * max(way * centre, way * usual)
        ceiling = self._ceilings(runs_left=2).get(dim.name, math.inf)
        beyond = dim.positions[(way * (dim.positions - here) > 1e-9) & (dim.positions <= ceiling)]
        return dim.value_at(beyond[np.abs(beyond - wanted).argmin()]) if len(beyond) else None

    def _advice(self) -> Iterator[tuple[Finding, Intervention, Dimension]]:
        return remedies(self.dims, self.base, self.corpus)

    def _changes(self, point: Point) -> dict[str, Value]:
        return {name: value for name, value in point.items() if self.base.params[name] != value}

    def _explained(self, point: Point) -> Step:
        changes = self._changes(point)
        for finding, advice, dim in self._advice():
            moved = dim.position(point[dim.name]) - dim.position(self.base.params[dim.name])
            if WAYS.get(advice.direction or "", 0) * moved > _VISIBLE:
                return self._step(changes, finding, advice, dim)
        count = len(self.lineage) + len(self.imported)
        basis = f"the {count} runs so far" if count > 1 else "the declared ranges"
        why = f"Exploration: {self._moves(changes)}. From {basis}, this looks the most promising."
        return Step(changes, None, None, why)

    def _step(
        self, changes: dict[str, Value], finding: Finding, advice: Intervention, dim: Dimension
    ) -> Step:
        others = {name: value for name, value in changes.items() if name != dim.name}
        why = f"{advice.title}: {self._moves({dim.name: changes[dim.name]})}. {advice.effect}"
        also = f" It also explores {self._moves(others)}." if others else ""
        return Step(changes, finding.code, advice.id, why + also)

    def _moves(self, changes: Point) -> str:
        return ", ".join(
            f"{name} from {_shown(self.base.params[name])} to {_shown(value)}"
            for name, value in changes.items()
        )


def _shown(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else figure(value)
