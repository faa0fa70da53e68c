"""The loop: ask the model, run its calls, and tell it the results."""

import asyncio
import inspect
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from copy import deepcopy
from dataclasses import asdict
from functools import cache, partial
from typing import Any, Protocol

from contlab import settings
from contlab.evaluation.acting import dialogue, python
from contlab.evaluation.acting.plan import Source
from contlab.evaluation.acting.servers import ServerError
from contlab.evaluation.acting.session import (
    BadArgumentsError,
    Session,
    Toolbox,
    ToolFailedError,
    explained,
)
from contlab.evaluation.acting.suite import AgentSuite
from contlab.evaluation.acting.task import Task, read_task
from contlab.evaluation.acting.toolboxes import toolboxes
from contlab.evaluation.acting.trajectory import Finished, Step, ToolUse, Trajectory
from contlab.evaluation.plan import Variant
from contlab.evaluation.records import Item, row_of
from contlab.evaluation.routing.tools import Tool
from contlab.evaluation.scoring import Scoring
from contlab.evaluation.stored import Evaluation
from contlab.evaluation.suite import Ask, Outcome
from contlab.execution.writer import Journal, Writer
from contlab.models import imports
from contlab.models.calls import CallError, Reply
from contlab.models.function import call
from contlab.models.limits import Limits
from contlab.models.sources import source_text
from contlab.registry import Run, Store, Table
from contlab.verifiers import VerifierError, jsontext
from contlab.verifiers.base import excerpt

_SECONDS = 60.0  # for one call of a tool, unless --timeout says otherwise
_LONGEST_RESULT = 1_000_000  # characters: about all that the largest context holds
_LONGEST_STATE = 10_000_000  # characters of JSON, stored with every attempt

Grade = Callable[[Item, Variant, Reply], Awaitable[Outcome]]


class Cell(Protocol):
    item: Item
    variant: Variant
    replies: list[Reply]
    detail: dict[str, Any]
    """Goes into its result, even if that is an error."""


def finished_attempts(store: Store, run: Run) -> Table[Finished]:
    return Table(store, run.run_id, "trajectories", Finished)


def actor_for(
    evaluation: Evaluation, scoring: Scoring, writer: Writer, limits: Limits | None
) -> "Actor":
    """Without `limits` it runs nothing, and only scores the attempts that were finished."""
    kept = Journal(finished_attempts(evaluation.store, evaluation.run), writer)
    return Actor(AgentSuite(evaluation.plan, scoring), kept, limits)


class Actor:
    def __init__(self, suite: AgentSuite, kept: Journal[Finished], limits: Limits | None) -> None:
        self._suite, self._agent, self._kept, self._limits = suite, suite.agent, kept, limits
        self._seconds = (limits and limits.timeout) or _SECONDS
        self._secrets = settings.secrets()
        self._toolboxes: dict[tuple[Source, ...], list[tuple[list[Source], Toolbox]]] = {}
        self._loaded = cache(python.loaded)
        self._live = asyncio.Semaphore(limits.concurrency if limits else 1)
        # Servers that all start at once would each be slow enough to time out.
        self._starting = asyncio.Semaphore(os.cpu_count() or 1)

    async def attempt(self, key: str, cell: Cell, ask: Ask, grade: Grade | None) -> Outcome:
        if finished := self._kept.get(key):
            cell.replies[:] = finished.replies
            cell.detail["trajectory"] = finished.trajectory
        elif self._limits is None:
            raise CallError("The attempt never came to its end. Resume the run that made it.")
        else:
            cell.detail["trajectory"] = trajectory = Trajectory()
            async with self._live:
                await self._act(cell, ask, trajectory)
            await self._kept.put(key, finished := Finished(trajectory, cell.replies))
        graded = partial(grade, cell.item, cell.variant) if grade else None
        return await self._suite.score(cell.item, finished, graded)

    async def _act(self, cell: Cell, ask: Ask, trajectory: Trajectory) -> None:
        task = read_task(cell.item, self._agent)
        offer, chat = self._suite.offer(task), self._suite.opening(cell.item, cell.variant, task)
        tools = {tool.name: tool for tool in offer.tools}
        async with AsyncExitStack() as stack:
            sessions, keepers = await self._opened(task, stack)
            for _ in range(self._agent.max_steps):
                reply = await ask(list(chat), offer.declarations())
                earlier = [use for _, use in trajectory.calls]
                ended = reply.finish not in ("stop", "malformed")
                step = Step(reply.text, [] if ended else dialogue.calls_in(reply, offer, earlier))
                trajectory.steps.append(step)
                if not step.calls:
                    break
                # In turn, so that calls made together leave the same state every time.
                for use in (each for each in step.calls if each.status != "invalid"):
                    await self._run(use, tools[use.tool], sessions[use.tool])
                chat += dialogue.exchange(reply, step, offer, chat)
            if keepers:
                trajectory.state = await self._end_state(keepers)
            if source := self._agent.state_check:
                own = next((each.check for each in sessions.values() if each.check), None)
                check = own or self._loaded(source)
                trajectory.objection = await self._objection(check, cell.item, trajectory)

    async def _opened(
        self, task: Task, stack: AsyncExitStack
    ) -> tuple[dict[str, Session], list[Session]]:
        """The session of each tool, and those that keep a state."""
        if (sources := tuple(task.sources)) not in self._toolboxes:
            self._toolboxes[sources] = toolboxes(sources, self._agent)
        sessions, keepers = dict[str, Session](), list[Session]()
        for named, toolbox in self._toolboxes[sources]:
            listings = list(map(self._agent.listing, named))
            keeps_state = any(each.keeps_state for each in listings)
            async with self._starting, self._guarded(f"Starting {named[0]}", _SECONDS):
                opening = toolbox.session(task.initial_state if keeps_state else {})
                session = await stack.enter_async_context(opening)
            sessions |= {tool["name"]: session for each in listings for tool in each.tools}
            keepers += [session] * keeps_state
        return sessions, keepers

    async def _run(self, use: ToolUse, tool: Tool, session: Session) -> None:
        async with self._guarded(f"The call {excerpt(str(use))}"):
            try:
                _validate(tool, use.arguments or {})
                said, use.status = (
                    await session.call(tool.name, deepcopy(use.arguments or {})),
                    "ok",
                )
            except BadArgumentsError as error:
                said, use.status = f"Error: The arguments do not fit: {error}", "invalid"
            except ToolFailedError as error:
                said, use.status = f"Error: {error}", "failed"
        if len(said) > _LONGEST_RESULT:
            raise CallError(
                f"{use.tool} returned {len(said):,} characters; the limit is {_LONGEST_RESULT:,}."
            )
        use.result = self._clean(said)

    async def _end_state(self, sessions: list[Session]) -> dict[str, Any]:
        state: dict[str, Any] = {}
        async with self._guarded("Reading the end state"):
            for session in sessions:
                state |= await session.state()
        if len(json.dumps(state)) > _LONGEST_STATE:
            raise CallError(f"The end state is over the limit of {_LONGEST_STATE:,} characters.")
        return dict(jsontext.with_strings(state, self._clean))

    async def _objection(
        self, check: Callable[..., Any], item: Item, trajectory: Trajectory
    ) -> str:
        source = self._agent.state_check
        expected = {k: v for k, v in item.script.items() if k.startswith(("expected_", "initial_"))}
        row = row_of(item) | expected | {"target": item.target}
        calls = [asdict(use) for _, use in trajectory.calls]
        given = deepcopy((trajectory.state or {}, row, calls))
        try:
            async with asyncio.timeout(self._seconds):
                verdict = await call(check, *given[: len(inspect.signature(check).parameters)])
        except AssertionError as error:
            return self._clean(f"{source} fails: {str(error) or imports.where(error)}")
        except Exception as error:
            raise VerifierError(f"{source} raised {explained(error)}") from error
        if verdict is None and "assert" in source_text(check):
            return ""
        if verdict not in (True, False):
            raise VerifierError(f"{source} returned {verdict!r}, not True or False.")
        return "" if verdict else f"{source} returns False"

    @asynccontextmanager
    async def _guarded(self, what: str, at_least: float = 0) -> AsyncIterator[None]:
        """Tools that hang or break are our error, and never the model's failure."""
        seconds = max(self._seconds, at_least)
        try:
            async with asyncio.timeout(seconds) as limit:
                yield
        except Exception as error:
            if limit.expired():
                said = f"{what} took over {seconds:g} s. Mend the tool, or raise --timeout."
            elif isinstance(error, ServerError):
                said = f"{what} failed in the MCP server: {error}"
            else:
                place = imports.where(error)
                said = f"{what} raised {explained(error)}" + f" ({place})" * bool(place)
            raise CallError(said) from error

    def _clean(self, text: str) -> str:
        return settings.redact(text, self._secrets).encode(errors="replace").decode()


def _validate(tool: Tool, arguments: dict[str, Any]) -> None:
    from contlab.verifiers.validation import first_violation

    try:
        violation = first_violation(json.dumps(tool.parameters), arguments)
    except (ValueError, TimeoutError):
        return  # a schema that cannot be used here is left to the tool
    if violation:
        where = ".".join(map(str, violation.absolute_path))
        raise BadArgumentsError(excerpt(f"{where}: " * bool(where) + violation.message, 300))
