"""The result of `continue`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from contlab.agent.actions.follow_up import FollowUp
from contlab.agent.actions.seeds import Confirmation
from contlab.agent.review.records import Action
from contlab.agent.review.subjects import RunSummary, Subject, TrainingSubject

Stopped = Literal[
    "budget", "nothing_to_try", "no_experiment", "declined", "interrupted", "turn_failed", "error"
]


class Continuation(BaseModel):
    runs: list[FollowUp]
    start: RunSummary
    best: RunSummary
    confirmed: bool
    confirmation: Confirmation | None
    stopped: Stopped
    reason: str
    """Why it stopped, as a sentence."""
    verdict: str
    """How far the result can be trusted."""
    pending: list[Action]
    """The last review's actions that have not been run, advice included."""
    starter_path: Path | None
    spent: int = 0
    """The runs that it started, fresh seeds and a sweep's repeated best included."""
    learned_from: list[str] = []
    """Runs outside the lineage that guided the search. None of them can be `best`."""
    broken_limits: list[str] = []
    """The constraints that `best` is not known to meet, since no run met them all."""

    @property
    def exit_code(self) -> int:
        return {"interrupted": 130, "turn_failed": 4, "error": 4}.get(self.stopped, 0)


def verdict(start: Subject, best: Subject, found: Confirmation | None, broken: list[str]) -> str:
    if broken:
        return f"No run is known to meet the constraint on {', '.join(broken)}, so none has won."
    if found:
        return f"{'Confirmed' if found.confirmed else 'Not confirmed'}. {found.verdict}"
    if best is start:
        return "No follow-up has beaten the start, so there is nothing to confirm."
    if edited := start.edited(best):
        return (
            f"Not confirmed: {', '.join(edited)} changed between the start and the best run, so "
            "the gain may come from that edit. --seeds 3 repeats both with the current code."
        )
    if isinstance(best, TrainingSubject):
        return (
            "Not confirmed: one seed is not evidence, and the best of several runs may be luck. "
            "If the experiment has a seed parameter, --seeds 3 repeats both on fresh seeds."
        )
    return "Not confirmed: the change was chosen on the same items that measured it."
