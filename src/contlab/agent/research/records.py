"""What a night stores, and what is shown of it. Add fields, and never change one's meaning."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from contlab import settings
from contlab.agent.referee.records import Confirmation, Entry, Verdict
from contlab.agent.research.budget import Budget
from contlab.registry import Status
from contlab.training.experiment import Value

KIND = "research"
"""The kind of run that holds a night. Its parent is the line that it works on."""

INTERRUPTED = "interrupted"

Source = Literal["agent", "search"]
IdeaState = Literal["waiting", "approved", "rejected", "unusable", "tried"]
Phase = Literal["trying", "waiting", "confirming", "done"]
Stopped = Literal["budget", "nothing_to_try", "declined", "waiting", "interrupted", "error"]


class Idea(BaseModel):
    """A proposal. One that is `unusable` or `rejected` never reaches the ledger."""

    number: int
    """Its place in the night, from 1."""
    created: datetime
    source: Source
    state: IdeaState
    message: str
    rationale: str = ""
    """Why the search chose it. An agent says why in its message."""
    diff: str = ""
    params: dict[str, Value] = {}
    before: dict[str, Value] = {}
    """The values that `params` replace."""
    note: str = ""
    """Why it could not be used, or was rejected."""
    entry: Entry | None = None
    """The referee's ruling."""
    spent: Budget | None = None
    """By the night, once this was ruled on."""

    def shown(self) -> Self:
        """Without its ruling, and without a key that lies near the lines that it changes."""
        return self.model_copy(
            update={"entry": None, "diff": settings.redact(self.diff, settings.secrets())}
        )

    @property
    def ran(self) -> bool:
        return bool(self.entry and self.entry.verdict != "refused")


class State(BaseModel):
    version: int = 1
    experiment: Path
    runtime: str
    goal: str = ""
    budget: Budget
    yes: bool = False
    api_key_env: str | None = None
    line_runs: int
    """What the line had spent before the night."""
    start_runs: int | None = None
    """None until the head has been measured."""
    start_run_id: str | None = None
    first: float | None = None
    """The head's value when the night began."""
    seconds: float = 0
    """At work: not while it was stopped, or waited for a person."""
    run_seconds: float = 0
    """The part of `seconds` that went into runs."""
    cost: float | None = 0
    confirm_runs: int | None = None
    """What `confirm` was given. Once set, no more is tried."""
    confirmation: Confirmation | None = None
    stopped: Stopped | None = None
    reason: str = ""
    error: str | None = None
    """Why it broke off, if it did."""


class Point(BaseModel):
    """Where the night stood after one ruling."""

    number: int
    """In the ledger."""
    runs: int | None
    seconds: float | None
    value: float | None
    best: float | None
    verdict: Verdict
    message: str


class Research(Confirmation):
    """A night, as far as it has got. The confirmation's fields are empty until it has one."""

    tried: list[Entry]
    run_id: str
    kind: str = KIND
    name: str
    status: Status
    state: Phase
    stopped: Stopped | None
    reason: str
    """Why it stopped trying, as a sentence."""
    experiment: Path
    runtime: str
    goal: str
    budget: Budget
    spent: Budget
    """By the whole night. `runs` above is the confirmation's share."""
    start_run_id: str | None
    first: float | None
    """The head's value when the night began."""
    best: float | None
    """The head's value after the last try. It was chosen for being good, so it is optimistic."""
    noise: float | None
    progress: list[Point]
    waiting: Idea | None
    ideas: list[Idea]
    """Without their rulings, which `tried` has."""
    write_up: Path | None

    @property
    def exit_code(self) -> int:
        return {"interrupted": 130, "error": 4}.get(self.stopped or "", 0)

    def or_interrupt(self) -> Self:
        if self.stopped == "interrupted":
            raise KeyboardInterrupt
        return self


class Waiting(BaseModel):
    run_id: str
    name: str
    experiment: Path
    idea: Idea
    is_live: bool
    """False if the night must be resumed before a decision has any effect."""
