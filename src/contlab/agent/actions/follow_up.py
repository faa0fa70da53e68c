"""Run one action, at most once, and remember what was predicted and what was measured."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import Literal

from contlab import progress, settings
from contlab.agent.actions import TYPES
from contlab.agent.actions.training import QueueRun
from contlab.agent.review import stored
from contlab.agent.review.freshness import check_current
from contlab.agent.review.policy import ActionContext, AvailableActions
from contlab.agent.review.records import (
    CONTINUABLE,
    Action,
    ActionStatus,
    Checkpoint,
    Memory,
    check_run,
)
from contlab.agent.review.subjects import (
    KINDS,
    Effect,
    RunSummary,
    Subject,
    TrainingSubject,
    subject_of,
)
from contlab.agent.runtimes.envelope import ADVICE
from contlab.agent.search.pruning import Pruner
from contlab.errors import ConflictError, InputError, NotFoundError, StoreError
from contlab.execution.jobs import Executor
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.findings import figure
from contlab.knowledge.records import Intervention
from contlab.registry import Run, Store
from contlab.registry.records import ACTIVE
from contlab.training.stored import job_of, was_pruned
from contlab.training.trials import following


class FollowUp(RunSummary):
    """The child run, with the action that made it."""

    action: Action
    before: float | None
    after: float | None
    helped: bool | None
    worse: bool = False
    """It did not help, and `after` is worse than `before`."""
    edited: list[str]
    """The code files that changed since its parent ran."""
    why: str = ""
    """How far `helped` can be trusted, as a clause."""
    pruned: bool = False
    """It was stopped early for being behind the best run, so its last value does not count."""
    broken_limits: list[str] = []
    """The constraints that it is not known to meet."""


class ClaimedAction:
    """An action that only this caller may run. Any other claim on it gets a `ConflictError`."""

    def __init__(
        self,
        store: Store,
        ref: str | Checkpoint,
        action_id: str,
        *,
        retry: bool = False,
        left: bool = False,
        known: Subject | None = None,
    ) -> None:
        """`ref` is a checkpoint or its name. `retry` runs an interrupted action again.

        `left` takes over one whose trial was started by a process that has since ended.
        `known` is a run that the caller has read, and whose lineage it keeps from being deleted.
        """
        checkpoint = stored.find_checkpoint(store, ref) if isinstance(ref, str) else ref
        subject = _subject_of(store, checkpoint, known)
        action = stored.find_action(checkpoint, action_id)
        if action.kind == ADVICE:
            raise InputError(f"Action {action.id} is advice, which only a person can carry out.")
        self.subject, self.checkpoint, self.action = subject, checkpoint, action
        self.measurement: Memory | None = None
        self._type = next(each for each in TYPES if each.name == action.kind)
        with ExitStack() as stack:
            self._locked = stack.enter_context(stored.lock_action(store, action))
            if known is None:
                stack.enter_context(store.depending_on(subject.run_id))
            if left and not self._locked.was_left:
                raise ConflictError(f"Action {action.id} has been picked up already.")
            if not left:
                self._begin(retry)
            self._lease = stack.pop_all()

    def _begin(self, retry: bool) -> None:
        self._locked.check("running", retry=retry)
        check_run(self.subject.run_id, self.subject.run.status, CONTINUABLE)
        check_current(self.subject.store, self.checkpoint)
        AvailableActions(TYPES, self.subject).policy.require(self.action)
        # First, so that no action runs without its prediction.
        prediction = self._memory("prediction", f"expected: {self._expectation()}")
        stored.remember(self.subject.store, prediction)
        checkpoint_id = self.checkpoint.checkpoint_id
        self._locked.move("running", retry=retry, checkpoint_id=checkpoint_id, child_id=None)

    def run(
        self,
        stop: threading.Event | None = None,
        executor: Executor | None = None,
        parallel: bool = False,
        pruner: Pruner | None = None,
    ) -> FollowUp:
        """Blocks until the child run ends. May be called from another thread."""
        context = ActionContext(
            self.action,
            stop or threading.Event(),
            lambda child: self._locked.update("running", child_id=child.run_id),
            executor,
            parallel,
            pruner,
        )
        return self._record(lambda: self._type.run(self.subject, context))

    def pick_up(self, stop: threading.Event | None = None) -> FollowUp:
        """As `run`, for an action that was claimed as `left`."""
        child_id = self._locked.status.child_id or ""
        return self._record(lambda: following.see_through(self.subject.store, child_id, stop))

    def _record(self, work: Callable[[], Run]) -> FollowUp:
        with self._lease:
            try:
                child = work()
            except (progress.Leaving, StoreError):
                raise  # its trial goes on, and is picked up later
            except BaseException as error:
                # One that was refused or stopped may be asked for again.
                broke = isinstance(error, Exception) and not isinstance(error, InputError)
                failed = broke and self._locked.status.child_id
                reason = settings.redact(str(error)) or None
                self._locked.update("failed" if failed else "interrupted", error=reason)
                raise
            measured = self._measured(child)
            state = stored.state_from(child)
            self._locked.update(state, child_id=child.run_id, error=child.error)
        return measured

    def _measured(self, child: Run) -> FollowUp:
        effect = Effect(None, None, None)
        seen, broken, pruned = RunSummary(**dict(child)), [], was_pruned(child)
        self.subject.tree.refresh(self.subject.store)
        with suppress(InputError):  # its log lacks the metric, which its error says
            effect = self._type.measure(self.subject, child)
            if child.kind in KINDS:
                if child.kind == self.subject.run.kind:
                    made = self.subject.like(child)
                else:
                    made = subject_of(self.subject.store, self.subject.corpus, child)
                seen = RunSummary.of(made)
                if isinstance(made, TrainingSubject) and made.value is not None:
                    broken = made.scored.broken_limits
        if pruned:
            effect = effect._replace(why="it was stopped early, because it was behind the best run")
        elif broken:
            why = f"it is not known to meet the constraint on {', '.join(broken)}"
            effect = effect._replace(helped=None, why=why)
        metric = seen.primary.metric if seen.primary else None
        direction = seen.primary.direction if seen.primary else None
        worse = effect.is_worse(lower_is_better=direction == "min")
        text = f"measured in {child.run_id} ({child.status}): {_in_words(metric, effect, worse)}"
        measured = {"child_id": child.run_id, "metric": metric, **effect._asdict()}
        self.measurement = Memory(**dict(self._memory("measurement", text)) | measured)
        stored.remember(self.subject.store, self.measurement)
        return FollowUp(
            **dict(seen),
            action=self.action,
            worse=worse,
            pruned=pruned,
            broken_limits=broken,
            **effect._asdict(),
        )

    def _expectation(self) -> str:
        if self.action.predicted is not None:
            return f"a value of {figure(self.action.predicted)}."
        cited = self.subject.corpus.records.get(self.action.intervention or "")
        return cited.effect if isinstance(cited, Intervention) else self.action.rationale

    def _memory(self, kind: Literal["prediction", "measurement"], text: str) -> Memory:
        action = self.action
        answers = f" for {action.finding}" if action.finding else ""
        tried = f" ({action.intervention})" if action.intervention else ""
        return Memory(
            kind=kind,
            time=datetime.now(UTC),
            checkpoint_id=self.checkpoint.checkpoint_id,
            run_id=action.run_id,
            domain=self.checkpoint.domain,
            text=f"{action.label}{tried}{answers}, {text}",
            action=action,
        )


def _subject_of(store: Store, checkpoint: Checkpoint, known: Subject | None) -> Subject:
    """The checkpoint's run as it is now, since a person may have taken long to approve."""
    corpus, run = load_corpus(), store.get(checkpoint.run_id)
    wanted = corpus, run, checkpoint.metric
    if isinstance(known, TrainingSubject) and (known.corpus, known.run, known.metric) == wanted:
        known.refresh()
        return known
    return subject_of(store, corpus, run, checkpoint.metric)


def left_behind(store: Store, runs: Iterable[Run], *, live: bool) -> Iterator[ClaimedAction]:
    """Claim the trials that ended processes started from these runs: ended ones, or `live` too."""
    for run in runs:
        for action_id, status in stored.left_actions(store, run.run_id).items():
            with suppress(ConflictError, NotFoundError):  # taken by another process, or deleted
                checkpoint = stored.find_checkpoint(store, status.checkpoint_id or "")
                action = stored.find_action(checkpoint, action_id)
                if action.kind != QueueRun.name:
                    continue
                child = store.get(status.child_id) if status.child_id else None
                if child is None or _never_began(store, child):
                    _offer_again(store, action, status)
                elif child.status in ("done", "failed") or (live and child.status in ACTIVE):
                    yield ClaimedAction(store, checkpoint, action_id, left=True)


def _never_began(store: Store, child: Run) -> bool:
    is_job = "code_hash" in child.provenance  # an older run has no heartbeat either
    began = job_of(store, child.run_id).heartbeat.exists()
    return child.status == "interrupted" and is_job and not began


def _offer_again(store: Store, action: Action, seen: ActionStatus) -> None:
    """Make it pending again, since its trial never began."""
    with stored.lock_action(store, action) as locked:
        if locked.was_left and locked.status.child_id == seen.child_id:
            locked.update("pending", child_id=None)


def dismiss_action(store: Store, ref: str, action_id: str) -> ActionStatus:
    checkpoint = stored.find_checkpoint(store, ref)
    with stored.lock_action(store, stored.find_action(checkpoint, action_id)) as locked:
        locked.move("dismissed", checkpoint_id=checkpoint.checkpoint_id)
        return locked.status


def restore_action(store: Store, ref: str, action_id: str) -> ActionStatus:
    """Undo a dismissal. One that had been started may have spent something, so it stays so."""
    checkpoint = stored.find_checkpoint(store, ref)
    with stored.lock_action(store, stored.find_action(checkpoint, action_id)) as locked:
        locked.check("pending")
        locked.update("interrupted" if locked.status.child_id else "pending")
        return locked.status


def _in_words(metric: str | None, effect: Effect, worse: bool) -> str:
    before, after = ("no value" if each is None else figure(each) for each in effect[:2])
    verdict = {True: "it helped", False: "it did not help", None: "that settles nothing"}
    if worse:
        verdict[False] = "that is worse"
    if effect.edited:
        verdict[None] = f"the code changed too ({', '.join(effect.edited)}), so {verdict[None]}"
    said = verdict[effect.helped] + (f" ({effect.why})" if effect.why else "")
    return f"{metric or 'the metric'} went from {before} to {after}; {said}."
