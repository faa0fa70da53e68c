"""Gather calls into batches, and run them on one thread, off the event loop."""

import asyncio
import threading
from abc import ABC, abstractmethod
from concurrent.futures import InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from contlab.models.calls import CallError, Reply, Request
from contlab.models.local.batching import Job

# One batch uses several cores, so all local models take turns on one thread, oldest request first.
_ENGINE = ThreadPoolExecutor(1, thread_name_prefix="local-models")
_SECONDS_TO_GATHER = 0.02  # lets calls that start together share a batch


class BatchingProvider(ABC):
    def __init__(self) -> None:
        self._model: Any = None
        self._waiting: list[Job] = []
        self._lock = threading.Lock()

    @abstractmethod
    def _job(self, request: Request) -> Job: ...

    @abstractmethod
    def _load(self) -> Any:
        """The model. Raises a CallError that says what to do."""

    @abstractmethod
    def _batch_around(self, first: Job, waiting: list[Job]) -> list[Job]: ...

    @abstractmethod
    def _run(self, batch: list[Job]) -> None:
        """Answer the jobs. One that is left unanswered waits for another batch."""

    async def complete(self, request: Request) -> Reply:
        job = self._job(request)
        with self._lock:
            self._waiting.append(job)
        try:
            await asyncio.sleep(_SECONDS_TO_GATHER)
            _ENGINE.submit(self._answer, job)
            return await asyncio.wrap_future(job.reply)
        finally:
            job.reply.cancel()  # tells the engine to drop it, unless it has been answered

    async def close(self) -> None:
        """Free the weights, after any batch that is running. A later call loads them again."""
        _ENGINE.submit(self._unload)

    def _unload(self) -> None:
        self._model = None

    def _answer(self, job: Job) -> None:
        while not job.reply.done():
            batch = [job]
            try:
                if self._model is None:
                    self._model = self._load()
                elif batch := self._take_batch(job):
                    self._run(batch)
            except Exception as error:  # whatever it is, the callers must hear of it
                for member in batch:
                    with suppress(InvalidStateError):
                        member.reply.set_exception(_failure(error))

    def _take_batch(self, job: Job) -> list[Job]:
        with self._lock:
            self._waiting = waiting = [other for other in self._waiting if not other.reply.done()]
            return self._batch_around(job, waiting) if job in waiting else []


def _failure(error: Exception) -> CallError:
    if isinstance(error, CallError):
        return CallError(str(error), model_down=error.model_down)
    return CallError(f"The local engine failed: {str(error) or type(error).__name__}.")
