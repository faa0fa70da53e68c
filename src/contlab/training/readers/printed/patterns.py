"""A user's regular expressions, for lines that hold no `name value` pairs."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from contlab.errors import InputError
from contlab.training.log import is_axis, is_epoch, to_number
from contlab.training.readers.printed.kinds import Field, Kind
from contlab.training.readers.printed.rows import Rows
from contlab.training.readers.printed.shapes import LONGEST_LINE
from contlab.verifiers.patterns import SECONDS, checked, compiled

if TYPE_CHECKING:
    import regex

EXAMPLE = r"'^(?P<epoch>\d+) +(?P<val_loss>\S+)'"
_SECONDS_A_BYTE = 2e-6  # a hundred times what a sound pattern takes


def check(patterns: Sequence[str]) -> None:
    for pattern in patterns:
        try:
            groups = compiled(checked(pattern)).groupindex
        except ValueError as error:
            raise InputError(f"The pattern {pattern!r} cannot be used: {error}.") from error
        if not groups or ("name" in groups and "value" not in groups):
            raise InputError(
                f"The pattern {pattern!r} names no series. Give each number a named group, as in "
                f"{EXAMPLE}, or give one group `name` and one `value`."
            )


class Matcher:
    def __init__(self, patterns: Sequence[str]) -> None:
        check(patterns)
        self._patterns = list(map(compiled, patterns))
        self._seconds_left = 3 * SECONDS

    def scan(self, text: bytes, first_line: int, rows: Rows) -> int:
        found = defaultdict[Kind, list[list[float]]](list)
        self._seconds_left += len(text) * _SECONDS_A_BYTE * len(self._patterns)
        began = time.thread_time()
        for at, line in enumerate(text.decode(errors="replace").split("\n")[:-1], first_line):
            for pattern in self._patterns:
                for match in self._matches(pattern, line[:LONGEST_LINE], began):
                    if numbers := _numbers(match.groupdict()):
                        found[Kind(tuple(numbers), label="bare")].append([at, *numbers.values()])
        self._seconds_left -= time.thread_time() - began
        for kind, numbered in found.items():
            table = np.array(numbered)
            rows.add(kind, table[:, 0].astype(np.intp), table[:, 1:])
        return text.count(b"\n")

    def _matches(
        self, pattern: "regex.Pattern[str]", line: str, began: float
    ) -> "list[regex.Match[str]]":
        try:
            if time.thread_time() - began > self._seconds_left:
                raise TimeoutError
            return list(pattern.finditer(line, timeout=SECONDS))
        except (TimeoutError, MemoryError) as error:
            raise InputError(
                f"The pattern {pattern.pattern!r} takes too long on lines such as {line[:60]!r}. "
                "Begin it with fixed text, and put no repeat inside another."
            ) from error


def _numbers(groups: dict[str, str | None]) -> dict[Field, float]:
    if "name" in groups:
        name, value = (groups.pop("name") or "").strip(), groups.pop("value")
        groups |= {name: value} if name else {}
    found = {}
    for name, text in groups.items():
        if (number := to_number(text and text.strip().removesuffix("%"))) is not None:
            is_step = is_axis(name) and not is_epoch(name)
            found[Field("epoch" if is_epoch(name) else "step" if is_step else "value", name)] = (
                number
            )
    return found
