"""The one way to ask a model: limits, retries, budgets and the cache, for every caller."""

import asyncio
import random
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from time import perf_counter
from typing import Protocol, TypeVar

from contlab import settings
from contlab.models.budget import Budget
from contlab.models.cache import ReplyCache, cache_key
from contlab.models.calls import CallError, Model, Reply, Request
from contlab.models.health import Health
from contlab.models.limiter import Limiter
from contlab.models.limits import Limits
from contlab.models.reasoning import charged, loops, raised_cap, split_thinking

T = TypeVar("T")
ATTEMPTS = 6  # their pauses add up to about five seconds, which outlasts a blip
ATTEMPTS_WHEN_LIMITED = 10  # their pauses add up to over a minute, the usual window of a limit
ATTEMPTS_WHEN_SILENT = 3  # each takes a whole time-out, and may be billed
FIRST_PAUSE = 0.2  # seconds, doubled for each attempt
LONGEST_PAUSE = 30.0  # half of a limit's usual window
LONGEST_RETRY_AFTER = 300.0  # past this, `resume` serves the user better than a silent wait


class ReplyJournal(Protocol):
    """Where a run keeps each reply as it lands, so that none is paid for twice."""

    def get(self, key: str) -> Reply | None: ...

    async def put(self, key: str, reply: Reply) -> None:
        """Return once the reply is durable."""


class _TimedOutError(CallError):
    pass


class _KeptReply:
    """One request's place in a journal: its latest reply, charged with every try so far."""

    def __init__(self, journal: ReplyJournal, key: str) -> None:
        self._journal, self._key = journal, key
        self.reply = journal.get(key)
        self.raised_cap: int | None = None

    async def keep(self, landed: Reply) -> Reply:
        if self.reply and landed.finish == "error":
            landed = charged(self.reply, landed)
        elif self.reply:
            landed = replace(charged(landed, self.reply), raised_cap=self.raised_cap)
        return await self._put(landed)

    async def keep_at_cap(self) -> Reply:
        """Record that the raised cap was tried, so that it is not tried again."""
        assert self.reply
        return await self._put(replace(self.reply, raised_cap=self.raised_cap))

    async def _put(self, reply: Reply) -> Reply:
        await self._journal.put(self._key, reply)
        self.reply = reply
        return reply


class ModelClient:
    def __init__(self, limits: Limits, cache: ReplyCache, spent: float = 0.0) -> None:
        self.limits = limits
        self.budget = Budget(limits.max_cost, limits.max_calls, spent)
        self._cache = cache
        self._limiter = Limiter(limits.concurrency)
        self._health: dict[Model, Health] = {}
        self._secrets = settings.secrets(short_keys=True)
        self._unkept: Exception | None = None

    async def ask(self, model: Model, request: Request, journal: ReplyJournal, key: str) -> Reply:
        """The reply that `journal` holds under `key`, asking for it first if need be."""
        entry = _KeptReply(journal, key)
        try:
            if (reply := entry.reply) is None or reply.finish == "error":
                reply = await self._fetch(model, request, entry)
            if cap := raised_cap(request, reply):
                entry.raised_cap = cap
                reply = await self._raised(model, replace(request, max_tokens=cap), entry)
        except CallError as error:
            error.billed = entry.reply
            raise
        # A verdict, so it is not in the journal or the cache, which hold what the server said.
        return replace(reply, finish="repetition") if loops(request, reply) else reply

    async def _raised(self, model: Model, request: Request, entry: _KeptReply) -> Reply:
        try:
            return await self._fetch(model, request, entry)
        except CallError as error:
            if not error.refused:
                raise
            # The server has no room for the larger cap, so the truncated reply stands.
            return await entry.keep_at_cap()

    async def _fetch(self, model: Model, request: Request, entry: _KeptReply) -> Reply:
        if model.stored:  # the journal has all its replies, so this only says which is missing
            return await model.provider.complete(request)
        key = cache_key(model, request) if self.limits.caches(model) else None
        if key and (reply := self._cache.get(key)):
            return await entry.keep(reply)
        health = self._health.get(model) or self._health.setdefault(model, Health(model.name))
        await health.admit()
        attempts, allowance_from, answers = 0, 0, health.answers
        while True:
            await health.wait()
            try:
                if reply := await self._attempt(model, request, entry, key, health):
                    return reply
            except CallError as error:
                error.args = (settings.redact(str(error), self._secrets),)
                if error.limited and health.answers > answers:
                    # Other calls get through, so this one is queueing and not failing.
                    allowance_from, answers = attempts, health.answers
                attempts += 1
                if not _may_retry(error, attempts - allowance_from):
                    health.failed(error)
                    raise
                await asyncio.sleep(_pause(error, attempts))

    async def _attempt(
        self, model: Model, request: Request, entry: _KeptReply, key: bytes | None, health: Health
    ) -> Reply | None:
        """None when the model is on hold: waiting in a slot would keep it from other models."""
        group = self._limiter.group(model.group, model.limit)
        number = await self._limiter.acquire(group)
        sent = None
        try:
            health.check()
            sent = await group.pace.wait() if model.paced and not health.held else None
            if self._unkept:
                raise self._unkept
            health.check()
            if health.held:
                return None
            reply = await self._paid(model, request, health)
            health.answered()
            self._limiter.speed_up(group)
            if key and model.cacheable():
                self._cache.put(key, reply)
            # The slot is held until the reply is durable: a crash repeats only calls in flight.
            return await self._keep(entry, reply)
        except CallError as error:
            if error.holds and (wait := error.retry_after or 0) <= LONGEST_RETRY_AFTER:
                health.hold(wait)
            paced = error.limited and not error.holds and sent and group.pace.refused(sent)
            if not paced and (error.limited or isinstance(error, _TimedOutError)):
                self._limiter.slow_down(group, number)
            if error.billed and None not in (error.billed.input_tokens, error.billed.output_tokens):
                await self._keep(entry, error.billed)
            raise
        finally:
            self._limiter.release(group)

    async def _paid(self, model: Model, request: Request, health: Health) -> Reply:
        held = await self.budget.reserve(model, request)
        cost: float | None = 0.0
        try:
            await health.wait()  # a hold may have begun while the budget had no room
            timeout, started = self.limits.timeout or model.timeout, perf_counter()
            async with asyncio.timeout(timeout):
                reply = await model.provider.complete(request)
            reply.latency = reply.latency or perf_counter() - started
            reply.cost = cost = _cost(model, reply)
            if reply.finish == "length" and reply.output_tokens == 0:
                cost = None  # the whole cap was used, although the server reports none of it
        except CallError as error:
            if error.billed:
                error.billed.latency = perf_counter() - started
                error.billed.cost = cost = _cost(model, error.billed)
            raise
        except TimeoutError as error:
            cost = None  # the server may finish the work, and bill for it
            raise _TimedOutError(
                f"No reply within {timeout:g} s. Raise --timeout, or lower --concurrency.",
                transient=True,
            ) from error
        finally:
            self.budget.settle(model, held, cost)
        split_thinking(reply)
        return reply

    async def _keep(self, entry: _KeptReply, reply: Reply) -> Reply:
        try:
            return await entry.keep(reply)
        except Exception as error:
            self._unkept = error  # replies that cannot be kept are money lost, so stop asking
            raise


def _cost(model: Model, reply: Reply) -> float | None:
    if model.price is None:
        return reply.cost  # an application may say it
    if reply.input_tokens is None or reply.output_tokens is None:
        return None if model.price(1, 1, 0) else 0.0
    cache_use = reply.cached_tokens, reply.cache_write_tokens, reply.hour_write_tokens
    return model.price(reply.input_tokens, reply.output_tokens, *cache_use)


def _may_retry(error: CallError, attempts: int) -> bool:
    allowed = ATTEMPTS_WHEN_LIMITED if error.limited else ATTEMPTS
    if isinstance(error, _TimedOutError):
        allowed = ATTEMPTS_WHEN_SILENT
    return (
        error.transient and attempts < allowed and (error.retry_after or 0) <= LONGEST_RETRY_AFTER
    )


def _pause(error: CallError, attempts: int) -> float:
    doublings = min(attempts, ATTEMPTS_WHEN_LIMITED) - 1
    backoff = min(LONGEST_PAUSE, FIRST_PAUSE * 2.0**doublings) * random.uniform(0.75, 1)
    if error.retry_after is None:
        return backoff
    return max(error.retry_after, min(backoff, 1.0))


async def then_close(work: Awaitable[T], models: Iterable[Model]) -> T:
    """Await the work, and however it ends, close the models' connections on this event loop."""
    try:
        return await work
    finally:
        for model in models:
            await model.provider.close()
