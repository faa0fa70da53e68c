"""Cells on a Ray cluster. Workers build prompts, run local models and score.

Every call still passes the driver's client. So limits hold across the cluster, keys stay on
this machine, each reply is stored once, and a worker that dies loses only unpaid work.
"""

import asyncio
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from contlab import confinement, progress
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.records import Item
from contlab.evaluation.scoring import Scoring, VerifierFunction
from contlab.evaluation.suite import Ask, Outcome
from contlab.evaluation.suites import suite_for
from contlab.execution import shipping
from contlab.execution.backends.ray import Cluster, Needs
from contlab.models.calls import CallError, Message, Model, Reply, Request
from contlab.models.local import open_local
from contlab.models.local.provider import LocalProvider
from contlab.models.local.sources import ModelFiles

_MOST_CPUS_A_WORKER = 4  # rule of thumb: a small model gains little from more
_CELLS_A_WORKER = 4  # cells mostly wait for replies, so a worker can hold several
_WORKERS_A_CELL_MAY_END = 3  # one or two lost may be chance; then the cell is the cause


@dataclass
class _QuestionError(Exception):
    """The attempt needs one more reply."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None
    continuations: list[str] | None


class Worker:
    """Methods return their errors, which Ray would otherwise wrap in a type of its own."""

    def __init__(self, plan: Plan, function: VerifierFunction | None, unconfined: bool) -> None:
        self._suite = suite_for(plan, Scoring(plan, function, allow_code=True))
        self._unconfined = unconfined
        self._folder = tempfile.TemporaryDirectory("-contlab")
        self._models: dict[str, Any] = {}

    async def receive(self, fingerprint: str, parcel: list[shipping.Piece]) -> None:
        shipping.unpack(Path(self._folder.name, fingerprint), parcel)

    async def open(self, fingerprints: list[str]) -> None:
        self._models = {each: open_local(f"{self._folder.name}/{each}") for each in fingerprints}
        self._folder.cleanup()  # what was converted is in this node's cache

    async def attempt(self, item: Item, variant: Variant, replies: list[Reply]) -> Any:
        """Attempts are repeatable, so each starts over, with the replies so far."""
        known = iter(replies)

        async def ask(
            messages: list[Message],
            tools: list[dict[str, Any]] | None = None,
            continuations: list[str] | None = None,
        ) -> Reply:
            if (reply := next(known, None)) is None:
                raise _QuestionError(messages, tools, continuations)
            return reply

        try:
            with confinement.allowing_unconfined(self._unconfined):
                self._suite.check(item, [variant])  # this node may have no way to confine code
                return await self._suite.attempt(item, variant, ask)
        except _QuestionError as question:
            return question.messages, question.tools, question.continuations
        except Exception as error:
            return error

    async def complete(self, fingerprint: str, request: Request) -> Any:
        try:
            return await self._models[fingerprint].complete(request)
        except CallError as error:
            return error


class Workers:
    """As many as the cluster has room for. Each cell goes to the least busy one that is ready."""

    def __init__(
        self, plan: Plan, models: Mapping[str, Model], function: VerifierFunction | None, width: int
    ) -> None:
        self._cluster, self._arguments = (
            Cluster(),
            (plan, function, confinement.is_unconfined_allowed()),
        )
        self._sources: dict[str, ModelFiles] = {}
        self.models = {name: self._moved(model) for name, model in models.items()}
        self._busy: dict[Any, int] = {}
        self._actors: list[Any] = []
        self._starting: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._trouble = ""
        cpus = max(1, min(_MOST_CPUS_A_WORKER, max(node.cpus for node in self._cluster.nodes())))
        self._needs = Needs(cpus)
        for _ in range(min(self._cluster.capacity(self._needs), -(-width // _CELLS_A_WORKER))):
            self._add()

    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome:
        replies: list[Reply] = []
        while not isinstance(found := await self.call("attempt", item, variant, replies), Outcome):
            replies.append(await ask(*found))
        return found

    async def call(self, method: str, *arguments: Any) -> Any:
        for _ in range(_WORKERS_A_CELL_MAY_END):
            actor = await self._least_busy()
            self._busy[actor] += 1
            try:
                found = await getattr(actor, method).remote(*arguments)
            except self._cluster.ray.exceptions.RayActorError:
                self._replace(actor)
                continue
            finally:
                if actor in self._busy:
                    self._busy[actor] -= 1
            if isinstance(found, Exception):
                raise found
            return found
        raise CallError(f"{_WORKERS_A_CELL_MAY_END} Ray workers in a row ended while at this cell.")

    def close(self) -> None:
        for task in self._starting:
            task.cancel()
        for actor in self._actors:
            self._cluster.ray.kill(actor)

    def _moved(self, model: Model) -> Model:
        if not isinstance(local := model.provider, LocalProvider):
            return model
        self._sources[local.fingerprint] = local.source
        return replace(model, provider=_OnWorker(self, local.fingerprint))

    async def _least_busy(self) -> Any:
        while not self._busy:
            if not self._starting:
                raise CallError(f"No Ray worker could start. {self._trouble}", model_down=True)
            self._changed.clear()
            await self._changed.wait()
        return min(self._busy, key=self._busy.__getitem__)

    def _replace(self, actor: Any) -> None:
        if self._busy.pop(actor, None) is not None:
            progress.note("A Ray worker was lost. Its cells go to the others.")
            self._cluster.ray.kill(actor)
            self._add()

    def _add(self) -> None:
        self._actors.append(actor := self._cluster.actor(Worker, self._needs, *self._arguments))
        self._starting.add(task := asyncio.create_task(self._equip(actor)))
        task.add_done_callback(self._started)

    def _started(self, task: "asyncio.Task[None]") -> None:
        self._starting.discard(task)
        if not task.cancelled() and task.exception():
            self._trouble = str(task.exception()).strip().splitlines()[-1]
            progress.note(f"A Ray worker did not start. {self._trouble}")
        self._changed.set()

    async def _equip(self, actor: Any) -> None:
        """The weights come from here, so every node has the same ones, and needs no network."""
        with progress.task("Waiting for a Ray worker"):
            await actor.__ray_ready__.remote()
        for fingerprint, source in self._sources.items():
            for parcel in shipping.parcels(shipping.pieces(source.folder, source.files())):
                await actor.receive.remote(fingerprint, parcel)
        await actor.open.remote(list(self._sources))
        self._busy[actor] = 0


class _OnWorker:
    def __init__(self, workers: Workers, fingerprint: str) -> None:
        self._workers, self._fingerprint = workers, fingerprint

    async def complete(self, request: Request) -> Reply:
        reply: Reply = await self._workers.call("complete", self._fingerprint, request)
        return reply

    async def close(self) -> None: ...
