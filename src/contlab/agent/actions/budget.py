"""What `continue` may spend: a number of runs, or a time."""

import math
import re
import threading
import time
from dataclasses import dataclass, field

from contlab.durations import seconds_in
from contlab.errors import InputError


@dataclass(frozen=True)
class Budget:
    runs: int | None = None
    seconds: float | None = None
    began: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, given: int | str) -> "Budget":
        text = str(given).strip().lower()
        if re.fullmatch(r"\d{1,9}", text):
            return cls(runs=int(text))
        if re.fullmatch(r"-\d+", text):
            raise InputError("--budget is a number of follow-up runs, so it cannot be negative.")
        if (seconds := seconds_in(text)) is None:
            raise InputError(
                f"--budget takes a number of runs, as in 8, or a time, as in 90s, 30m or 1h30m, "
                f"and not {given!r}."
            )
        return cls(seconds=seconds)

    @property
    def seconds_left(self) -> float:
        return math.inf if self.seconds is None else self.began + self.seconds - time.monotonic()

    def runs_left(self, spent: int, seconds_each: float, at_once: int) -> int:
        if self.runs is not None:
            return self.runs - spent
        return max(int(self.seconds_left / seconds_each), 0) * at_once


class Deadline(threading.Event):
    """Counts as set once `stop` is, or the budget's time is up."""

    def __init__(self, stop: threading.Event, budget: Budget) -> None:
        super().__init__()
        self._stop, self._budget = stop, budget

    def set(self) -> None:
        self._stop.set()

    def is_set(self) -> bool:
        return self._stop.is_set() or self._budget.seconds_left <= 0
