"""What the agent stores, and which changes of state are legal.

The models are stored formats: add fields, and never change one's meaning.
"""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from contlab.errors import ConflictError
from contlab.knowledge.findings import Finding, NotAssessable
from contlab.knowledge.records import Stage
from contlab.registry import Status
from contlab.training.experiment import Value
from contlab.training.signals.primary import Primary

KIND = "review"
"""The kind of run that holds one turn. Its parent is the run that was reviewed."""

SEED_CHECK = "seed-check"
"""The tag of a run that repeats a configuration on a fresh seed, and is no follow-up."""

FROM_SWEEP = "sweep:"
"""With a sweep's id, the tag of the run that repeats the sweep's best configuration."""

_NEWEST_KEPT = 40

TurnKind = Literal["turn.start", "turn.resume"]
TurnState = Literal["running", "completed", "rejected", "failed", "cancelled"]
ActionState = Literal["pending", "dismissed", "running", "done", "failed", "interrupted"]
TURN: dict[TurnState, tuple[TurnState, ...]] = {
    "running": ("completed", "rejected", "failed", "cancelled"),
    "completed": (),
    "rejected": (),
    "failed": (),
    "cancelled": (),
}

ACTION: dict[ActionState, tuple[ActionState, ...]] = {
    "pending": ("running", "dismissed"),
    "running": ("done", "failed", "interrupted"),
    "interrupted": ("dismissed",),
    "dismissed": ("pending",),
    "done": (),
    "failed": (),
}

RUN_STATUS: dict[TurnState, Status] = {
    "running": "running",
    "completed": "done",
    "rejected": "failed",
    "failed": "failed",
    "cancelled": "cancelled",
}
"""A turn is kept as a run of kind `review`, whose status follows the turn's state."""

REVIEWABLE: tuple[Status, ...] = ("done", "failed", "cancelled", "interrupted", "running")
"""A live run can be reviewed as far as it has got. A queued one has nothing to show."""

CONTINUABLE: tuple[Status, ...] = ("done", "failed", "cancelled", "interrupted")


class Action(BaseModel):
    id: str
    """Made from the run, kind and parameters, so that two reviews cannot queue one thing twice."""
    kind: str
    params: dict[str, Value]
    """Only what changes."""
    rationale: str
    run_id: str
    finding: str | None = None
    intervention: str | None = None
    sources: list[str] = []
    predicted: float | None = None

    @property
    def label(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.params.items())
        does = "train with" if self.kind == "experiment.queue_run" and changes else self.kind
        return f"{does} {changes}".strip()


class ActionStatus(BaseModel):
    version: int = 1
    state: ActionState = "pending"
    checkpoint_id: str | None = None
    """Where it was started or dismissed from."""
    child_id: str | None = None
    error: str | None = None


class Decision(BaseModel):
    action: Action
    allowed: bool
    rules: list[str]
    """The policy rule that refused it, or all that it passed."""
    reason: str


class Seen(BaseModel):
    """How far a run had got when it was reviewed."""

    early: bool
    """It was still going."""
    log: str = ""
    """A hash of what it had logged."""


class Checkpoint(BaseModel):
    """All that a later turn needs. It is written once, and shares its id with its turn."""

    version: int = 1
    checkpoint_id: str
    parent_id: str | None
    run_id: str
    created: datetime
    runtime: str
    domain: str
    stage: Stage
    corpus_version: str
    metric: str | None
    """The user's choice of metric, which a resumed turn keeps."""
    primary: Primary | None
    picked: str
    notes: list[str]
    findings: list[Finding]
    not_assessable: list[NotAssessable]
    asked: str | None
    message: str
    citations: list[str]
    actions: list[Action]
    """Those that were pending when it was written, the best first."""
    pending_follow_up_action_ids: list[str]
    decisions: list[Decision]
    lineage: list[str]
    """The runs that the turn knew of, as `abridged` leaves them."""
    seen: Seen | None = None


def abridged(lineage: list[str]) -> list[str]:
    """The first run and the newest, so that storage does not grow as the square of a search."""
    return [*lineage[:1], *lineage[1:][-_NEWEST_KEPT:]]


class Turn(BaseModel):
    turn_id: str
    kind: TurnKind
    runtime: str
    state: TurnState
    reason: str | None = None
    run_id: str
    resumes: str | None = None
    """The checkpoint that it started from."""
    created: datetime


class Memory(BaseModel):
    version: int = 2
    """In version 1, a training run's `helped` may have been seed noise."""
    kind: Literal["review", "prediction", "measurement"]
    time: datetime
    checkpoint_id: str
    run_id: str
    domain: str
    text: str
    findings: list[Finding] = []
    action: Action | None = None
    child_id: str | None = None
    metric: str | None = None
    before: float | None = None
    after: float | None = None
    helped: bool | None = None
    """None where the follow-up cannot tell, as when it met errors."""
    edited: list[str] = []
    """The code files that changed between the two runs."""
    why: str = ""
    """How far `helped` can be trusted, as a clause."""


class SeedVerdict(BaseModel):
    """What fresh seeds last said of a follow-up, against the run that the search began with."""

    version: int = 1
    start_id: str
    confirmed: bool
    verdict: str


def check_turn(old: TurnState, new: TurnState, *, checkpoint: bool) -> None:
    """A turn ends once, and writes a checkpoint exactly when it completes."""
    if new not in TURN[old]:
        raise ConflictError(f"A turn that is {old} cannot become {new}.")
    if checkpoint != (new == "completed"):
        raise ConflictError("A turn writes a checkpoint when it completes, and only then.")


def check_action(action_id: str, old: ActionState, new: ActionState, *, retry: bool) -> None:
    """An interrupted action may have spent something, so it starts again only with `retry`."""
    if new in ACTION[old] or (retry and (old, new) == ("interrupted", "running")):
        return
    advice = (
        f" `contlab continue RUN --action {action_id}` runs it again."
        if old == "interrupted"
        else ""
    )
    raise ConflictError(f"Action {action_id} is {old}, so it cannot become {new}.{advice}")


def check_run(run_id: str, status: Status, allowed: tuple[Status, ...]) -> None:
    if status not in allowed:
        raise ConflictError(f"Run {run_id} is still {status}. Wait for it, or stop it first.")
