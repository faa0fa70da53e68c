"""From blocks of printed bytes to rows, with no Python call for a line whose shape is known."""

from collections import defaultdict
from itertools import repeat

import numpy as np

from contlab.training.log import Floats
from contlab.training.readers.printed import names
from contlab.training.readers.printed.blocks import Block, Positions, grouped
from contlab.training.readers.printed.chatter import Chatter
from contlab.training.readers.printed.kinds import Kind, Shape, Slot
from contlab.training.readers.printed.rows import Rows
from contlab.training.readers.printed.shapes import LONGEST_LINE, learn

_REMEMBERED_BYTES = 16 * 2**20


class Scanner:
    def __init__(self) -> None:
        # Freeing a buffer this large makes glibc keep a block's arrays for the next block, where
        # it would return them to the system, at a third of the time of a scan.
        np.empty(_REMEMBERED_BYTES, np.uint8)
        self._chatter, self._met_long_line = Chatter(), False
        self._forget()

    def _forget(self) -> None:
        self._by_outline: dict[bytes, int] = {}
        self._numbered: dict[Shape, int] = {}
        self._shapes: list[Shape] = [Shape(Kind())]  # 0 stands for lines that say nothing
        self._spellings: dict[tuple[int, bytes], Shape | None] = {}
        self._remembered = 0

    def scan(self, text: bytes, first_line: int, rows: Rows) -> int:
        """`text` is whole lines. Gives their number."""
        if not text:
            return 0
        if self._remembered > _REMEMBERED_BYTES:
            self._forget()
        block = Block(text)
        shapes = self._shapes_in(block)
        rows.overflowed |= self._chatter.has_skipped
        rows.lacks_long_lines |= self._met_long_line
        found = defaultdict[Kind, list[tuple[Positions, Floats]]](list)
        for lines in grouped(said := np.flatnonzero(shapes), shapes[said]):
            for shape, same in self._as_spelled(block, shapes[lines[0]], lines):
                found[shape.kind].append((same, block.numbers(same, shape.slots)))
        for kind, parts in sorted(found.items(), key=lambda item: item[1][0][0][0]):
            lines, values = parts[0]
            if parts[1:]:
                lines, values = map(np.hstack, zip(*parts, strict=True))
                order = np.argsort(lines, kind="stable")
                lines, values = lines[order], values[:, order]
            rows.add(kind, lines + first_line, values.T)
        return len(shapes)

    def _shapes_in(self, block: Block) -> Positions:
        """Each line's, by its number."""
        known = map(self._by_outline.get, block.outlines, repeat(-1))
        shapes = np.fromiter(known, np.intp, len(block.outlines))
        if len(new := np.flatnonzero(shapes < 0)):
            new = new[np.argsort(block.firsts[new])]
            outlines = [block.outlines[at] for at in new.tolist()]
            shapes[new] = 0
            for at in new[self._chatter.to_read(outlines, np.bincount(block.stretch)[new])]:
                shapes[at] = self._number(block, at)
        return shapes[block.stretch]

    def _number(self, block: Block, at: int) -> int:
        outline = block.outlines[at]
        if outline not in self._by_outline:
            shape = learn(line := block.line(block.firsts[at]))
            self._met_long_line |= len(line) > LONGEST_LINE and names.may_hold_metrics(line)
            if shape and shape not in self._numbered:
                self._numbered[shape] = len(self._shapes)
                self._shapes.append(shape)
                self._remembered += 200 * len(shape.slots)
            self._by_outline[outline] = self._numbered[shape] if shape else 0
            self._remembered += len(outline) + 100
        return self._by_outline[outline]

    def _as_spelled(
        self, block: Block, number: int, lines: Positions
    ) -> list[tuple[Shape, Positions]]:
        """`Acc@1` and `Acc@5` have one outline, and are two series."""
        shape = self._shapes[number]
        if not shape.spelled:
            return [(shape, lines)]
        digits = block.numbers(lines, tuple(Slot(run, "0") for run in shape.spelled)).T
        spellings = np.zeros(len(lines), np.intp)
        for column in digits.T[(digits != digits[0]).any(axis=0)]:
            within = np.unique(column, return_inverse=True)[1]
            spellings = np.unique(spellings * len(lines) + within, return_inverse=True)[1]
        found = []
        for same in grouped(np.arange(len(lines)), spellings):
            if (key := (number, digits[same[0]].tobytes())) not in self._spellings:
                self._spellings[key] = learn(block.line(lines[same[0]]))
                self._remembered += 200 * len(shape.slots)
            if spelled := self._spellings[key]:
                found.append((spelled, lines[same]))
        return found
