"""The numbers of printed lines, a table for each kind of line, in bounded memory."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from contlab.training.log import MAX_SERIES, Floats
from contlab.training.readers.printed.kinds import HELD_OUT, Field, Kind, has_metric, has_values

MAX_ROWS = 200_000
"""Of one kind of line. Past it, rows are thinned."""
LINE, ORDINAL, FIELDS = 0, 1, 2
"""A table's columns: the line's number, its number among its kind, and then the kind's fields.

Each column lies together in memory, since all the work is by column.
"""

_COUNTERS = ("epoch", "step", "batch")
_METRIC_WEIGHT = 16  # a line that names a metric counts as so many that name none


class Rows:
    def __init__(self) -> None:
        self._parts: dict[Kind, list[Floats]] = {}
        self._seen: dict[Kind, int] = {}
        self._room: dict[Kind, int] = {}
        self.thinned: set[Kind] = set()
        self.is_rough = False
        """Thinning may have dropped the best value of a curve."""
        self.overflowed = self.lacks_long_lines = self._is_full = False

    def add(self, kind: Kind, lines: NDArray[np.intp], numbers: Floats) -> None:
        """`numbers` has a row for each of `lines`, which follow all that this kind has."""
        if kind not in self._parts and not self._make_room():
            return
        seen = self._seen.get(kind, 0)
        ordinals = np.arange(seen, seen + len(lines))
        self._parts.setdefault(kind, []).append(np.vstack([lines, ordinals, numbers.T]).T)
        self._seen[kind] = seen + len(lines)
        self._room[kind] = self._room.get(kind, MAX_ROWS) - len(lines)

    def copy(self) -> "Rows":
        made = copy(self)
        made._parts = {kind: [table] for kind, table in self.tables().items()}
        made._seen, made._room = dict(self._seen), dict(self._room)
        made.thinned = set(self.thinned)
        return made

    def tables(self) -> dict[Kind, Floats]:
        for parts in self._parts.values():
            if parts[1:]:
                parts[:] = [np.concatenate(parts)]
        return {kind: parts[0] for kind, parts in self._parts.items()}

    def evenly(self) -> "Rows":
        """With the newer rows of a thinned kind as sparse as its older ones."""
        if not (due := [k for k in self.thinned if self._room[k] < MAX_ROWS]):
            return self
        made = self.copy()
        made._room |= dict.fromkeys(due, -1)
        made.thin()
        return made

    def thin(self) -> None:
        """Extremes and the newest rows stay, and so do the lines that give them their step."""
        if min(self._room.values(), default=0) >= 0:
            return
        tables = self.tables()
        due = [kind for kind in tables if self._room[kind] < 0]
        self.thinned.update(due)
        full = {kind: _kept(kind, tables[kind], self._breaks(kind, tables)) for kind in due}
        valued = (t[full.get(k, slice(None)), LINE] for k, t in tables.items() if has_values(k))
        lines = np.concatenate([np.empty(0), *valued])
        for kind, keep in full.items():
            if not has_values(kind) or _is_counted(kind):
                for side, shift in (("right", 1), ("left", 0)):
                    near = np.searchsorted(tables[kind][:, LINE], lines, side) - shift  # type: ignore[call-overload]
                    keep[near.clip(0, len(keep) - 1)] = True
            self._parts[kind], self._room[kind] = [tables[kind].T.compress(keep, 1).T], MAX_ROWS

    def _breaks(self, kind: Kind, tables: dict[Kind, Floats]) -> NDArray[np.intp]:
        """The rows that begin an epoch or a pass, and those around a result under a heading."""
        table, most, found = tables[kind], MAX_ROWS // 16, [np.empty(0, np.intp)]
        for at, field in enumerate(kind.fields, FIELDS):
            if field.role in _COUNTERS:
                change = np.diff(table[:, at])
                backs = np.flatnonzero(change < 0)
                turns = np.flatnonzero(change != 0) if field.role == "epoch" else backs
                found.append(1 + (turns if len(turns) <= most else backs[-most:]))
                self.is_rough |= len(backs) > most
        if has_values(kind) and not (kind.side or _is_counted(kind)):
            for heading in filter(_is_heading, tables):
                if heading in self.thinned:
                    self.is_rough = True
                else:
                    below = np.searchsorted(table[:, LINE], tables[heading][:, LINE])
                    found += [below, below + 1]
        breaks = np.concatenate(found)
        return breaks[(breaks > 0) & (breaks < len(table))]

    def _make_room(self) -> bool:
        """Text with numbers in it makes endless kinds. Metrics are the last to go."""
        if len(self._parts) >= MAX_SERIES and not self._is_full:
            weights = {
                kind: seen * (_METRIC_WEIGHT if has_metric(kind) else 1)
                for kind, seen in self._seen.items()
                if seen == 1 or not has_metric(kind)
            }
            for kind in sorted(weights, key=weights.__getitem__)[: (len(weights) + 1) // 2]:
                del self._parts[kind], self._seen[kind], self._room[kind]
                self.thinned.discard(kind)
            self.overflowed, self._is_full = True, not weights
        return not self._is_full


def _is_counted(kind: Kind) -> bool:
    return any(field.role in _COUNTERS for field in kind.fields)


def _is_heading(kind: Kind) -> bool:
    return kind.side in HELD_OUT and (_is_counted(kind) or not has_values(kind))


def _kept(kind: Kind, table: Floats, breaks: NDArray[np.intp]) -> NDArray[np.bool_]:
    stride = 2 ** int(np.ceil(np.log2(table[-1, ORDINAL] / (MAX_ROWS // 8))))
    ordinals = table[:, ORDINAL].astype(np.int64)
    keep: NDArray[np.bool_] = ordinals & (stride - 1) == 0
    keep[-(MAX_ROWS // 200) :] = keep[breaks - 1] = keep[breaks] = True
    # Stretches by ordinal nest as the stride doubles, so each keeps its true extremes.
    edges = np.flatnonzero(np.diff(ordinals // (stride * 32), prepend=-1) != 0)
    starts = np.union1d(edges, breaks)
    sizes = np.diff(np.append(starts, len(table)))
    for field in (field for field in kind.fields if field.role in ("value", "mean")):
        column = values_of(kind, table, field)
        is_broken = ~np.isfinite(column)
        finite = np.where(is_broken, np.nan, column) if is_broken.any() else column
        lows, highs = (pick.reduceat(finite, starts).repeat(sizes) for pick in (np.fmin, np.fmax))
        for marked in map(np.flatnonzero, (finite == lows, finite == highs, is_broken)):
            firsts = np.searchsorted(marked, starts)
            keep[marked[firsts[firsts < len(marked)]]] = True
    return keep


def values_of(kind: Kind, table: Floats, field: Field) -> Floats:
    """A field's column, as a share where the line has `93/100`."""
    values = table[:, FIELDS + kind.fields.index(field)]
    for at, whole in enumerate(kind.fields, FIELDS):
        if whole.role in ("of", "percent_of") and whole[1:] == field[1:]:
            with np.errstate(all="ignore"):
                return values * (100 if whole.role == "percent_of" else 1) / table[:, at]
    return values
