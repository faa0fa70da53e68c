"""One thread for all of an attempt's Python, as a database connection needs."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any


class Thread:
    def __init__(self) -> None:
        self._work: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        # Not a pool's thread: one that hangs would keep the process from ending.
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._serve,), daemon=True).start()

    async def run(self, function: Callable[[], Any]) -> Any:
        outcome: Future[Any] = Future()
        self._work.put((function, outcome))
        return await asyncio.wrap_future(outcome)

    def end(self) -> None:
        self._work.put(None)

    def _serve(self) -> None:
        for function, outcome in iter(self._work.get, None):
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(function())
                except (StopIteration, SystemExit) as error:  # a future cannot carry these
                    outcome.set_exception(RuntimeError(repr(error)))
                except Exception as error:
                    outcome.set_exception(error)
