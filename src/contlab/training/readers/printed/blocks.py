"""A block of printed lines as arrays: which lines are alike, and what their numbers are."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from contlab.training.log import Floats
from contlab.training.readers.printed.kinds import Slot

Positions = NDArray[np.intp]

_EXACT_DIGITS = 15  # a whole number of so many is exact as a float
_POWERS = np.array([float(10**power) for power in range(23)])  # and so are these
_WORD = 8  # digits that are read at once
_WIDEST = 24  # characters of a float, as Python prints one
_NUMBERS_AT_ONCE = 16_384  # so that their arrays stay in the processor's cache


def grouped(places: Positions, keys: NDArray[Any]) -> list[Positions]:
    """`places` by their keys, which are not negative. Each group keeps its order."""
    if not len(keys) or keys.min() == keys.max():
        return [places] if len(keys) else []
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
    ordered = keys[order]
    edges = [0, *np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(keys)]
    return [places[order[start:end]] for start, end in pairwise(edges)]


class Block:
    """Whole lines. A line's outline is the line with every run of digits as one 0.

    `outlines` has one for each stretch of lines that are alike, `firsts` the line that begins each
    stretch, and `stretch` each line's place in both.
    """

    def __init__(self, text: bytes) -> None:
        self._text = text + bytes(_WIDEST)
        self._bytes = own = np.frombuffer(text, np.uint8)
        digits = own - np.uint8(ord("0"))
        is_digit = digits < 10
        self._is_turn = is_digit.copy()
        self._is_turn[1:] ^= is_digit[:-1]
        digits *= is_digit.view(np.uint8)
        self._find_stretches((own - digits)[self._is_turn >= is_digit])

    def _find_stretches(self, outlined: NDArray[np.uint8]) -> None:
        """Among lines of one length, so that two sorts of line may take turns."""
        starts = np.append(0, np.flatnonzero(outlined == ord("\n")) + 1)
        lengths, firsts = np.diff(starts), []
        self.outlines: list[bytes] = []
        self.stretch = np.empty(len(lengths), np.intp)
        for lines in grouped(np.arange(len(lengths)), lengths):
            texts = _texts(outlined.data, lengths[lines[0]])[starts[lines]]
            is_new = np.append(True, texts[1:] != texts[:-1])
            self.stretch[lines] = is_new.cumsum() + (len(self.outlines) - 1)
            self.outlines += texts[is_new].tolist()
            firsts.append(lines[is_new])
        self.firsts = np.concatenate(firsts)

    @cached_property
    def _turns(self) -> Positions:
        """Where each run of digits starts, and then where it ends."""
        return np.flatnonzero(self._is_turn)

    @cached_property
    def _first_turns(self) -> Positions:
        turns = 2 * np.array([outline.count(b"0") for outline in self.outlines])[self.stretch]
        return np.asarray(turns.cumsum() - turns)

    @cached_property
    def _line_starts(self) -> Positions:
        return np.append(0, np.flatnonzero(self._bytes == ord("\n")) + 1)

    def line(self, at: int) -> str:
        start, end = self._line_starts[at : at + 2]
        return self._text[start : end - 1].decode(errors="replace")

    def numbers(self, lines: Positions, slots: tuple[Slot, ...]) -> Floats:
        """A row for each slot, and a column for each line."""
        found, by_form = np.ones((len(slots), len(lines))), defaultdict[str, list[int]](list)
        for at, slot in enumerate(slots):
            if slot.form:
                by_form[slot.form].append(at)
        for form, alike in by_form.items():
            own = 2 * np.array([[slots[at].first] for at in alike])
            for start in range(0, len(lines), step := _NUMBERS_AT_ONCE // len(alike) + 1):
                turns = own + self._first_turns[lines[start : start + step]]
                values = self._floats(turns.ravel(), form)
                found[alike, start : start + step] = values.reshape(turns.shape)
        with np.errstate(over="ignore"):
            for at, slot in enumerate(slots):
                if (factor := -slot.factor if slot.form.startswith("-") else slot.factor) != 1:
                    found[at] *= factor
        return found

    def _floats(self, turns: Positions, form: str) -> Floats:
        """Without their sign, and just as `float` reads them.

        A short one is an exact whole number and an exact power of ten, so it is rounded only once.
        """
        mantissa, _, exponent = form.partition("e")
        values, digits = self._run(turns)
        length = longest = digits
        for run in range(1, mantissa.count("0")):
            more, length = self._run(turns + 2 * run)
            with np.errstate(over="ignore"):
                values = values * _POWERS.take(length, mode="clip") + more
            digits, longest = digits + length, np.maximum(longest, length)
        is_long, last = (longest > _WORD) | (digits > _EXACT_DIGITS), 2 * form.count("0") - 2
        if exponent:
            size, size_length = self._run(turns + last)
            scale = (-size if "-" in exponent else size).astype(np.intp) - length * ("." in form)
            powers = _POWERS.take(np.abs(scale), mode="clip")
            values = np.where(scale < 0, values / powers, values * powers)
            is_long |= (size_length > _WORD) | (np.abs(scale) >= len(_POWERS))
        elif "." in form:
            values /= _POWERS.take(length, mode="clip")
        if is_long.any():
            turns = turns[is_long]
            starts = self._turns[turns] - form.lstrip("+-").startswith(".")
            values[is_long] = self._long(starts, self._turns[turns + last + 1], form)
        return values

    def _run(self, turns: Positions) -> tuple[Floats, Positions]:
        """The values and lengths of runs of digits. Digits join in twos, in fours and in eights."""
        starts = self._turns.take(turns)
        lengths = self._turns[1:].take(turns) - starts
        words = _texts(self._text, _WORD)[starts].view("<u8")
        words <<= ((_WORD - lengths) * 8).view(np.uint64)
        for bits, mask in ((8, 0x0F0F0F0F0F0F0F0F), (16, 0x00FF00FF00FF00FF), (32, 0xFFFF0000FFFF)):
            words &= mask
            words *= (10 ** (bits // 8) << bits) + 1
            words >>= bits
        return words.view(np.int64).astype(float), lengths

    def _long(self, starts: Positions, ends: Positions, form: str) -> Any:
        """A JSON parser is four times as quick as `float`, but takes no `007` or `.5`."""
        lengths = ends - starts
        if "," not in form and lengths.max() < _WIDEST:
            texts = _texts(self._text, _WIDEST)[starts].view(np.uint8).reshape(-1, _WIDEST)
            texts[np.arange(_WIDEST, dtype=np.uint8) >= lengths.astype(np.uint8)[:, None]] = 32
            texts[:, -1] = ord(",")
            with suppress(ValueError):
                return np.fromiter(from_json(b"[%b]" % texts.tobytes()[:-1]), float, len(starts))
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [float(self._text[start:end].replace(b",", b"")) for start, end in spans]


def _texts(data: bytes | memoryview, length: int) -> NDArray[np.void]:
    """At each position, the `length` bytes from there on. Nothing is copied."""
    return np.ndarray(len(data) - length + 1, f"V{length}", data, strides=1)
