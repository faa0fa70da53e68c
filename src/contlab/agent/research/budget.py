"""How much a night may spend: runs, time, money, or several of these."""

import re
from typing import Self

from pydantic import BaseModel

from contlab.durations import NUMBER, SECONDS, seconds_in
from contlab.errors import InputError

_RUNS = re.compile(r"(\d{1,9})(?:runs?)?")
_COST = re.compile(rf"(?:\$|usd){NUMBER}|{NUMBER}(?:\$|usd|dollars?)")


class Budget(BaseModel):
    """None is no limit. As what was spent, a cost of None is unknown."""

    runs: int | None = None
    seconds: float | None = None
    cost: float | None = None
    """In US dollars, for the agent's model."""

    @classmethod
    def read(cls, text: str) -> Self:
        budget = cls()
        for part in "".join(text.lower().split())[:100].split(","):
            if runs := _RUNS.fullmatch(part):
                budget.runs = int(runs[1])
            elif cost := _COST.fullmatch(part):
                budget.cost = float(cost[1] or cost[2])
            elif (seconds := seconds_in(part)) is not None:
                budget.seconds = seconds
            else:
                raise InputError(
                    f"--budget {text[:100]!r} is not a number of runs (40), a time (8h) or a cost "
                    "(5usd). Put commas between several."
                )
        if 0 in (budget.runs, budget.seconds, budget.cost):
            raise InputError("--budget must be above zero.")
        return budget

    def __str__(self) -> str:
        seconds = self.seconds or 0
        unit = next((unit for unit in "hm" if seconds >= SECONDS[unit]), "s")
        parts = {
            f"{self.runs} runs": self.runs,
            f"{seconds / SECONDS[unit]:.3g} {'min' if unit == 'm' else unit}": self.seconds,
            f"${self.cost or 0:.2f}": self.cost or None,
        }
        return ", ".join(text for text, given in parts.items() if given is not None)
