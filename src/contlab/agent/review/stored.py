"""The agent's state in the registry: turns and checkpoints, action statuses, and memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, TypedDict, Unpack

from contlab.agent.review.freshness import why_stale
from contlab.agent.review.records import (
    KIND,
    RUN_STATUS,
    Action,
    ActionState,
    ActionStatus,
    Checkpoint,
    Memory,
    SeedVerdict,
    Turn,
    TurnState,
    check_action,
    check_turn,
)
from contlab.agent.runtimes.base import RuntimeEvent
from contlab.errors import ConflictError, NotFoundError, StoreError
from contlab.registry import Run, RunFilter, Store, Table
from contlab.registry.records import ACTIVE, new_id
from contlab.registry.store import Row
from contlab.training.stored import was_cut_short, was_pruned

_KEY = "checkpoint"
_EVENT = "runtime_event"
_MEMORY = "memory"


def load_checkpoint(store: Store, turn_id: str) -> Checkpoint | None:
    row = Table(store, turn_id, _KEY, dict[str, Any]).get(_KEY)
    if row is None:
        return None
    if row["version"] > Checkpoint.model_fields["version"].default:
        raise StoreError(f"Checkpoint {turn_id} was made by a newer contlab. Upgrade to open it.")
    return Checkpoint.model_validate(row)


def find_checkpoint(store: Store, ref: str) -> Checkpoint:
    """By its id, a unique part of one, or `latest`."""
    if ref.lower() == "latest" and (newest := latest_checkpoint(store)):
        return newest
    turn = find_turn(store, ref)
    if found := load_checkpoint(store, turn.turn_id):
        return found
    raise NotFoundError(f"Turn {turn.turn_id} has no checkpoint: it is {turn.state}.")


def latest_checkpoint(store: Store, run_id: str | None = None) -> Checkpoint | None:
    runs = store.matching(RunFilter(kinds=[KIND], parent_id=run_id))
    found = (load_checkpoint(store, run.run_id) for run in runs)
    return next(filter(None, found), None)


def find_turn(store: Store, ref: str) -> Turn:
    try:
        return _turn(store, store.find(ref, [KIND]))
    except NotFoundError:
        raise NotFoundError(
            f"There is no checkpoint {ref!r}. `contlab lineage RUN` lists a run's checkpoints."
        ) from None


def turns(store: Store, *run_ids: str) -> list[Turn]:
    """Of these runs, or else of the whole lab. Oldest first."""
    return [_turn(store, run) for run in reversed(_runs(store, run_ids))]


def record_event(store: Store, turn_id: str, event: RuntimeEvent) -> None:
    store.append_event(turn_id, _EVENT, event.model_dump())


def transcript(store: Store, turn_id: str) -> list[RuntimeEvent]:
    return [RuntimeEvent(**event.data) for event in store.events(turn_id) if event.type == _EVENT]


def end_turn(
    store: Store,
    turn_id: str,
    state: TurnState,
    *,
    reason: str | None = None,
    checkpoint: Checkpoint | None = None,
    memories: Sequence[Memory] = (),
) -> Turn:
    """The only writer of checkpoints. The checkpoint's row is what makes a turn completed."""
    check_turn(_turn(store, store.get(turn_id)).state, state, checkpoint=bool(checkpoint))
    summary: dict[str, Any] = {"turn": state}
    if checkpoint:
        row = Table(store, turn_id, _KEY, Checkpoint).row(_KEY, checkpoint)
        store.put_rows(turn_id, [row, *(_memory_row(store, entry) for entry in memories)])
        summary |= {"findings": [f.code for f in checkpoint.findings], "domain": checkpoint.domain}
    status = RUN_STATUS[state]
    return _turn(store, store.update(turn_id, status=status, summary=summary, error=reason))


def _runs(store: Store, run_ids: Sequence[str]) -> list[Run]:
    return store.runs(RunFilter(kinds=[KIND], parents=set(run_ids) or None))


def _turn(store: Store, run: Run) -> Turn:
    state: TurnState = run.summary.get("turn", "running")
    reason = run.error
    if state == "running" and store.count_rows(run.run_id, _KEY):
        state = "completed"
    elif state == "running" and run.status != "running":
        state, reason = "failed", "Its process died before the turn ended."
    return Turn(
        turn_id=run.run_id,
        kind="turn.resume" if run.params["resumes"] else "turn.start",
        runtime=run.params["runtime"],
        state=state,
        reason=reason,
        run_id=run.parent_id or "",
        resumes=run.params["resumes"],
        created=run.created,
    )


def action_status(store: Store, action: Action) -> ActionStatus:
    found = _stored_status(store, action)
    if found.state != "running" or store.is_alive(_lease(action.id)):
        return found
    # It may have ended between the read and the look at its lease.
    return _without_driver(store, _stored_status(store, action))


def pending_actions(store: Store, checkpoint: Checkpoint) -> list[Action]:
    """A stale review has none."""
    return [] if why_stale(store, checkpoint) else actions_in(store, checkpoint, "pending")


def actions_in(store: Store, checkpoint: Checkpoint, state: ActionState) -> list[Action]:
    return [action for action in checkpoint.actions if action_status(store, action).state == state]


def find_action(checkpoint: Checkpoint, action_id: str) -> Action:
    for action in checkpoint.actions:
        if action.id == action_id:
            return action
    known = ", ".join(action.id for action in checkpoint.actions) or "none"
    raise NotFoundError(
        f"Checkpoint {checkpoint.checkpoint_id} has no action {action_id!r}; it has {known}."
    )


class _Progress(TypedDict, total=False):
    checkpoint_id: str
    child_id: str | None
    error: str | None


class LockedAction:
    """An action whose lease this process holds, so that no other can change its status."""

    def __init__(self, store: Store, action: Action) -> None:
        self._table, self._id = _action_table(store, action), action.id
        found = _stored_status(store, action)
        self.status = _without_driver(store, found)
        self.was_left = found.state == "running"
        """The process that started it ended without recording how it went."""

    def check(self, state: ActionState, *, retry: bool = False) -> None:
        check_action(self._id, self.status.state, state, retry=retry)

    def move(self, state: ActionState, *, retry: bool = False, **fields: Unpack[_Progress]) -> None:
        self.check(state, retry=retry)
        self.update(state, **fields)

    def update(self, state: ActionState, **fields: Unpack[_Progress]) -> None:
        self.status = self.status.model_copy(update={"state": state, **fields})
        self._table.put(self._id, self.status)


@contextmanager
def lock_action(store: Store, action: Action) -> Iterator[LockedAction]:
    with ExitStack() as stack:
        try:
            stack.enter_context(store.lease(_lease(action.id)))
        except ConflictError:
            raise ConflictError(f"Action {action.id} is running already.") from None
        yield LockedAction(store, action)


def left_actions(store: Store, run_id: str) -> dict[str, ActionStatus]:
    """By id, those of a run's actions whose process ended while they ran."""
    statuses = Table(store, run_id, "actions", ActionStatus).items()
    running = ((id, status) for id, status in statuses if status.state == "running")
    return {id: status for id, status in running if not store.is_alive(_lease(id))}


def state_from(child: Run) -> ActionState:
    """An action goes as its child run does."""
    if child.status in ACTIVE:
        return "running"
    if was_pruned(child):
        return "done"
    return "interrupted" if was_cut_short(child) else "done" if child.status == "done" else "failed"


def _without_driver(store: Store, found: ActionStatus) -> ActionStatus:
    """A trial goes on without the process that started it."""
    if found.state != "running":
        return found
    state: ActionState = "interrupted"
    with suppress(NotFoundError):
        state = state_from(store.get(found.child_id)) if found.child_id else state
    return found.model_copy(update={"state": state})


def _stored_status(store: Store, action: Action) -> ActionStatus:
    return _action_table(store, action).get(action.id) or ActionStatus()


def _action_table(store: Store, action: Action) -> Table[ActionStatus]:
    return Table(store, action.run_id, "actions", ActionStatus)


def _lease(action_id: str) -> str:
    return f"action-{action_id}"


def seed_verdict(store: Store, run_id: str) -> SeedVerdict | None:
    return Table(store, run_id, "seeds", SeedVerdict).get("verdict")


def save_seed_verdict(store: Store, run_id: str, verdict: SeedVerdict) -> None:
    Table(store, run_id, "seeds", SeedVerdict).put("verdict", verdict)


class TrackRecord(NamedTuple):
    """How often an intervention has helped."""

    helped: int = 0
    tried: int = 0

    @property
    def success_rate(self) -> float:
        """Laplace's rule: an untried intervention stands at one half."""
        return (self.helped + 1) / (self.tried + 2)


def _memory_row(store: Store, entry: Memory) -> Row:
    return _memory_table(store, entry.checkpoint_id).row(new_id(), entry)


def remember(store: Store, entry: Memory) -> None:
    """A child run is measured once, though a killed process may have done so already."""
    known = _memory_table(store, entry.checkpoint_id).values()
    if not (entry.child_id and any(each.child_id == entry.child_id for each in known)):
        store.put_rows(entry.checkpoint_id, [_memory_row(store, entry)])


def recall(store: Store, *run_ids: str) -> list[Memory]:
    """All that was found, predicted and measured of these runs, or of any. Oldest first."""
    turns = _runs(store, run_ids)
    entries = [entry for turn in turns for entry in _memory_table(store, turn.run_id).items()]
    return [_as_known_now(entry) for _, entry in sorted(entries, key=lambda keyed: keyed[0])]


def count_memories(store: Store, kind: str | None = None) -> int:
    holding = f'"kind":"{kind}"' if kind else "{"
    return sum(1 for _ in store.rows_by_kind(KIND, _MEMORY, holding.encode()))


def verdicts(store: Store) -> list[Memory]:
    """The whole lab's measurements that say whether a follow-up helped."""
    found = (store.rows_by_kind(KIND, _MEMORY, b'"helped":' + said) for said in (b"true", b"false"))
    return [_as_known_now(Memory.model_validate_json(row)) for rows in found for row in rows]


def _as_known_now(entry: Memory) -> Memory:
    """A verdict that took no account of seeds is withdrawn."""
    is_training = entry.action and entry.action.kind == "experiment.queue_run"
    if entry.version > 1 or not is_training or entry.helped is None:
        return entry
    text = f"{entry.text.rpartition('; ')[0]}; that may be seed noise."
    return entry.model_copy(update={"helped": None, "text": text})


def track_records(entries: Iterable[Memory], domain: str) -> dict[str, TrackRecord]:
    """By intervention. A follow-up that could not tell counts neither way."""
    records: dict[str, TrackRecord] = {}
    for entry in entries:
        intervention = entry.action and entry.action.intervention
        if intervention and entry.helped is not None and entry.domain == domain:
            helped, tried = records.get(intervention, TrackRecord())
            records[intervention] = TrackRecord(helped + entry.helped, tried + 1)
    return records


def _memory_table(store: Store, checkpoint_id: str) -> Table[Memory]:
    return Table(store, checkpoint_id, _MEMORY, Memory)
