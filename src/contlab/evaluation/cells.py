"""Ask a model one item, score its reply, and store the result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from contlab import progress, settings
from contlab.evaluation.datasets.columns import digest
from contlab.evaluation.judge import conversations
from contlab.evaluation.judge.grading import Grader
from contlab.evaluation.metrics.measuring import Measuring
from contlab.evaluation.plan import Judge, Plan, Variant
from contlab.evaluation.records import Item, Result, row_of
from contlab.evaluation.stored import Evaluation, cell_key, reply_key
from contlab.evaluation.suite import Attempting, Outcome
from contlab.execution.writer import Journal, Writer
from contlab.models.calls import CallError, Message, Model, Reply
from contlab.models.client import ModelClient, ReplyJournal

if TYPE_CHECKING:
    from contlab.evaluation.acting.actor import Actor
    from contlab.evaluation.stopping import Rule


@dataclass(slots=True)
class Cell:
    item: Item
    variant: Variant
    sample: int
    replies: list[Reply] = field(default_factory=list)
    detail: dict[str, Any] = field(default_factory=dict)
    """Evidence that is kept even if the attempt ends in an error."""


def lane(evaluation: Evaluation, number: int) -> Iterator[tuple[str, Cell]]:
    """The cells of one variant, as a stream."""
    variant = evaluation.plan.variants[number]
    for key, item in evaluation.items.items():
        for sample in range(evaluation.plan.samples):
            yield (
                cell_key(key, number, sample),
                Cell(item, conversations.for_item(variant, item), sample),
            )


class Attempts:
    """Asks and scores one cell at a time, for `run_cells`."""

    def __init__(
        self,
        plan: Plan,
        suite: Attempting,
        client: ModelClient,
        models: Mapping[str, Model],
        replies: ReplyJournal,
        grader: Grader,
        measuring: Measuring | None = None,
        earlier: Evaluation | None = None,
        actor: "Actor | None" = None,
    ) -> None:
        """`earlier` is the run that this one scores again."""
        self._plan, self._grader, self._earlier = plan, grader, earlier
        self._measuring, self._actor = measuring, actor
        self._suite, self._client, self._models, self._replies = suite, client, models, replies
        self._secrets = settings.secrets(short_keys=True)

    async def run(self, key: str, cell: Cell) -> Result:
        before = self._earlier.results.get(key) if self._earlier else None
        if before and before.status != "error" and self._plan.keeps_verdicts:
            result = before
        else:
            result = _result(cell, await self._attempt(key, cell))
        if not (self._measuring and self._measuring.has_work(result)):
            return result

        async def grade(number: int, judge: Judge, item: Item, reply: Reply) -> Outcome:
            return await self._grader.grade(judge, f"{key}/m{number}", item, cell.variant, reply)

        await self._measuring.measure(cell.item, result, grade, before)
        return result

    async def _attempt(self, key: str, cell: Cell) -> Outcome:
        model = self._models[cell.variant.model]
        row = row_of(cell.item) if model.takes_row else None

        async def ask(
            messages: list[Message],
            tools: list[dict[str, Any]] | None = None,
            continuations: list[str] | None = None,
        ) -> Reply:
            turn = len(cell.replies)
            request = cell.variant.request(
                messages, tools, cell.sample, continuations=continuations, row=row
            )
            # A tool that is run again may answer otherwise, and a stored reply then no longer fits.
            place = reply_key(key, turn) + (f"/{digest(messages)}" if self._actor and turn else "")
            reply = await self._client.ask(model, request, self._replies, place)
            cell.replies.append(reply)
            return reply

        if self._actor:
            grade = partial(self._grader.grade, self._plan.judge, key) if self._plan.judge else None
            return await self._actor.attempt(key, cell, ask, grade)
        outcome = await self._suite.attempt(cell.item, cell.variant, ask)
        if not (judge := self._plan.judge):
            return outcome
        if conversations.is_rated(cell.item):
            return await self._grader.rate(judge, key, cell.item, cell.replies)
        if outcome.kind:
            return Outcome(False, 0.0, outcome.kind)
        return await self._grader.grade(judge, key, cell.item, cell.variant, cell.replies[-1])

    def failed(self, cell: Cell, error: Exception) -> Result:
        unanswered = isinstance(error, CallError) or not cell.replies
        result = _result(cell, Outcome(kind="call_error" if unanswered else "verifier_error"))
        known = type(error).__module__.startswith("contlab")
        message = str(error) if known else f"{type(error).__name__}: {error}"
        result.status = "error"
        result.billed = error.billed if isinstance(error, CallError) else None
        result.error = settings.redact(message, self._secrets).encode(errors="replace").decode()
        return result


class Results:
    """Stores each result for `run_cells`, and shows each variant's progress."""

    def __init__(
        self,
        evaluation: Evaluation,
        writer: Writer,
        tasks: Mapping[str, progress.Task],
        rescoring: bool,
    ) -> None:
        self._journal = Journal(evaluation.results, writer)
        self._tasks, self._rescoring, self._replies = tasks, rescoring, evaluation.replies
        self.stopping = None if rescoring else _stopping_rule(evaluation)
        self._passed, self._errors = dict.fromkeys(tasks, 0), dict.fromkeys(tasks, 0)

    @property
    def errors(self) -> int:
        return sum(self._errors.values())

    def is_done(self, key: str) -> bool:
        result = self._journal.get(key)
        if result is None:
            # A rescore leaves alone what its parent never asked.
            return self._rescoring and self._replies.get(reply_key(key, 0)) is None
        if not self._rescoring and (result.status == "error" or None in result.metrics.values()):
            return False
        self._count(key, result)
        return True

    async def is_wanted(self, key: str) -> bool:
        return self.stopping is None or await self.stopping.admit(key)

    async def record(self, key: str, outcome: Result) -> None:
        await self._journal.put(key, outcome)
        self._count(key, outcome)

    def _count(self, key: str, result: Result) -> None:
        if self.stopping:
            self.stopping.observe(key, result)
        name, task = result.variant, self._tasks[result.variant]
        self._passed[name] += result.passed is True
        self._errors[name] += result.status == "error"
        task.done += 1
        passed, errors = self._passed[name], self._errors[name]
        task.detail = (f"{passed} passed  " if passed else "") + (
            f"{errors} errors" if errors else ""
        )


def _stopping_rule(evaluation: Evaluation) -> "Rule | None":
    if evaluation.plan.margin is None:
        return None
    from contlab.evaluation.baseline import BaselineRule
    from contlab.evaluation.stopping import LiveStoppingRule

    return (BaselineRule if evaluation.plan.baseline else LiveStoppingRule)(evaluation)


def _result(cell: Cell, outcome: Outcome) -> Result:
    item = cell.item
    return Result(
        variant=cell.variant.name,
        item_id=item.id,
        item_hash=item.hash,
        sample=cell.sample,
        status="unscored" if outcome.score is None else "scored",
        passed=outcome.passed,
        score=outcome.score,
        kind=outcome.kind,
        dimensions=outcome.dimensions,
        cluster=item.cluster,
        tags=item.tags,
        replies=cell.replies,
        detail=cell.detail | outcome.detail,
        metrics=outcome.metrics,
        label=outcome.label,
    )
