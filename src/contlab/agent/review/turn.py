"""One turn of a review: brief the runtime, audit its answer, apply the policy, and store it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

from contlab import progress
from contlab.agent import runtimes
from contlab.agent.review import audit, stored
from contlab.agent.review.brief import INSTRUCTIONS, Brief, brief, prompt, within
from contlab.agent.review.policy import ActionType, AvailableActions
from contlab.agent.review.records import (
    KIND,
    REVIEWABLE,
    Action,
    Checkpoint,
    Decision,
    Memory,
    Turn,
    TurnState,
    abridged,
    check_run,
)
from contlab.agent.review.report import save_starter
from contlab.agent.review.subjects import KINDS, Subject, subject_of
from contlab.agent.review.tools import Tools
from contlab.agent.runtimes.base import Answer, Question, RuntimeEvent, RuntimeFailure
from contlab.agent.runtimes.envelope import ADVICE, Envelope, Figure, UnreadableError, parse
from contlab.errors import ContlabError, InputError
from contlab.knowledge.findings import Evidence, Finding, said_once
from contlab.settings import without_secrets

MAX_MESSAGE = 20_000  # room for a pasted traceback; every later brief on the branch repeats it


class TurnError(ContlabError):
    """The turn ended with no checkpoint."""

    def __init__(self, turn: Turn) -> None:
        ended = "was rejected by the audit" if turn.state == "rejected" else turn.state
        super().__init__(
            f"The {turn.runtime} turn {ended}. {turn.reason} Nothing was queued or remembered. "
            f"`contlab lineage {turn.turn_id}` shows the transcript."
        )
        self.turn = turn
        self.exit_code = 1 if turn.state == "rejected" else 2


@dataclass(frozen=True)
class TurnRequest:
    runtime: str
    resumes: Checkpoint | None = None
    message: str | None = None
    on_event: Callable[[RuntimeEvent], None] | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    api_key_env: str | None = None
    verdicts: Sequence[Memory] | None = None
    """As `stored.verdicts`, from a caller that keeps them up to date."""


def take_turn(
    subject: Subject, types: Sequence[ActionType[Any]], request: TurnRequest
) -> Checkpoint:
    """Whatever is wrong with the request is raised before a turn is recorded."""
    check_run(subject.run_id, subject.run.status, REVIEWABLE)
    if len(request.message or "") > MAX_MESSAGE:
        raise InputError(f"The message is longer than the limit of {MAX_MESSAGE:,} characters.")
    turn = _Turn(subject.assessed(), AvailableActions(types, subject), request)
    resumes = request.resumes.checkpoint_id if request.resumes else None
    params = {"runtime": request.runtime, "resumes": resumes}
    name, store = subject.run.name, subject.store
    with store.start(KIND, name=name, parent_id=subject.run_id, params=params) as run:
        try:
            return turn.take(run.run_id)
        except BaseException as error:
            state, reason = _ending(error)
            reason = without_secrets(reason)
            ended = stored.end_turn(store, run.run_id, state, reason=reason)
            if isinstance(error, audit.RejectedError | RuntimeFailure | runtimes.StoppedError):
                raise TurnError(ended) from None
            raise


def _ending(error: BaseException) -> tuple[TurnState, str]:
    if isinstance(error, KeyboardInterrupt | runtimes.StoppedError):
        return "cancelled", "It was stopped."
    return "rejected" if isinstance(error, audit.RejectedError) else "failed", str(error)


class _Turn:
    id: str

    def __init__(self, subject: Subject, available: AvailableActions, request: TurnRequest) -> None:
        self.subject, self.available, self.request, self.store = (
            subject,
            available,
            request,
            subject.store,
        )
        self.runtime = runtimes.require(request.runtime, request.api_key_env)
        self.seconds = runtimes.time_limit()
        self.message = without_secrets((request.message or "").strip()) or None
        self.events: list[RuntimeEvent] = []
        self._task = progress.Task("")

    def take(self, turn_id: str) -> Checkpoint:
        self.id = turn_id
        with progress.task(f"Reviewing with {self.request.runtime}") as self._task:
            self._phase("observe")
            self._phase("retrieve")
            resumes, for_rules = self.request.resumes, self.request.runtime == "rules"
            verdicts = self.request.verdicts
            if verdicts is None:
                verdicts = stored.verdicts(self.store)
            told = brief(self.available, verdicts, resumes, self.message, for_rules=for_rules)
            self._phase("runtime")
            envelope = self._envelope(told)
            self._phase("audit")
            claimed = audit.audit(envelope, self.events, self.subject.corpus, self._true_value)
            self._phase("policy")
            decisions = self._decide(told.pending, envelope)
            self._phase("checkpoint")
        checkpoint = self._checkpoint(envelope, claimed, decisions)
        save_starter(self.subject, self.id)
        remembered = [_memory_of(checkpoint)]
        stored.end_turn(
            self.store, self.id, "completed", checkpoint=checkpoint, memories=remembered
        )
        return checkpoint

    def _envelope(self, told: Brief) -> Envelope:
        answer = self._ask(told, self._thread())
        try:
            return parse(without_secrets(answer.text))
        except UnreadableError as problem:
            self._phase("repair")
            answer = self._ask(told, answer.thread, str(problem))
        try:
            return parse(without_secrets(answer.text))
        except UnreadableError as problem:
            raise audit.RejectedError(
                f"Its answer was not an envelope, even after one repair turn: {problem}."
            ) from None

    def _ask(self, told: Brief, thread: str | None, problem: str | None = None) -> Answer:
        question = Question(
            INSTRUCTIONS,
            prompt(told, problem),
            partial(within, told, problem),
            self.store,
            Tools(self.store).named(Tools.NAMES),
            self._emit,
            thread,
            told.draft(),
            None if told.computed_answer else self.message,
        )
        self._emit(RuntimeEvent(kind="prompt", text=question.prompt))
        try:
            answer = runtimes.ask(self.runtime, question, self.seconds, self.request.stop)
        except RuntimeFailure:
            audit.check_calls(self.events, Tools.NAMES)
            raise
        self._emit(RuntimeEvent(kind="answer", text=answer.text))
        audit.check_calls(self.events, Tools.NAMES)
        return answer

    def _thread(self) -> str | None:
        """The runtime's thread to resume, unless another branch has already continued it."""
        resumes = self.request.resumes
        if resumes is None or resumes.runtime != self.request.runtime:
            return None
        turns = stored.turns(self.store, self.subject.run_id)
        if any(t.resumes == resumes.checkpoint_id and t.turn_id < self.id for t in turns):
            return None
        events = stored.transcript(self.store, resumes.checkpoint_id)
        return next((event.text for event in reversed(events) if event.kind == "thread"), None)

    def _true_value(self, figure: Figure) -> Evidence:
        run, subject = self.store.find(figure.run, KINDS), self.subject
        if run.run_id != subject.run_id:
            subject = subject_of(self.store, subject.corpus, run)
        return subject.point(figure.series, figure.step)

    def _decide(self, inherited: list[Action], envelope: Envelope) -> list[Decision]:
        """Inherited actions fill the pending limit first, advice last. New ones head the list."""
        proposed = {a.id: a for a in map(self.available.policy.action, envelope.actions)}
        decided: dict[str, Decision] = {}
        everything = {action.id: action for action in inherited} | proposed
        for action in sorted(everything.values(), key=lambda action: action.kind == ADVICE):
            pending = [each.action for each in decided.values() if each.allowed]
            decided[action.id] = self._decision(action, pending)
        shown = [decided[id] for id in proposed | everything]
        return sorted(shown, key=lambda decision: decision.action.kind == ADVICE)

    def _decision(self, action: Action, pending: list[Action]) -> Decision:
        decision = self.available.policy.decide(action, pending)
        state = stored.action_status(self.store, action).state
        if decision.allowed and state != "pending":
            reason = f"This action is {state} already."
            return Decision(action=action, allowed=False, rules=["at-most-once"], reason=reason)
        return decision

    def _checkpoint(
        self, envelope: Envelope, claimed: list[Finding], decisions: list[Decision]
    ) -> Checkpoint:
        subject, found, resumes = self.subject, self.subject.assessment, self.request.resumes
        observed = {finding.code for finding in found.findings}
        findings = [*found.findings, *(each for each in claimed if each.code not in observed)]
        allowed = [decision.action for decision in decisions if decision.allowed]
        cited = chain(*(each.sources for each in findings), *(each.sources for each in allowed))
        return Checkpoint(
            checkpoint_id=self.id,
            parent_id=resumes.checkpoint_id if resumes else None,
            run_id=subject.run_id,
            created=datetime.now(UTC),
            runtime=self.request.runtime,
            domain=found.domain,
            stage=found.stage,
            corpus_version=subject.corpus.version,
            metric=subject.metric,
            primary=subject.primary,
            picked=subject.picked,
            notes=subject.notes,
            findings=findings,
            not_assessable=found.not_assessable,
            asked=self.message,
            message=envelope.message,
            citations=list(dict.fromkeys([*envelope.citations, *cited])),
            actions=allowed,
            pending_follow_up_action_ids=[action.id for action in allowed],
            decisions=decisions,
            lineage=abridged([each.run_id for each in subject.lineage]),
            seen=subject.seen,
        )

    def _phase(self, name: str) -> None:
        self._record(RuntimeEvent(kind="phase", name=name))

    def _emit(self, event: RuntimeEvent) -> None:
        self._record(event.without_secrets())

    def _record(self, event: RuntimeEvent) -> None:
        self.events.append(event)
        self._task.detail = event.name
        stored.record_event(self.store, self.id, event)
        if self.request.on_event:
            self.request.on_event(event)


def _memory_of(checkpoint: Checkpoint) -> Memory:
    said = [
        finding.summary + (" (A hypothesis.)" if finding.basis == "hypothesis" else "")
        for finding in said_once(checkpoint.findings)
    ]
    asked = [f"The researcher wrote: {checkpoint.asked}"] if checkpoint.asked else []
    return Memory(
        kind="review",
        time=checkpoint.created,
        checkpoint_id=checkpoint.checkpoint_id,
        run_id=checkpoint.run_id,
        domain=checkpoint.domain,
        text=" ".join([f"Review of {checkpoint.run_id}:", *(said or ["no finding."]), *asked]),
        findings=checkpoint.findings,
    )
