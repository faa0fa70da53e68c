"""An agent's items: what is sent first, and the verdict on a trajectory. No tool runs here."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.acting import dialogue
from contlab.evaluation.acting.checks import Fault, calls_fault, state_differences
from contlab.evaluation.acting.plan import AgentPlan
from contlab.evaluation.acting.task import Task, read_task
from contlab.evaluation.acting.trajectory import Finished, Trajectory, written
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.prompts import messages, text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.routing.contract import Offer, system_prompt
from contlab.evaluation.routing.tools import Tool
from contlab.evaluation.scoring import Scoring, unanswered
from contlab.evaluation.suite import Ask, Explanation, Outcome
from contlab.models.calls import Message, Reply
from contlab.models.finishes import UNFINISHED, failure_kind
from contlab.models.stored import stored_source
from contlab.verifiers import Verifier, jsontext
from contlab.verifiers.base import excerpt
from contlab.verifiers.specs import NoTargetError

Grade = Callable[[Reply], Awaitable[Outcome]]
_MOST_DIFFERENCES = 5  # enough to see the cause


class AgentSuite:
    def __init__(self, plan: Plan, scoring: Scoring) -> None:
        self.agent, self._scoring = AgentPlan.of(plan), scoring
        self._native = plan.suite_options.get("tools") == "native"
        self._by_function = bool(plan.verifier_function)

    def check(self, item: Item, variants: Sequence[Variant]) -> None:
        read_task(item, self.agent)
        self._verifier(item)
        for variant in variants:
            if stored_source(variant.model):
                raise InputError(f"{variant.model} is a stored reply, which cannot call tools.")
            messages(item, variant.prompt, None)

    def offer(self, task: Task) -> Offer:
        tools = (Tool(**each) for s in task.sources for each in self.agent.listing(s).tools)
        wanted = task.offered
        return Offer(tuple(t for t in tools if wanted is None or t.name in wanted), self._native)

    def opening(self, item: Item, variant: Variant, task: Task) -> list[Message]:
        contract = dialogue.instructions(self.offer(task))
        return messages(item, variant.prompt, system_prompt(variant.system, task.system, contract))

    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome:
        """The first request alone, for an estimate. An `Actor` goes on from there."""
        task = read_task(item, self.agent)
        reply = await ask(self.opening(item, variant, task), self.offer(task).declarations())
        if reply.shown:
            raise InputError("An agent's reply cannot be scored without running its tools.")
        return Outcome()

    def last_request(
        self, item: Item, variant: Variant, result: Result
    ) -> tuple[list[Message], list[dict[str, Any]] | None]:
        task = read_task(item, self.agent)
        offer, chat = self.offer(task), self.opening(item, variant, task)
        steps = Trajectory.of(result).steps[:-1]
        for reply, step in zip(result.replies, steps, strict=False):
            chat += dialogue.exchange(reply, step, offer, chat)
        return chat, offer.declarations()

    def explain(self, item: Item, variant: Variant, result: Result) -> Explanation:
        task = read_task(item, self.agent)
        verifier = self._verifier(item)
        calls = [written(call.tool, call.arguments) for call in task.expected_calls or ()]
        parts = {
            "Answer": verifier.describe() if verifier else item.target,
            "Calls": task.expected_calls is not None and (", ".join(calls) or "none"),
            "End state": task.expected_state and jsontext.dumps(task.expected_state),
            "State check": self.agent.state_check,
        }
        return Explanation(
            expected="\n".join(f"{name}: {due}" for name, due in parts.items() if due),
            asked=text_of(messages(item, variant.prompt, None)[-1]),
            got=result.replies[-1].shown if result.replies else result.error or "",
        )

    async def score(self, item: Item, finished: Finished, grade: Grade | None) -> Outcome:
        """A metric for each part that the item gives. It passes only if all of them do."""
        task, trajectory = read_task(item, self.agent), finished.trajectory
        unfinished = _unfinished(finished)
        parts = self._parts(task, trajectory)
        outcome = await self._answer(item, finished.replies[-1], unfinished, grade)
        # What an unfinished attempt left undone says nothing more.
        faults = [unfinished] if unfinished else list(filter(None, parts.values()))
        if outcome.score is not None:
            only_scores = outcome.passed is None
            outcome.metrics["answer"] = (
                outcome.score if only_scores else float(bool(outcome.passed))
            )
            if outcome.kind and not unfinished:
                faults.append(_answer_fault(outcome, len(trajectory.steps)))
        else:
            outcome = Outcome(True, 1.0) if parts else Outcome()
        outcome.metrics |= {name: float(fault is None) for name, fault in parts.items()}
        if faults:
            if not (unfinished or parts.get("calls")):
                faults = [*_failed_tools(trajectory), *faults]
            outcome.kind = faults[0].kind
            outcome.detail["message"] = " ".join(map(_sentence, faults))
            outcome.detail["failed_step"] = faults[0].step
        if outcome.score is not None and (unfinished or any(parts.values())):
            outcome.passed, outcome.score = None if outcome.passed is None else False, 0.0
        return outcome

    def _parts(self, task: Task, trajectory: Trajectory) -> dict[str, Fault | None]:
        parts: dict[str, Fault | None] = {}
        if (due := task.expected_calls) is not None:
            tools = self.offer(task).tools
            parts["calls"] = calls_fault(due, trajectory.calls, tools, self.agent.match_calls)
        if task.expected_state or trajectory.objection is not None:
            found = state_differences(task.expected_state or {}, trajectory.state or {})
            said = "; ".join(filter(None, [*found[:_MOST_DIFFERENCES], trajectory.objection]))
            parts["state"] = Fault("wrong_state", f"In the end state, {said}") if said else None
        return parts

    async def _answer(
        self, item: Item, reply: Reply, unfinished: Fault | None, grade: Grade | None
    ) -> Outcome:
        """A call that was left open is no answer, whatever words it holds."""
        reply = Reply("") if unfinished else reply
        if grade:
            kind = unanswered(reply)
            return Outcome(False, 0.0, kind) if kind else await grade(reply)
        if self._verifier(item) or self._by_function:
            return await self._scoring.score(item, reply)
        return Outcome()

    def _verifier(self, item: Item) -> Verifier | None:
        """An item may check only what the agent does, and then needs no target."""
        try:
            return self._scoring.verifier(item.verifier, item.reference)
        except NoTargetError:
            task = read_task(item, self.agent)
            if task.expected_calls is None and not (task.expected_state or self.agent.state_check):
                raise
            return None


def _unfinished(finished: Finished) -> Fault | None:
    steps = finished.trajectory.steps
    if steps[-1].calls:
        last = steps[-1].calls[-1]
        return Fault(
            "step_limit",
            f"No answer within --max-steps {len(steps)}. The last call, {last}, "
            f"gave: {excerpt(last.result, 200)}",
            len(steps),
        )
    kind = failure_kind(finished.replies[-1])
    return Fault(kind, UNFINISHED[kind], len(steps)) if kind else None


def _answer_fault(outcome: Outcome, step: int) -> Fault:
    verdict = outcome.detail.get("verdict")
    why = outcome.detail.get("message") or (verdict.message if verdict else "")
    said = "The answer is empty" if outcome.kind == "empty_response" else "The answer fails"
    return Fault(outcome.kind or "", f"{said}: {why}" if why else said, step)


def _failed_tools(trajectory: Trajectory) -> list[Fault]:
    """The first tool whose last call raised an error. The fault may be the tool's own."""
    last = {use.tool: (step, use) for step, use in trajectory.calls if use.status != "invalid"}
    return [
        Fault("tool_failed", f"{use} gave: {excerpt(use.result, 300)}", step)
        for step, use in last.values()
        if use.status == "failed"
    ][:1]


def _sentence(fault: Fault) -> str:
    where = f"Step {fault.step}: " if fault.step else ""
    return f"{where}{excerpt(fault.message, 700).rstrip('.')}."
