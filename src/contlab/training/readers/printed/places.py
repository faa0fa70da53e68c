"""Where in the run each printed number lies: its epoch, its step, its batch and its side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from contlab.training.log import Floats
from contlab.training.readers.printed import names
from contlab.training.readers.printed.columns import with_headers
from contlab.training.readers.printed.kinds import HELD_OUT, Field, Kind, has_metric, has_values
from contlab.training.readers.printed.rows import FIELDS, LINE, MAX_ROWS, ORDINAL, values_of
from contlab.training.stored import Split

_LINES_OF_A_SECTION = 25  # a heading says nothing of what is printed further below


@dataclass
class Printed:
    """One series' numbers. A counter is NaN where the line itself does not give it."""

    lines: Floats
    ordinals: Floats
    values: Floats
    means: Floats
    epochs: Floats
    steps: Floats
    batches: Floats
    totals: Floats

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        made = cls(*(np.concatenate([getattr(p, c.name) for p in parts]) for c in fields(cls)))
        return made[np.argsort(made.lines, kind="stable")]

    @property
    def counts(self) -> Floats:
        """How many were printed before each, with those that thinning has left out."""
        is_thinned = self.ordinals[-1] >= MAX_ROWS and (np.diff(self.ordinals) > 0).all()
        return self.ordinals if is_thinned else np.arange(len(self), dtype=np.float64)

    @cached_property
    def is_counted(self) -> NDArray[np.bool_]:
        return ~(np.isnan(self.epochs) & np.isnan(self.steps) & np.isnan(self.batches))


class Piece(NamedTuple):
    name: str
    side: Split | None
    kind: Kind
    printed: Printed


class Marks(NamedTuple):
    """The lines that give a counter."""

    lines: Floats
    values: Floats

    @classmethod
    def of(cls, parts: Iterable[tuple[Floats, Floats]]) -> "Marks":
        lines, values = map(np.concatenate, zip((np.empty(0), np.empty(0)), *parts, strict=True))
        order = np.argsort(lines, kind="stable")
        order = order[np.isfinite(values[order])]
        return cls(lines[order], values[order])

    def above(self, lines: Floats) -> Floats:
        """NaN before the first."""
        return np.append(np.nan, self.values)[np.searchsorted(self.lines, lines, "right")]

    def turns(self, lines: Floats) -> NDArray[np.intp]:
        """How often it has changed by each line, which tells a repeated epoch from the first."""
        changes = self.lines[np.diff(self.values, prepend=np.nan) != 0]
        return np.searchsorted(changes, lines, "right")


def distinct(turns: NDArray[np.intp]) -> int:
    return int(np.count_nonzero(np.bincount(turns)))


class Places:
    def __init__(self, tables: dict[Kind, Floats]) -> None:
        self.tables = tables = _without_planned_lengths(with_headers(_without_recap(tables)))
        self.repeats = self.lines_of("best") + 1
        """Lines that repeat the best round, after a booster has stopped."""
        self.epochs = self._marks((kind, "epoch") for kind in tables)
        self._step_roles = self._counting_on("step") or self._counting_on("batch")
        self.steps = self._marks(self._step_roles.items())
        self.epoch_name = self._word((kind, "epoch") for kind in tables)
        self.step_name = self._word(self._step_roles.items())
        self._rules = self.lines_of("rule")
        self._groups = [kind for kind in tables if kind.style == "group"]
        self._batches = self._marks((k, "batch") for k in tables if k not in self._step_roles)
        self._sections = self._marks_of_sections()

    def lines_of(self, style: str) -> Floats:
        found = (table[:, LINE] for kind, table in self.tables.items() if kind.style == style)
        return np.sort(np.concatenate([np.empty(0), *found]))

    def column(self, kind: Kind, role: str, of: Field | None = None) -> Floats:
        """All NaN, and at no cost in memory, where the kind lacks it."""
        table = self.tables[kind]
        for at, field in enumerate(kind.fields):
            if field.role == role and (of is None or field[1:] == of[1:]):
                return table[:, FIELDS + at]
        return np.broadcast_to(np.nan, len(table))

    def pieces(self) -> Iterator[Piece]:
        for kind, table in self.tables.items():
            role = self._step_roles.get(kind, "")
            within = "batch" if role == "step" or not _has(kind, "step") else "step"
            epochs, steps = self.column(kind, "epoch"), self.column(kind, role)
            batches = self.column(kind, "" if within == role else within)
            if kind.style == "cell":
                epochs = self._in_table(self.epochs, table[:, LINE])
                steps = self._in_table(self.steps, table[:, LINE])
            for field in (field for field in kind.fields if field.role == "value"):
                numbers = values_of(kind, table, field), self.column(kind, "mean", field)
                counters = epochs, steps, batches, self.column(kind, "total")
                printed = Printed(table[:, LINE], table[:, ORDINAL], *numbers, *counters)
                yield from self._named(Piece(field.name, field.side, kind, printed))

    def planned(self, axis: str) -> int | None:
        """The total that the newest line with one gives beside the counter of that name."""
        if axis == self.step_name:
            kinds = self._marks((kind, "total") for kind in self._step_roles)
        else:
            kinds = self._marks((kind, "epochs") for kind in self.tables if axis != "row")
        return int(kinds.values[-1]) if len(kinds.values) else None

    def are_announced(self) -> bool:
        """Whether epochs are named as they go, and not once each as they end."""
        headers = (k for k in self.tables if _has(k, "epoch") and not (has_values(k) or k.label))
        epochs = self.epochs.turns(self.epochs.lines[-1:]).sum()
        return any(True for _ in headers) or len(self.epochs.lines) > 2 * epochs

    def _marks(self, roles: Iterable[tuple[Kind, str]]) -> Marks:
        parts = ((self.tables[k][:, LINE], self.column(k, r)) for k, r in roles if _has(k, r))
        marks = Marks.of(parts)
        is_new = ~np.isin(marks.lines, self.repeats)
        return Marks(marks.lines[is_new], marks.values[is_new])

    def _word(self, roles: Iterable[tuple[Kind, str]]) -> str:
        words = {f.name: len(self.tables[k]) for k, r in roles for f in k.fields if f.role == r}
        word = max(words, key=words.__getitem__, default="")
        return {"": "step", "ep": "epoch", "e": "epoch"}.get(word, word)

    def _counting_on(self, role: str) -> dict[Kind, str]:
        """The kinds whose counter runs through the whole run, not through an epoch or a test."""
        groups = defaultdict[tuple[bool, str], list[Kind]](list)
        for kind in self.tables:
            for field in (field for field in kind.fields if field.role == role):
                is_test = kind.side in HELD_OUT or kind.style == "keras"
                groups[is_test, field.name].append(kind)
        found: dict[Kind, str] = {}
        for (is_test, word), kinds in sorted(groups.items(), key=lambda group: group[0]):
            marks = self._marks((kind, role) for kind in kinds)
            change, turns = np.diff(marks.values), np.diff(self.epochs.above(marks.lines)) > 0
            if (change[turns] <= 0).sum() > turns.sum() / 5:
                continue
            goes_back = bool((change < 0).any())
            if role == "batch" and (word and goes_back if not is_test else self._is_a_pass(kinds)):
                continue
            if is_test and self._lags(marks, found, goes_back):
                continue
            found |= dict.fromkeys(kinds, role)
        return found

    def _is_a_pass(self, kinds: list[Kind]) -> bool:
        """Whether their `3/100` counts held-out batches. With no other counter it counts epochs."""
        if len(self.epochs.lines) or any(k.style != "plain" or _has(k, "mean") for k in kinds):
            return True
        marks = self._marks((kind, "batch") for kind in kinds)
        trained = self._marks((kind, "batch") for kind in self.tables if kind.side == "train")
        if len(trained.lines):
            return not np.array_equal(trained.above(marks.lines), marks.values)
        is_named = any(field.role == "batch" and field.name for k in kinds for field in k.fields)
        return is_named or kinds[0].side == "test" or bool((np.diff(marks.values) < 0).any())

    def _lags(self, marks: Marks, trained: dict[Kind, str], goes_back: bool) -> bool:
        above = self._marks(trained.items()).above(marks.lines)
        return bool((marks.values < above - 1).mean() > 0.5) if trained else goes_back

    def _in_table(self, marks: Marks, lines: Floats) -> Floats:
        """A table gives its step in any of its rows."""
        tables = np.searchsorted(self._rules, marks.lines)
        own = np.searchsorted(self._rules, lines)
        at = np.searchsorted(tables, own, "right")
        is_there = at - np.searchsorted(tables, own) == 1
        return np.where(is_there, np.append(np.nan, marks.values)[at], np.nan)

    def _marks_of_sections(self) -> Marks:
        """1 or 2 where a held-out part begins, and 0 where training goes on."""
        parts = []
        for kind, table in self.tables.items():
            is_counted = any(_has(kind, role) for role in ("epoch", "step", "batch"))
            is_under_way = is_counted and kind not in self._step_roles and not _has(kind, "epoch")
            opens = kind.side in HELD_OUT and (is_under_way or not has_values(kind))
            if is_counted or kind.side:
                code = HELD_OUT.index(kind.side or "") + 1 if opens else 0
                parts.append((table[:, LINE], np.broadcast_to(float(code), len(table))))
        return Marks.of(parts)

    def _named(self, piece: Piece) -> Iterator[Piece]:
        """With the group or the side of the lines above, where it has none of its own."""
        printed, kind = piece.printed, piece.kind
        if kind.label == "grouped" and self._groups:
            tables = (self.tables[group][:, LINE] for group in self._groups)
            groups = Marks.of((t, np.full(len(t), float(at))) for at, t in enumerate(tables))
            above = np.nan_to_num(groups.above(printed.lines), nan=-1).astype(int)
            for at in np.unique(above):
                name = (self._groups[at].label if at >= 0 else "") + piece.name
                yield piece._replace(name=name, printed=printed[above == at])
        elif kind.label == "in turn" and not piece.side:
            # Two bars an epoch, with nothing to tell them apart: the second is on held-out data.
            is_second = printed.totals != printed.totals[0]
            yield piece._replace(printed=printed[~is_second])
            if is_second.any():
                yield piece._replace(side="test", printed=printed[is_second])
        elif piece.side or names.side_of(piece.name) or printed.is_counted.any():
            yield piece
        else:
            if not np.isnan(printed.means).all():
                printed = self._under_batches(printed)
            at = np.searchsorted(self._sections.lines, printed.lines, "right")
            is_near = printed.lines - np.append(0, self._sections.lines)[at] <= _LINES_OF_A_SECTION
            is_first = np.diff(at, prepend=-1) != 0
            codes = np.append(0, self._sections.values)[at] * (is_near & is_first)
            codes *= names.is_metric(piece.name)
            sides: tuple[Split | None, ...] = (None, "validation", "test")
            for code in np.unique(codes):
                yield piece._replace(side=sides[int(code)], printed=printed[codes == code])

    def _under_batches(self, printed: Printed) -> Printed:
        """Running means may go on below the line that counts the batch."""
        counting = Marks(self._batches.lines, self._batches.lines).above(printed.lines)
        if (printed.lines - counting <= _LINES_OF_A_SECTION).all():
            return replace(printed, batches=self._batches.above(printed.lines))
        return printed


def _without_recap(tables: dict[Kind, Floats]) -> dict[Kind, Floats]:
    """timm ends by listing its best epochs again, in lines of their own and out of order."""
    starts = (table[0, LINE] for kind, table in tables.items() if kind.style == "recap")
    start = min(starts, default=np.inf)
    before = {kind: table for kind, table in tables.items() if table[0, LINE] < start}
    return before if any(map(has_values, before)) else tables


def _without_planned_lengths(tables: dict[Kind, Floats]) -> dict[Kind, Floats]:
    """`epoch: 100` among the settings is where the run is to end, and not where it is."""
    kept = dict(tables)
    for role in ("epoch", "step"):
        counts = {
            kind: table[:, FIELDS + at]
            for kind, table in tables.items()
            for at, field in enumerate(kind.fields)
            if field.role == role
        }
        usual = max(counts, key=lambda k: (len(tables[k]), tables[k][0, LINE]), default=Kind())
        for kind in counts:
            is_before = tables[kind][-1, LINE] < tables[usual][0, LINE]
            if is_before and counts[kind].min() > counts[usual][0] and not has_metric(kind):
                kept.pop(kind, None)
    return kept


def _has(kind: Kind, role: str) -> bool:
    return any(field.role == role for field in kind.fields)
