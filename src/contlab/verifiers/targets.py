"""An item's target: one answer or a list of them, and the decimal mark of its numbers."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from contlab import regexes
from contlab.verifiers import jsontext
from contlab.verifiers.base import excerpt
from contlab.verifiers.numbers import DecimalMark, decimal_marks
from contlab.verifiers.printed import NUMBER, flat_list

Listed = Literal["value", "cell"]
"""How a list arrived: as a list, or spelled in a cell of a format that has only text."""

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_NUMERIC_SPEC = regexes.lazy("number|numeric_tolerance", re.IGNORECASE)
_INTERVAL = regexes.lazy(rf"\s*\[\s*{NUMBER}\s*,\s*{NUMBER}\s*\]\s*")


class Target(NamedTuple):
    text: str
    listed: Listed | None = None
    decimal_mark: DecimalMark | None = None
    """That of the target's column, or the point for a value that was stored as a number."""

    @classmethod
    def of(cls, value: Any) -> "Target | None":
        """From a JSON value."""
        if value is None or isinstance(value, str):
            return None if value is None else cls(value)
        text, listed = jsontext.dumps(value), isinstance(value, list)
        return cls(text, "value" if listed else None, None if '"' in text else ".")

    @property
    def answers(self) -> list[str]:
        """Each is right. A target that is no list has one."""
        return (self.listed and elements(self.text)) or [self.text]

    @property
    def may_be_interval(self) -> bool:
        return self.listed == "cell" and bool(_INTERVAL.fullmatch(self.text))

    @property
    def decimal_marks(self) -> set[DecimalMark | None]:
        """What its numbers show. A worked solution is read by its last line, the answer."""
        lines = (answer.strip().rpartition("\n")[2] for answer in self.answers)
        return {mark for line in lines for mark in decimal_marks(line)}


def elements(text: str) -> list[str]:
    """Of a flat list as JSON, Python or NumPy writes it; pandas saves the last two in a CSV."""
    if not (text := text.strip()).startswith("["):
        return []
    if jsontext.is_json(text):
        values = [each for each in jsontext.loads(text) if each is not None]
        if any(isinstance(each, list | dict) for each in values):
            return []
        found = [each if isinstance(each, str) else jsontext.dumps(each) for each in values]
    else:
        found = flat_list(text)
    return [each for each in found if each.strip()]


class NumberColumn:
    """Settles the decimal mark of a column of targets: 0,5 in one row shows what 1,250 means."""

    def __init__(self) -> None:
        self._shown: set[DecimalMark | None] = set()
        self._in_working: Counter[DecimalMark | None] = Counter()
        self.ambiguous: str | None = None
        """The first target whose verdicts depend on the mark."""

    def add(self, target: Target, own_spec: Any, build: Callable[[Target], object]) -> None:
        """`build` gives the row's verifier. Under one for text, 3,4 says nothing of numbers."""
        if target.decimal_mark or target.text.isalnum():  # which has no mark
            return
        marks = target.decimal_marks
        self._in_working.update(decimal_marks(target.text.strip().rpartition("\n")[0]))
        if marks and (own_spec is None or _NUMERIC_SPEC.search(str(own_spec))):
            self._shown |= marks - {None}
        if None in marks and self.ambiguous is None:
            with_point, with_comma = (build(target._replace(decimal_mark=m)) for m in _MARKS)
            if with_point != with_comma:
                self.ambiguous = excerpt(target.text.strip().rpartition("\n")[2], 40)

    @property
    def mark(self) -> DecimalMark | None:
        """None if the targets show neither mark, or both."""
        if not self._shown and self._in_working["."] > self._in_working[","]:
            return "."  # never the comma, which in a solution's working may be that of a list
        return next(iter(self._shown)) if len(self._shown) == 1 else None

    def doubt(self) -> str | None:
        """The warning for a column whose mark is not settled, if that matters."""
        return self.ambiguous and (
            f"The target {self.ambiguous!r} can be read in two ways, and the other targets do not "
            "settle which. The point is taken as the decimal mark: 1,250 is 1250, and 2.400 is "
            "2.4. To choose, give --verifier '{type: numeric_tolerance, extract: number, "
            'decimal_mark: ","}\', or ".".'
        )
