"""A slot's server, reached through SSH."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from typing import Any

import aiohttp
import asyncssh

from contlab import settings
from contlab.deploy.errors import SlotError
from contlab.deploy.records import KEY_SETTING, Deployment, Slot, required
from contlab.deploy.remote import Remote, connected
from contlab.errors import ContlabError, InputError
from contlab.models.calls import CallError, Model, Reply, Request
from contlab.models.openai import OpenAIProvider
from contlab.models.prices import per_million

ANSWER_SECONDS = 60  # allows for a first completion's warm-up
_GREETING = Request([{"role": "user", "content": "Say hello."}], max_tokens=4)


class Tunnel:
    def __init__(self, remote: Remote, slot: Slot, port: int) -> None:
        self._remote, self._slot = remote, slot
        self._origin = f"http://127.0.0.1:{port}"
        self.provider = OpenAIProvider(f"{self._origin}/v1", slot.name, remote.key)

    async def check_weights(self) -> None:
        """Refuse a server on the slot's port that has loaded other weights."""
        engine, slot = self._remote.engine, self._slot
        assert slot.measurement
        try:
            listed = [model["id"] for model in (await self._get("/v1/models"))["data"]]
            path = engine.served_path(await self._get(engine.about_route))
        except (LookupError, TypeError, ValueError) as error:
            raise SlotError(f"What answers on port {slot.port} is not {engine.name}.") from error
        if slot.name not in listed or path != slot.measurement.loading.path:
            raise SlotError(f"Port {slot.port} serves {path}, not {slot.model}. Stop and start it.")

    async def greet(self) -> None:
        """The only proof of readiness: a server's own /health passes while completions hang."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await self.provider.complete(_GREETING)
        except TimeoutError as error:
            raise CallError(f"No completion came in {ANSWER_SECONDS} s.", transient=True) from error

    async def aclose(self) -> None:
        await self.provider.close()

    async def _get(self, route: str) -> Any:
        headers, slot = {"Authorization": f"Bearer {self._remote.key}"}, self._slot
        timeout, url = aiohttp.ClientTimeout(ANSWER_SECONDS), self._origin + route
        try:
            async with aiohttp.request(
                "GET", url, headers=headers, timeout=timeout, allow_redirects=False
            ) as response:
                if response.status == 401:
                    raise SlotError(f"It runs with another {KEY_SETTING}. Stop and start it.")
                return await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SlotError(
                f"Nothing answers on port {slot.port}. Run `contlab deploy start {slot.name}`."
            ) from error


@asynccontextmanager
async def tunnel_to(remote: Remote, slot: Slot) -> AsyncIterator[Tunnel]:
    listener = await remote.connection.forward_local_port("127.0.0.1", 0, "127.0.0.1", slot.port)
    with closing(listener):
        async with aclosing(Tunnel(remote, slot, listener.get_port())) as tunnel:
            yield tunnel


class SlotProvider:
    """Connects at its first call, and again after a drop. Each time, it checks the weights."""

    def __init__(self, deployment: Deployment, slot: Slot) -> None:
        self._deployment, self._slot = deployment, slot
        self._open = AsyncExitStack()
        self._link: asyncio.Task[tuple[asyncssh.SSHClientConnection, Tunnel]] | None = None

    async def complete(self, request: Request) -> Reply:
        if self._link is None or self._is_broken(self._link):
            self._link = asyncio.create_task(self._connect())
        try:
            _, tunnel = await asyncio.shield(self._link)
        except (ContlabError, SlotError) as error:
            raise CallError(str(error), transient=True, model_down=True) from error
        return await tunnel.provider.complete(request)

    async def close(self) -> None:
        if self._link:
            self._link.cancel()
            await asyncio.gather(self._link, return_exceptions=True)
        self._link = None
        await self._open.aclose()

    @staticmethod
    def _is_broken(link: "asyncio.Task[tuple[asyncssh.SSHClientConnection, Tunnel]]") -> bool:
        return link.done() and bool(link.exception() or link.result()[0].is_closed())

    async def _connect(self) -> tuple[asyncssh.SSHClientConnection, Tunnel]:
        await self._open.aclose()
        remote = await self._open.enter_async_context(connected(self._deployment))
        tunnel = await self._open.enter_async_context(tunnel_to(remote, self._slot))
        await tunnel.check_weights()
        return remote.connection, tunnel


def slot_model(name: str, slot_name: str) -> Model:
    deployment = required(settings.home())
    slot = deployment.slot(slot_name.lower())
    if not (measured := slot.measurement):
        raise InputError(f"{name} has not been measured. Run `contlab deploy measure {slot.name}`.")
    cost = slot.cost_per_million
    return Model(
        name,
        SlotProvider(deployment, slot),
        identity=f"slot:{slot.model}@{measured.revision}:{measured.loading.precision}",
        group="slot",
        price=None if cost is None else per_million(cost, cost),
        weighs=None,
    )
