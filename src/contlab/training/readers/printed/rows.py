"""The numbers of printed lines, a table for each kind of line, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from contlab.training.log import MAX_SERIES, Floats
from contlab.training.readers.printed.kinds import Kind, has_values

MAX_ROWS = 200_000
"""Of one kind of line. Past it, rows are thinned."""
LINE, ORDINAL, FIELDS = 0, 1, 2
"""A table's columns: the line's number, its number among its kind, and then the kind's fields.

Each column lies together in memory, since all the work is by column.
"""

_COUNTERS = ("epoch", "step", "batch")


class Rows:
    def __init__(self) -> None:
        self._parts: dict[Kind, list[Floats]] = {}
        self._seen: dict[Kind, int] = {}
        self._room: dict[Kind, int] = {}
        self.thinned: set[Kind] = set()
        self.overflowed = False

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
        made = Rows()
        made._parts = {kind: [table] for kind, table in self.tables().items()}
        made._seen, made._room = dict(self._seen), dict(self._room)
        made.thinned, made.overflowed = set(self.thinned), self.overflowed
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
        full = {kind: _kept(kind, tables[kind]) for kind in tables if self._room[kind] < 0}
        valued = (t[full.get(k, slice(None)), LINE] for k, t in tables.items() if has_values(k))
        lines = np.concatenate([np.empty(0), *valued])
        for kind, keep in full.items():
            if not has_values(kind) or any(field.role in _COUNTERS for field in kind.fields):
                for side, shift in (("right", 1), ("left", 0)):
                    near = np.searchsorted(tables[kind][:, LINE], lines, side) - shift  # type: ignore[call-overload]
                    keep[near.clip(0, len(keep) - 1)] = True
            self._parts[kind], self._room[kind] = [tables[kind].T.compress(keep, 1).T], MAX_ROWS
            self.thinned.add(kind)

    def _make_room(self) -> bool:
        """Text with numbers in it makes endless kinds, each seen once. The older half goes."""
        if len(self._parts) >= MAX_SERIES:
            once = [kind for kind, seen in self._seen.items() if seen == 1]
            for kind in once[: (len(once) + 1) // 2]:
                del self._parts[kind], self._seen[kind], self._room[kind]
            self.overflowed = True
        return len(self._parts) < MAX_SERIES


def _kept(kind: Kind, table: Floats) -> NDArray[np.bool_]:
    stride = 2 ** int(np.ceil(np.log2(table[-1, ORDINAL] / (MAX_ROWS // 8))))
    ordinals = table[:, ORDINAL].astype(np.int64)
    keep: NDArray[np.bool_] = ordinals & (stride - 1) == 0
    keep[-(MAX_ROWS // 200) :] = True
    # Stretches by ordinal nest as the stride doubles, so each keeps its true extremes.
    edges = np.flatnonzero(np.diff(ordinals // (stride * 32)) != 0) + 1
    columns = list(zip(kind.fields, table[:, FIELDS:].T, strict=True))
    for field, column in columns:
        if field.role in _COUNTERS:
            change = np.diff(column)
            turns = np.flatnonzero(change != 0 if field.role == "epoch" else change < 0)
            if len(turns) > MAX_ROWS // 16:
                turns = np.flatnonzero(change < 0)[-(MAX_ROWS // 16) :]
            keep[turns] = keep[turns + 1] = True
            edges = np.union1d(edges, turns + 1)
    starts = np.append(0, edges)
    sizes = np.diff(np.append(starts, len(table)))
    for field, column in columns:
        if field.role in ("value", "mean"):
            is_broken = ~np.isfinite(column)
            finite = np.where(is_broken, np.nan, column) if is_broken.any() else column
            lows, highs = (
                pick.reduceat(finite, starts).repeat(sizes) for pick in (np.fmin, np.fmax)
            )
            for marked in map(np.flatnonzero, (finite == lows, finite == highs, is_broken)):
                firsts = np.searchsorted(marked, starts)
                keep[marked[firsts[firsts < len(marked)]]] = True
    return keep
