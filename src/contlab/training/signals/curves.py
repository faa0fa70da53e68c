"""Measure one curve: its points, spikes, smooth trend and noise.

Changes and noise are shares of the level. A gain is a change for the better, whichever way the
metric points.
"""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from contlab.knowledge.records import Direction
from contlab.registry import Series

Floats = NDArray[np.float64]
_MAX_POINTS = 256  # shows a curve's shape, and keeps the fit quick on a log of any length
_MAX_SHAPES = 6  # rule of thumb: enough for a warm-up, a decay, some drops and a turn
_PRICE_OF_A_SHAPE = 5.0  # rule of thumb, in log-likelihood, as in an information criterion
_USUAL_NOISE = 0.012  # rule of thumb, for a curve too short to show its own noise
_MAD_TO_SIGMA = 1.4826  # for normal noise
_SPIKE_RADIUS = 5  # rule of thumb: an excursion of more points is a change of level
_SPIKE_NOISES = 7  # beyond what normal noise gives, even in a million points
_SMALLEST_SPIKE = 0.2  # rule of thumb: on a smooth curve, a bump below 20% is harmless
_LARGEST = 1e100  # beyond this, squares overflow


class Trend(NamedTuple):
    times: Floats  # from 0 to 1
    observed: Floats
    fitted: Floats
    noise: float
    excursion: float = 0.0  # the height of the one spike that the fit leaves out

    def at(self, time: float) -> float:
        return float(np.interp(time, self.times, self.fitted))


class Curve:
    """`valid` marks the logged points that are real measurements."""

    def __init__(self, name: str, logged: Series, valid: np.ndarray, direction: Direction) -> None:
        self.name, self.logged, self.valid, self.direction = name, logged, valid, direction
        self.steps, self.values = logged.steps[valid], logged.values[valid]

    @property
    def best(self) -> int:
        return int(np.argmin(self.values) if self.direction == "min" else np.argmax(self.values))

    @property
    def ends_broken(self) -> bool:
        return bool(len(self.valid) and not self.valid[-1])

    def at_best(self) -> "Curve":
        point = Series(self.steps[[self.best]], self.values[[self.best]])
        return Curve(self.name, point, np.ones(1, dtype=bool), self.direction)

    @cached_property
    def measures(self) -> dict[str, float | str]:
        found: dict[str, float | str] = {"name": self.name, "direction": self.direction}
        found |= {"points": len(self.values), **self._breaks()}
        if len(self.values):
            worst = np.argmax(self.values) if self.direction == "min" else np.argmin(self.values)
            points = {"first": 0, "best": self.best, "worst": int(worst), "last": -1}
            for point, at in points.items():
                found |= self._point(point, at)
            found["late"] = _median(self.values[-max(len(self.values) // 10, 1) :])
        if len(self.values) >= 3:
            found |= self._movement() | self._spikes()
        return found

    def since(self, step: float) -> dict[str, float]:
        """The point nearest to a step of another curve, and the gain from there to the end."""
        if not len(self.values):
            return {}
        at = int(np.argmin(np.abs(self.steps - step)))
        found = self._point("at_best", at)
        if len(self.values) >= 3:
            found["gain_since_best"] = self._trend.at(self._times[at]) - self._trend.at(1)
        return found

    def shares(self) -> dict[str, float]:
        """Points from 0 to 1, for a metric that may have been logged in percent."""
        if not len(self.values):
            return {}
        points = {"first": 0, "best": self.best, "last": -1}
        return {f"{name}_share": float(self.fractions[at]) for name, at in points.items()}

    @cached_property
    def fractions(self) -> Floats:
        return np.asarray(np.clip(self.values / (100 if self.values.max() > 1.5 else 1), -1, 1))

    def _point(self, name: str, at: int) -> dict[str, float]:
        return {name: float(self.values[at]), f"{name}_step": float(self.steps[at])}

    def _breaks(self) -> dict[str, float]:
        broken = np.flatnonzero(~self.valid)
        at_end = len(self.valid) - 1 - np.flatnonzero(self.valid).max(initial=-1)
        found = {"broken": float(len(broken)), "broken_at_end": float(at_end)}
        if len(broken):
            at = broken[-at_end] if at_end else broken[0]
            step, value = self.logged.steps[at], self.logged.values[at]
            found |= {"broke": float(value), "broke_step": float(step)}
        return found

    @cached_property
    def _times(self) -> Floats:
        span = self.steps[-1] - self.steps[0]
        times: Floats = (self.steps - self.steps[0]) / (span or 1)
        return times

    @cached_property
    def _objective(self) -> Floats:
        """The values on a scale where lower is better and 0.01 is 1% of the level."""
        values = np.clip(self.values, -_LARGEST, _LARGEST)
        if self.direction == "min" and values.min() >= 0 and values.max() > 0:
            # A loss that has all but reached zero wanders by large ratios that mean nothing.
            return np.asarray(np.log(values + 0.002 * (values[0] or values.max())))
        level = max(abs(values[self.best]), _median(np.abs(values))) or 1.0
        return np.asarray(
            np.clip(values / level * (1 if self.direction == "min" else -1), -1e6, 1e6)
        )

    @cached_property
    def _trend(self) -> Trend:
        return _fit_trend(self._times, self._objective)

    def _movement(self) -> dict[str, float]:
        trend = self._trend
        turn = int(np.argmin(trend.fitted))
        lowest, end = float(trend.fitted[turn]), trend.at(1)
        jumps = np.diff(self._objective[self.best :], prepend=self._objective[self.best])
        # The trend overshoots a sharp elbow, which is no rise unless the points rose too.
        setback = float((self._objective - np.minimum.accumulate(self._objective)).max())
        return {
            "noise": trend.noise,
            "excursion": trend.excursion,
            "gain": trend.at(0) - lowest,
            "rise": min(end - lowest, setback),
            "setback": setback,
            "rise_before_last": float(self._objective[-2] - self._objective[self.best]),
            "luck": max(lowest - float(self._objective[self.best]), 0),
            "half_gain": trend.at(0.5) - end,
            "late_gain": trend.at(0.7) - end,
            "best_at": float(self._times[self.best]),
            "turn_at": float(trend.times[turn]),
            "worse_for": _trailing(trend.observed > lowest + trend.noise),
            "better_for": _trailing(np.diff(self._objective) < 0),
            "jump_size": float(jumps.max()),
            **self._point("jump", self.best + int(np.argmax(jumps))),
        }

    def _spikes(self) -> dict[str, float]:
        """Brief excursions for the worse, from the raw points."""
        if len(self.values) < 8:
            return {"spikes": 0}
        level = _local_level(self._objective, _SPIKE_RADIUS)
        excess = self._objective - level
        parts = np.array_split(self._objective, min(max(len(excess) // 50, 1), 20))
        noise = np.repeat([scatter(part) for part in parts], [len(part) for part in parts])
        spiking = excess > np.maximum(_SPIKE_NOISES * noise, _SMALLEST_SPIKE)
        if not spiking.any():
            return {"spikes": 0}
        highest = int(np.argmax(np.where(spiking, self._objective, -np.inf)))
        count = np.count_nonzero(spiking[1:] & ~spiking[:-1])
        return {"spikes": float(count), **self._point("spike", highest)}


def _median(values: Floats) -> float:
    """Of finite values. On a short curve, `np.median` spends its time on other things."""
    ordered = np.sort(values)
    return float((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def _trailing(flags: np.ndarray) -> float:
    """How many of the last flags are true."""
    return float(len(flags) - 1 - np.flatnonzero(~flags).max(initial=-1))


def _fit_trend(times: Floats, values: Floats) -> Trend:
    """A sum of a few shapes that learning curves take, each explaining much of what is left.

    Neighbouring evaluations share their luck, so differences between them understate the noise,
    and a free-form smoother would follow it.
    """
    return _fitted(_block_medians(times).tobytes(), _block_medians(values).tobytes())


@lru_cache(maxsize=64)  # a parent's curves are fitted again for each of its children
def _fitted(packed_times: bytes, packed_values: bytes) -> Trend:
    times, values = np.frombuffer(packed_times), np.frombuffer(packed_values)
    if len(values) < 5:
        return Trend(times, values, values, 2 * _USUAL_NOISE)
    bridged = _without_excursion(values)
    calm = _without_outliers(bridged)
    fitted, shapes = _fit(packed_times, calm)
    return Trend(
        times, values, fitted, _noise(calm - fitted, shapes), float((values - bridged).max())
    )


def _local_level(values: Floats, radius: int) -> Floats:
    """The median of each point's neighbourhood, which narrows towards the ends."""
    level = values.copy()
    for near in range(1, min(radius, (len(values) + 1) // 2)):
        level[near] = _median(values[: 2 * near + 1])
        level[-near - 1] = _median(values[-2 * near - 1 :])
    if len(values) > 2 * radius:
        windows = sliding_window_view(values, 2 * radius + 1)
        for start in range(0, len(windows), 2**16):  # in parts, as sorting copies each window
            part = np.sort(windows[start : start + 2**16], axis=1)[:, radius]
            level[radius + start : radius + start + len(part)] = part
    return level


def scatter(values: Floats) -> float:
    """Point-to-point noise, unmoved by a few outliers or by a steady slope."""
    bends = np.abs(np.diff(values, 2))
    return _median(bends) * _MAD_TO_SIGMA / 6**0.5 if len(bends) else 0.0


def _block_medians(values: Floats) -> Floats:
    """Fewer points for a fit, with spikes damped. The last block ends on the last point."""
    size = -(-len(values) // _MAX_POINTS)
    if size == 1:
        return values
    blocks = values[len(values) % size :].reshape(-1, size)
    return np.asarray(np.concatenate([values[:1], np.median(blocks, axis=1)]))


def _without_excursion(values: Floats) -> Floats:
    """One spike and its recovery, bridged. It would pass for a turn, or for fresh progress."""
    valley = np.maximum(np.minimum.accumulate(values), np.minimum.accumulate(values[::-1])[::-1])
    excess = values - valley
    top = int(np.argmax(excess))
    calm = np.flatnonzero(excess <= min(excess[top] / 10, 0.03 + 4 * scatter(values)))
    start, end = calm[calm <= top].max(), calm[calm >= top].min()
    others = np.delete(excess, np.arange(start, end)).max()
    if excess[top] < max(_SMALLEST_SPIKE, 4 * others) or end - start - 1 > len(values) / 3:
        return values
    bridged = values.copy()
    bridged[start : end + 1] = np.linspace(values[start], values[end], end - start + 1)
    return bridged


def _without_outliers(values: Floats) -> Floats:
    if len(values) < 10:
        return values
    level = _local_level(values, 2)
    return np.where(values - level > 8 * scatter(values) + 0.05, level, values)


@lru_cache(maxsize=8)
def _shapes(packed_times: bytes) -> Floats:
    """One column each: decays, a power law, slow drops, and turns that start part of the way."""
    time = np.frombuffer(packed_times)[:, None]
    starts = np.linspace(0, 0.9, 10)
    shapes: Floats = np.hstack(
        [
            np.exp(-time / np.geomspace(0.004, 1, 14)),
            np.log(time + np.geomspace(0.002, 0.2, 4)),
            np.tanh((time - starts[1:]) / 0.02),
            np.tanh((time - starts[1:]) / 0.15),
            np.maximum(time - starts, 0),
            np.maximum(time - starts, 0) ** 2,
            np.maximum(time - np.array([0.95, 0.98]), 0),
        ]
    )
    shapes -= shapes.mean(axis=0)
    return shapes


def _fit(packed_times: bytes, values: Floats) -> tuple[Floats, int]:
    """Forward selection, which reconsiders the earlier choices after each addition."""
    count, left = len(values), values - values.mean()
    centred, chosen, shapes = left, list[int](), _shapes(packed_times)
    independent = min(count, 8 + count / 6)

    @cache
    def best_addition(others: frozenset[int]) -> tuple[int, Floats]:
        """The shape that, with the others, leaves the least of the values, and what it leaves."""
        basis, sizes = _span(packed_times, others)
        rest = centred - basis @ (centred @ basis)
        overlaps = rest @ shapes
        best = int((overlaps**2 / sizes).argmax())
        added = shapes[:, best] - basis @ (shapes[:, best] @ basis)
        return best, rest - added * (overlaps[best] / sizes[best])

    while len(chosen) < min(_MAX_SHAPES, max(2, count // 3)):
        picks = [*chosen, best_addition(frozenset(chosen))[0]]
        for _ in range(2 * len(picks) if chosen else 1):
            best, remainder = best_addition(frozenset(picks[1:]))
            picks = [*picks[1:], best]
        if remainder @ remainder >= (left @ left) * np.exp(-_PRICE_OF_A_SHAPE / independent):
            break
        chosen, left = picks, remainder
    return values - left, len(chosen)


@lru_cache(maxsize=1024)  # the runs of a search log at the same steps, and have similar shapes
def _span(packed_times: bytes, chosen: frozenset[int]) -> tuple[Floats, Floats]:
    """An orthonormal basis of the chosen shapes, and the squared size of each shape outside it."""
    shapes = _shapes(packed_times)
    basis = np.linalg.qr(shapes[:, sorted(chosen)])[0] if chosen else shapes[:, :0]
    return basis, ((shapes - basis @ (basis.T @ shapes)) ** 2).sum(axis=0) + 1e-10


def _noise(left: Floats, shapes: int) -> float:
    """From the later points, where runs are judged, allowing for what the fit absorbed."""
    count = len(left)
    late = left[-max(20, 2 * count // 3) :]
    free = len(late) * max(1 - (1 + 2 * shapes) / count, 0.2)
    return float(np.sqrt((late @ late + 2 * _USUAL_NOISE**2) / (free + 1)))
