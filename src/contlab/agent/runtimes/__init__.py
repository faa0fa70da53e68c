"""Choose a runtime, and ask it within a time limit. Its SDK is imported only when it is asked."""

import math
import threading
import time
from contextlib import suppress
from importlib import import_module

from contlab import settings, workspace
from contlab.agent.runtimes.base import Answer, Question, Runtime, RuntimeFailure, RuntimeStatus
from contlab.errors import InputError, suggest

NAMES = ("rules", "codex", "claude")
_SETTING = "CONTLAB_RUNTIME_TIMEOUT"
_DEFAULT_SECONDS = 600  # rule of thumb: room for a slow model to make a few dozen tool calls
_POLL_SECONDS = 0.05  # short enough that a stop feels immediate


def choose(name: str | None = None) -> str:
    """`rules` until the user names another, so that nothing is spent by surprise."""
    chosen = (name or "").strip() or settings.get("CONTLAB_RUNTIME") or "rules"
    if chosen.lower() in NAMES:
        return chosen.lower()
    if not set("/@:").intersection(chosen):
        raise InputError(
            f"There is no runtime {chosen!r}. Name {', '.join(NAMES)}, or a model, such as "
            f"ollama/qwen3 or qwen@http://127.0.0.1:8000/v1.{suggest(chosen.lower(), NAMES)}"
        )
    from contlab.models.imports import is_reference

    # The page can save settings, and must not be a way to run code.
    if is_reference(chosen) and (workspace.is_remote.get() or not name):
        raise InputError(
            f"The function {chosen} is taken as a runtime only from --runtime or from Python."
        )
    return chosen


def load(name: str, api_key_env: str | None = None) -> Runtime:
    if name not in NAMES:
        from contlab.agent.runtimes.model import ModelRuntime

        return ModelRuntime(name, api_key_env)
    runtime: Runtime = import_module(f"{__name__}.{name}").RUNTIME
    return runtime


def require(name: str, api_key_env: str | None = None) -> Runtime:
    runtime = load(name, api_key_env)
    if not (found := runtime.readiness()).ready:
        raise InputError(f"The {name} runtime is not ready. {found.detail}")
    return runtime


def readiness() -> list[RuntimeStatus]:
    """Which runtimes can take a turn, and how to enable the rest. No model is called."""
    return [load(name).readiness() for name in NAMES]


class StoppedError(Exception):
    """The user stopped the turn."""


def time_limit() -> float:
    text = settings.get(_SETTING) or _DEFAULT_SECONDS
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(f"{_SETTING} is {text!r}; set it to a number of seconds above 0.")


def ask(runtime: Runtime, question: Question, seconds: float, stop: threading.Event) -> Answer:
    from contlab.execution.blocking import run_blocking

    return run_blocking(_watch(runtime, question, seconds, stop))


async def _watch(
    runtime: Runtime, question: Question, seconds: float, stop: threading.Event
) -> Answer:
    import asyncio

    deadline, task = time.monotonic() + seconds, asyncio.create_task(runtime.ask(question))
    try:
        while not (stop.is_set() or time.monotonic() > deadline):
            if task.done():
                return task.result()
            await asyncio.wait([task], timeout=_POLL_SECONDS)
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError, RuntimeFailure):
            await task
    if stop.is_set():
        raise StoppedError
    raise RuntimeFailure(f"It gave no answer in {seconds:g} s. {_SETTING} sets that limit.")
