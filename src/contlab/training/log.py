"""A log in memory, as a reader builds it: points in the order in which they were written."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contlab.errors import InputError
from contlab.training.stored import EPOCHS, Reading, Split

Floats = NDArray[np.float64]
MAX_SERIES = 5_000  # rule of thumb: a table with more is data, not a log
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training", "learn"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("eval", "evaluation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(?![a-z])", re.IGNORECASE)
_STEP_NAMES = (
    "time/total_timesteps",
    *("step", "global_step", "steps", "_step", "train/global_step", "trainer/global_step"),
    *("iter", "iteration", "iterations", "iters", "iter_num", "train_step", "train/step"),
    *("current_steps", "num_updates", "update", "timestep", "timesteps", "round"),
    *("total_timesteps", "misc/total_timesteps", "timesteps_total", "num_timesteps", "env_steps"),
    *("training_iteration", "batch", "batch_idx"),
)

_EPOCH_NAMES = ("epoch", "epochs", "train/epoch", "trainer/epoch", "current_epoch", "ep")
_EPISODE_NAMES = ("episode",)
_AXIS_NAMES = frozenset(_STEP_NAMES + _EPOCH_NAMES + _EPISODE_NAMES)
_CLOCK_NAMES = ("_runtime", "_timestamp", "timestamp", "wall_time", "walltime")
_SIDE_NAMES = ("split", "phase", "mode", "stage", "set", "subset")
_SERIES_NAMES = ("metric", "tag", "key", "name", "metric_name")
_NESTING = 4  # rule of thumb: what lies deeper in a row is configuration, not a metric
_SIDE_MARK = "\0"


class NotALogError(InputError):
    """The file is not in the format that was tried. In a folder, the search goes on."""


class Points(NamedTuple):
    steps: Floats
    values: Floats
    written: Floats
    """When each point was written, by row or by clock: it orders points across series."""

    def where(self, keep: NDArray[np.bool_]) -> "Points":
        return self if keep.all() else Points(*(column[keep] for column in self))

    def spread(self, width: float) -> "Points":
        """With the points that share a step placed evenly over `width` from there."""
        starts, sizes = repeats_in(self.steps)
        inside = (np.arange(len(self.steps)) - starts.repeat(sizes)) / sizes.repeat(sizes)
        return self._replace(steps=self.steps + inside * width)


def repeats_in(steps: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run of equal steps starts, and how long it is."""
    starts = np.flatnonzero(np.append(True, np.diff(steps) != 0))
    return starts, np.diff(np.append(starts, len(steps)))


class LogFiles(NamedTuple):
    """The files of one run. `anchor` names the run, and stays the same as its log grows."""

    anchor: Path
    files: list[Path]
    key: str = ""
    """Which run, where one file holds several."""
    name: str = ""
    """What its tracker calls it."""
    started: float | None = None
    """In seconds since 1970, where the age of its files cannot tell."""

    @property
    def folder(self) -> Path:
        return self.anchor if self.anchor.is_dir() else self.anchor.parent


@dataclass
class Log:
    points: dict[str, Points] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    params: dict[str, Any] = field(default_factory=dict)
    unended: str | None = None
    """The series whose newest number ends the file, and so may lack digits."""

    def add_sides(self, sides: Mapping[Split, Mapping[str, Points]]) -> None:
        """Of two series with one name, the held-out one keeps it; the other is `train:NAME`."""
        for side in ("validation", "test", "train"):
            # With no validation side, the test side is what the run was watched on.
            split: Split = "validation" if side == "test" and "validation" not in sides else side
            for name, points in sides.get(side, {}).items():
                unique = f"{side}:{name}" if name in self.points else name
                self.points[unique], self.reading.splits[unique] = points, split

    @property
    def size(self) -> int:
        return sum(len(points.values) for name, points in self.points.items() if name != EPOCHS)

    def note_cut_short(self, file: Path) -> None:
        self.reading.note("half_written", f"{file.name} ends half-written; that part is left out.")

    def note_unread(self, file: Path, lines: list[int]) -> None:
        if lines:
            more = f" and {len(lines) - 1:,} more" if len(lines) > 1 else ""
            self.reading.note(
                "unreadable", f"{file.name}, line {lines[0]}{more}: unreadable values, left out."
            )


def split_in(name: str) -> Split | None:
    """The side that a file's or folder's name gives, as in `val_log.csv`."""
    words = SPLIT_WORD.findall(name)
    return SPLITS[words[-1].lower()] if words else None


def check_series_count(count: int) -> None:
    if count >= MAX_SERIES:
        raise InputError(f"The log has more series than the limit of {MAX_SERIES:,}.")


@lru_cache(maxsize=8192)
def plain_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip("# ").lower())


def is_axis(name: str) -> bool:
    return plain_name(name) in _AXIS_NAMES


def is_epoch(name: str) -> bool:
    return plain_name(name) in _EPOCH_NAMES


def to_number(value: Any) -> float | None:
    """Text counts too, since strict JSON has to spell NaN that way."""
    if type(value) not in (int, float, str):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None


class Layout:
    """Which columns of a row say its side (`phase`), or name its one value (`metric`, `value`)."""

    def __init__(self, names: Iterable[str]) -> None:
        known = {plain_name(name): name for name in names}
        self.sides = [known[name] for name in _SIDE_NAMES if name in known]
        self.value = known.get("value")
        self.series = next((known[n] for n in _SERIES_NAMES if self.value and n in known), None)
        self.plain = not (self.sides or self.series)

    def widen(self, row: Mapping[str, Any]) -> tuple[Mapping[str, Any], Split | None]:
        words = (str(row[column]).strip().lower() for column in self.sides)
        split = next((SPLITS[word] for word in words if word in SPLITS), None)
        if self.series and self.value:
            axes = {name: value for name, value in row.items() if is_axis(name)}
            return {**axes, str(row[self.series]).strip(): row[self.value]}, split
        return row, split


class Sheet:
    """Rows of named numbers, which most logs are, kept as sparse columns."""

    def __init__(self) -> None:
        self.rows = 0
        self._columns: dict[str, tuple[array[int], array[float]]] = defaultdict(self._new_column)

    def _new_column(self) -> "tuple[array[int], array[float]]":
        check_series_count(len(self._columns))
        return array("q"), array("d")

    def add(self, row: Mapping[str, Any], split: Split | None = None) -> None:
        """Keep a row's numbers. Nested ones are named by their path, as in `val/loss`."""
        if split:
            row = {k if is_axis(k) else f"{split}{_SIDE_MARK}{k}": v for k, v in row.items()}
        self._add(row, "", _NESTING)
        self.rows += 1

    def _add(self, row: Mapping[str, Any], prefix: str, depth: int) -> None:
        for name, value in row.items():
            if type(value) is not float:
                # W&B marks its images, tables and histograms with `_type`.
                if type(value) is dict and depth and "_type" not in value:
                    self._add(value, f"{prefix}{name}/", depth - 1)
                if (value := to_number(value)) is None:
                    continue
            rows, values = self._columns[prefix + name]
            rows.append(self.rows)
            values.append(value)

    def extend(self, name: str, rows: Iterable[int], values: Iterable[float]) -> None:
        """Add to one column. The caller keeps `rows` up to date."""
        self._columns[name][0].extend(rows)
        self._columns[name][1].extend(values)

    @property
    def names(self) -> list[str]:
        return [name for name, (rows, _) in self._columns.items() if rows]

    def column(self, name: str) -> tuple[NDArray[np.int64], Floats]:
        """The rows that have it, and its values."""
        rows, values = self._columns[name]
        return np.array(rows), np.array(values)

    def log(self, axis: tuple[str, Floats] | None = None, counted_by: str | None = None) -> Log:
        """Steps come from `axis`, else the step column, the epoch column or the row number.

        `counted_by` names the step column, where its name would not tell.
        """
        step_name, steps, epochs = (*axis, None) if axis else self._axis(counted_by)
        log, sides = Log(), defaultdict[Split, dict[str, Points]](dict)
        log.reading.step_name = step_name
        for column in self.names:
            side, _, name = column.rpartition(_SIDE_MARK)
            if not (is_axis(name) or plain_name(name) in _CLOCK_NAMES or name == counted_by):
                rows, values = map(np.asarray, self._columns[column])
                owner = sides[SPLITS[side]] if side in SPLITS else log.points
                owner[name] = Points(steps[rows], values, rows.astype(float))
        log.add_sides(sides)
        if epochs is not None and log.points:
            written = np.arange(self.rows, dtype=float)
            last_of_step = np.append(np.diff(steps) != 0, True)
            log.points[EPOCHS] = Points(steps, epochs, written).where(last_of_step)
        return log

    def _axis(self, counted_by: str | None) -> tuple[str, Floats, Floats | None]:
        step_name, steps = self._first((plain_name(counted_by),) if counted_by else _STEP_NAMES)
        epoch_name, epochs = ("", None) if is_epoch(counted_by or "") else self._first(_EPOCH_NAMES)
        episode_name, episodes = self._first(_EPISODE_NAMES)
        # Beside `episode`, a column `steps` is often the length of each.
        if episodes is not None and epochs is None and not _counts_on(steps):
            return episode_name, episodes, None
        if epochs is None:
            if steps is None:
                return "row", np.arange(self.rows, dtype=float), None
            return step_name, steps, None
        if steps is None or np.ptp(steps) == 0 < np.ptp(epochs) or (steps < 0).all():
            return epoch_name, epochs, None
        if _counts_within_epochs(steps, epochs):
            return epoch_name, _epochs_done(steps, epochs), None
        return step_name, steps, epochs

    def _first(self, wanted: tuple[str, ...]) -> tuple[str, Floats | None]:
        """The first of these columns that exists; a row without it takes the value above."""
        names = {plain_name(name): name for name in reversed(self.names)}
        for name in (names[key] for key in wanted if key in names):
            rows, values = map(np.asarray, self._columns[name])
            known = np.isfinite(values)
            if known.any():
                above = np.searchsorted(rows[known], np.arange(self.rows), side="right") - 1
                return name, values[known][np.maximum(above, 0)]
        return "", None


def _counts_on(steps: Floats | None) -> bool:
    return steps is not None and bool(np.ptp(steps) > 0 and (np.diff(steps) < 0).mean() < 0.1)


def _counts_within_epochs(steps: Floats, epochs: Floats) -> bool:
    """Whether the step column starts again with each epoch, or marks an epoch's end with -1."""
    turns = np.diff(epochs) > 0
    starts_again = (np.diff(steps)[turns] < 0).sum() > turns.sum() / 2
    marks_ends = ((steps == -1) & (epochs >= 0)).any()
    return bool((epochs == np.floor(epochs)).all() and (starts_again or marks_ends))


def _epochs_done(steps: Floats, epochs: Floats) -> Floats:
    """Epochs as fractions, so that the end of the first is 1."""
    inside = np.unique(steps[steps >= 0])
    stride = np.diff(inside).min() if len(inside) > 1 else max(inside[0], 1)
    length = inside[-1] + (stride if (steps < 0).any() or inside[0] == 0 else 0)
    before = epochs - int(epochs.min() >= 1)
    return np.asarray((before + np.where(steps < 0, 1, steps / length)).round(6))
