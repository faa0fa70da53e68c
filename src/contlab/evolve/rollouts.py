"""One racer's calls, metered and sent through the same client and cache as a comparison's."""

from collections.abc import Mapping
from dataclasses import replace

from contlab.evaluation.cells import Attempts, Cell
from contlab.evaluation.images import Images
from contlab.evaluation.judge.grading import Grader
from contlab.evaluation.records import Item, Result
from contlab.evaluation.suites import suite_for
from contlab.evolve import reflection
from contlab.evolve.records import Search
from contlab.execution.cells import Ledger, run_cells
from contlab.execution.writer import Journal, Writer
from contlab.models.budget import NOT_ASKED, BudgetError
from contlab.models.calls import CallError, Message, Model, Provider, Reply, Request
from contlab.models.client import ModelClient
from contlab.registry import digest


class OutageError(Exception):
    """Too few calls are answered to go on. The search can be resumed."""


class Rollouts:
    def __init__(
        self, search: Search, racer: int, client: ModelClient, models: Mapping[str, Model]
    ) -> None:
        plan, store, run_id = search.terms.plan, search.store, search.run.run_id
        self.meter, self.variant = Meter(search, racer), plan.variants[racer]
        self.suite = suite_for(plan)
        self._search, self._racer, self._client = search, racer, client
        metered = {name: self.meter.metered(model) for name, model in models.items()}
        self._reflector = metered[search.terms.reflector]
        self._journal = Journal(search.replies, Writer(store, run_id))
        grader = Grader(plan, client, metered, _JudgeJournal(self._journal), Images(store, run_id))
        self._attempts = Attempts(plan, self.suite, client, metered, self._journal, grader)

    async def results(self, instruction: str, items: Mapping[str, Item]) -> list[Result]:
        """In the order of `items`. An error is kept too, so that a replay takes the same course."""
        table, prefix = self._search.rollouts, f"{self._racer}/{digest(instruction)}/"
        variant = self.variant.model_copy(update={"system": instruction})
        cells = {prefix + key: Cell(item, variant, 0) for key, item in items.items()}
        fresh = _BatchResults()
        missing = [(key, cell) for key, cell in cells.items() if table.get(key) is None]
        await run_cells([missing], self._attempts, fresh, self._client.limits.concurrency)
        errors = [result.error for result in fresh.values() if result.status == "error"]
        if len(errors) > max(len(items) // 2, len(items) > 1):
            raise OutageError(errors[0])
        table.put_all(fresh.items())
        return [result for key in cells if (result := table.get(key))]

    def has_reflected(self, number: int) -> bool:
        return self._search.replies.get(self._reflection_key(number)) is not None

    async def reflect(self, number: int, messages: list[Message]) -> Reply:
        request = Request(messages, reflection.MAX_TOKENS, temperature=0.7, sample=number)
        key = self._reflection_key(number)
        try:
            return await self._client.ask(self._reflector, request, self._journal, key)
        except CallError as error:
            raise OutageError(f"The reflector gave no reply. {error}") from error

    def _reflection_key(self, number: int) -> str:
        return f"reflection/{self._racer}/{number:06d}"


class _BatchResults(dict[str, Result], Ledger[Result]):
    """Collects one batch's results from `run_cells`, in memory."""

    async def record(self, key: str, outcome: Result) -> None:
        self[key] = outcome


class _JudgeJournal:
    """A judge's replies, beside the others in one table."""

    def __init__(self, journal: Journal[Reply]) -> None:
        self._journal = journal

    def get(self, key: str) -> Reply | None:
        return self._journal.get(f"judge/{key}")

    async def put(self, key: str, reply: Reply) -> None:
        await self._journal.put(f"judge/{key}", reply)


class Meter:
    """Stores the count of a racer's calls before each is sent, so no crash hides one."""

    def __init__(self, search: Search, racer: int) -> None:
        self._table, self._prefix = search.calls, f"{racer}/"
        self._counts = dict(search.calls.items(self._prefix))
        self.limit = search.terms.allowance - search.terms.reserved

    @property
    def used(self) -> int:
        return sum(self._counts.values())

    def metered(self, model: Model) -> Model:
        return replace(model, provider=_Metered(model.provider, self, model.name))

    def count(self, name: str) -> None:
        if self.used >= self.limit:
            raise BudgetError(f"{NOT_ASKED} the budget is spent.")
        key = self._prefix + name
        self._counts[key] = self._counts.get(key, 0) + 1
        self._table.put(key, self._counts[key])


class _Metered:
    def __init__(self, provider: Provider, meter: Meter, name: str) -> None:
        self._provider, self._meter, self._name = provider, meter, name

    async def complete(self, request: Request) -> Reply:
        self._meter.count(self._name)
        return await self._provider.complete(request)

    async def close(self) -> None:
        await self._provider.close()
