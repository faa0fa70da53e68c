"""A tunable parameter as a list of values, each with a position from 0 to 1."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contlab.knowledge.corpus import Corpus
from contlab.knowledge.records import Knob, PolicyRule
from contlab.training.experiment import Param, Value

Floats = NDArray[np.float64]
RATE, LENGTH, MOMENTUM = "learning_rate", "training_length", "momentum"

_GRID = 201  # values closer than 0.5% of a range differ by less than seeds do
_OPEN_RANGE = 30  # the ratio that stands in for a missing bound
# A range that is declared linear is searched by ratios if it is this wide.
_WIDE, _WIDE_FOR_A_KNOWN_ROLE = 200, 8
_SHARES = ("dropout", "label_smoothing", "subsample", "augmentation")
_PENALTY_DECADES = 4  # between a penalty's max and the smallest value above 0 that is tried


@dataclass(frozen=True, eq=False)
class Dimension:
    name: str
    param: Param
    knob: Knob | None
    """None if the corpus does not know what it is."""

    @cached_property
    def role(self) -> str | None:
        if self.name.lower().endswith(MOMENTUM) and self.param.numeric and self.ordered:
            return MOMENTUM if 0 <= self._bounds[0] <= self._bounds[1] <= 1 else None
        return self.knob.id if self.knob and self.ordered else None

    @cached_property
    def ordered(self) -> bool:
        choices = self.param.choices
        if choices is None:
            return self.param.numeric
        if self.knob and all(self.knob.amount(each) is not None for each in choices):
            return len({isinstance(each, str) for each in choices}) == 1
        return not any(isinstance(each, bool | str) for each in choices)

    @cached_property
    def values(self) -> list[Value]:
        """Those that the search chooses among, in round figures, the smallest first."""
        if (choices := self.param.choices) is not None:
            return sorted(dict.fromkeys(choices), key=self._amount) if self.ordered else choices
        (low, high), ends = self._bounds, self._ends
        if self.param.whole and high - low < _GRID:
            return list(range(int(low), int(high) + 1))
        exact = self._unstretched(np.linspace(ends[0], ends[1], _GRID))
        digits = -np.floor(np.log10(np.maximum(2 * np.gradient(exact), 1e-300))).astype(int)
        rounded = (round(float(x), int(d)) for x, d in zip(exact, digits, strict=True))
        typed = round if self.param.whole else float
        inside = {typed(x) for x in rounded if low < x < high}
        return sorted({*map(self.param.accept, (low, high, self.param.value)), *inside})

    @cached_property
    def positions(self) -> Floats:
        return self.locate(self.values)

    def locate(self, values: Iterable[Value]) -> Floats:
        """The positions of values. That of an unordered choice is its place in the list."""
        if not self.ordered:
            return np.array([self.values.index(each) for each in values], float)
        amounts = self._stretched(np.array([self._amount(each) for each in values]))
        low, high = self._ends
        return np.asarray((amounts - low) / (high - low))

    def position(self, value: Value) -> float:
        return _position(self, value)

    def nearest(self, positions: Floats) -> NDArray[np.intp]:
        """The index in `values` for each position."""
        return self._borders.searchsorted(positions)

    def value_at(self, position: float) -> Value:
        return self.values[int(self.nearest(np.array([position]))[0])]

    def times(self, value: Value, ratio: float) -> float:
        """The position of a multiple of `value`, which may lie outside the bounds."""
        return self.position(self._amount(value) * ratio)

    @cached_property
    def _borders(self) -> Floats:
        return (self.positions[1:] + self.positions[:-1]) / 2

    @cached_property
    def _ends(self) -> Floats:
        return self._stretched(np.array(self._bounds, float))

    @cached_property
    def _bounds(self) -> tuple[float, float]:
        if self.param.choices is not None:
            amounts = [self._amount(each) for each in self.param.choices]
            return min(amounts), max(amounts)
        value, low, high = float(self.param.value), self.param.min, self.param.max
        size = abs(value) or (self.knob and self.knob.start) or 1
        if low is None:
            low = value / _OPEN_RANGE if value >= 0 and (high or 0) > 0 else value - size
            low = math.ceil(low) if self.param.whole else low
        if high is None:
            high = size * _OPEN_RANGE
            high = math.ceil(high) if self.param.whole else high
        return low, high

    @cached_property
    def _offset(self) -> float | None:
        """What is added before the logarithm is taken. None on a linear scale."""
        (low, high), known = self._bounds, self.role not in (None, *_SHARES)
        if low < 0 or isinstance(self.param.value, bool | str):
            return None
        if low > 0:
            wide = _WIDE_FOR_A_KNOWN_ROLE if known or self.param.choices else _WIDE
            return 0 if self.param.scale == "log" or high / low >= wide else None
        if self.param.choices:
            return min(float(each) for each in self.param.choices if each) / 3
        if self.role in (RATE, "weight_decay"):
            return 1 if self.param.whole else high / 10**_PENALTY_DECADES
        return None

    def _stretched(self, amounts: Floats) -> Floats:
        if self.role == MOMENTUM:  # 0.9 and 0.99 are as far apart as 0 and 0.9
            return -np.log(1.01 - amounts)
        return amounts if self._offset is None else np.log(amounts + self._offset)

    def _unstretched(self, stretched: Floats) -> Floats:
        if self.role == MOMENTUM:
            return 1.01 - np.exp(-stretched)
        return stretched if self._offset is None else np.exp(stretched) - self._offset

    def _amount(self, value: Value) -> float:
        return float(self.knob.amount(value) or 0 if self.knob else value)


def dimension(name: str, param: Param, knob: Knob | None) -> Dimension:
    """The same one for each step of a search, so that its values are listed once."""
    return _dimension(name, param.model_dump_json(), knob)


@lru_cache(maxsize=256)
def _dimension(name: str, param: str, knob: Knob | None) -> Dimension:
    return Dimension(name, Param.model_validate_json(param), knob)


@lru_cache(maxsize=4096, typed=True)
def _position(dim: Dimension, value: Value) -> float:
    return float(dim.locate([value])[0])


def positions_of(dims: Sequence[Dimension], points: Sequence[Mapping[str, Value]]) -> Floats:
    """A row for each point."""
    return np.array([dim.locate(each[dim.name] for each in points) for dim in dims]).T


def dimensions_of(declared: Mapping[str, Param], corpus: Corpus) -> list[Dimension]:
    """Every parameter that a follow-up may change, and that has more than one value."""
    fixed = {role for rule in corpus.of(PolicyRule) for role in rule.roles}
    roles = {name: corpus.role_of(param.role or name) for name, param in declared.items()}
    dims = [
        dimension(name, declared[name], corpus.get(Knob, role) if role else None)
        for name, role in roles.items()
        if role not in fixed and declared[name].bounded
    ]
    return [dim for dim in dims if _has_room(dim)]


def _has_room(dim: Dimension) -> bool:
    if dim.param.choices is not None:
        return len(set(dim.param.choices)) > 1
    return dim._bounds[0] < dim._bounds[1]


def accepted(dims: Sequence[Dimension], given: Mapping[str, Any]) -> dict[str, Value] | None:
    """A run's values of these parameters, or None if one is missing or not allowed."""
    try:
        return {dim.name: _accepted(dim, given[dim.name]) for dim in dims}
    except (KeyError, TypeError, ValueError):
        return None


@lru_cache(maxsize=4096, typed=True)
def _accepted(dim: Dimension, value: Value) -> Value:
    return dim.param.accept(value)
