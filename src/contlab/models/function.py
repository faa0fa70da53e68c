"""A Python function as a model, so that a whole pipeline can be compared."""

import asyncio
import contextvars
import hashlib
import inspect
import re
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

from contlab import progress, settings
from contlab.errors import InputError
from contlab.models import imports, reads
from contlab.models.answers import as_reply
from contlab.models.calls import CallError, Model, Reply, Request
from contlab.models.closures import Closure
from contlab.models.sources import is_own, source_text
from contlab.system.paths import relative

_LONGEST_SOURCE = 20_000  # characters kept with a run
_ROW_TYPE = re.compile(r"(?i)dict|mapping|any|row|empty")


def function_model(name: str, function: Callable[..., Any]) -> Model:
    """For a function that was given from Python."""
    source, closure = source_text(function), Closure(function)
    code = hashlib.sha256("".join([source, *closure.code]).encode(errors="replace")).hexdigest()
    provider = FunctionProvider(name, function, {})
    return Model(
        name,
        provider,
        f"python:{name}:{code[:16]}",
        group=f"python:{name}",
        takes_row=provider.takes_row,
        cache_version=imports.digest(repr(closure.values).encode()),
        cacheable=provider.is_cacheable,
        provenance={"fingerprint": code[:16], "source": _kept(source)},
    )


def reference_model(reference: str, folder: Path | None = None) -> Model:
    """For `app.py:fn` or `package.module:fn`, from `folder` or else the current one."""
    function = imports.load(reference, folder)
    function = function if callable(function) else getattr(function, "invoke", None)  # LangChain's
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"{reference} is not a function. Name one, or a method as Class.method.")
    code = imports.code_of(reference, folder)
    provider = FunctionProvider(reference, function, code.read_later, code.files)
    root, file = code.found.folders[0], relative(code.found.file, settings.home().resolve())
    return Model(
        reference,
        provider,
        f"app:{reference}:{code.fingerprint}",
        group=f"app:{reference}",
        takes_row=provider.takes_row,
        cache_version=imports.digest(repr([file, *sorted(code.read.values())]).encode()),
        cacheable=provider.is_cacheable,
        provenance={
            "fingerprint": code.fingerprint,
            "source": _kept(source_text(function)),
            "files": {ascii(relative(f, root))[1:-1]: h for f, h in code.files.items()},
        },
    )


def _kept(source: str) -> str:
    return settings.without_secrets(source[:_LONGEST_SOURCE])


class Row(dict[str, Any]):
    """An item's columns, which match in any letter case, as they do everywhere else."""

    def __missing__(self, name: str) -> Any:
        if name in self:
            return self[name.strip().lower()]
        raise KeyError(f"no column {name!r} among {', '.join(self)}; the target is never given")

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and super().__contains__(name.strip().lower())

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class FunctionProvider:
    """Passes the text of a lone user message; a chat, or a parameter named `messages`, gets all."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        read: reads.Reads,
        known: Collection[Path] = (),
    ) -> None:
        """`read` collects the files that calls open. Those of `known` are in its identity."""
        self._name, self._function, self._read, self._known = name, function, read, known
        self._parameters: Mapping[str, inspect.Parameter] = {}
        with suppress(ValueError, TypeError):
            self._parameters = inspect.signature(function).parameters
        self._row = _row_parameter(function, list(self._parameters.values()))
        self.takes_row = self._row is not None
        self._note = cache(progress.note)

    async def complete(self, request: Request) -> Reply:
        if request.tools:
            raise CallError("A Python function has no native tool calls; use the JSON contract.")
        if request.continuations:
            raise CallError("A Python function gives no log-probabilities.", model_down=True)
        arguments, named = self._arguments(request)
        took: list[float] = []

        def timed() -> Any:
            """On its own thread, so that its latency holds no wait for our event loop."""
            started, answer = perf_counter(), self._function(*arguments, **named)
            is_pending = inspect.isawaitable(answer) or isinstance(answer, Iterator | AsyncIterator)
            took.append(0.0 if is_pending else perf_counter() - started)
            return answer

        is_async = inspect.iscoroutinefunction(self._function)
        try:
            with reads.noting(self._read):
                answer = await call(
                    partial(self._function, *arguments, **named) if is_async else timed
                )
                if inspect.isgenerator(answer) or inspect.isasyncgen(answer):
                    answer = await _joined(answer)
        except Exception as error:
            raise CallError(_explained(error, arguments[0])) from error
        reply = as_reply(answer)
        return replace(reply, latency=reply.latency or sum(took))

    def _arguments(self, request: Request) -> tuple[list[Any], dict[str, Any]]:
        whole_chat = list(self._parameters)[:1] == ["messages"] or len(request.messages) > 1
        arguments = [deepcopy(request.messages) if whole_chat else request.messages[0]["content"]]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in self._parameters.values())
        named = {n: v for n, v in request.params.items() if takes_any or n in self._parameters}
        for name in request.params.keys() - named.keys():
            self._note(f"{self._name} has no parameter {name!r}, so that value changes nothing.")
        if self._row and self._row.name not in named:
            row = Row(deepcopy(request.row or {}))
            if self._row.kind is self._row.KEYWORD_ONLY:
                named[self._row.name] = row
            else:
                arguments.append(row)
        return arguments, deepcopy(named)

    def is_cacheable(self) -> bool:
        """Not once a call has opened a file whose edits the cache would miss."""
        unknown = next((path for path in list(self._read) if path not in self._known), None)
        if unknown:
            self._note(
                f"{self._name} reads {unknown.name} while it answers, so its replies are not "
                "cached. To cache them, read the file at the top of the module."
            )
        return unknown is None

    async def close(self) -> None: ...


def _explained(error: Exception, given: Any) -> str:
    said = f"The function raised {type(error).__name__}: {error}"
    said += f" ({place})" if (place := imports.where(error)) else ""
    if "SQLite objects created in a thread" in said:
        return f"Connect inside the function, or with check_same_thread=False. {said}"
    if isinstance(given, list) and isinstance(error, AttributeError | TypeError) and "list" in said:
        return f"{said}. With a system prompt, shots or a chat, it gets a list of chat messages."
    return said


def _row_parameter(function: Any, parameters: list[inspect.Parameter]) -> inspect.Parameter | None:
    """The second one, unless a default shows that it is a setting, as in `k=3`."""
    for place, each in enumerate(parameters[1:], 1):
        if each.kind is each.KEYWORD_ONLY and each.name == "row":
            return each
        if place == 1 and each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            blank = each.default is None or (type(each.default) is dict and not each.default)
            may_be = blank and _is_users(function) and _ROW_TYPE.search(str(each.annotation))
            if each.default is each.empty or each.name == "row" or may_be:
                return each
    return None


def _is_users(function: Any) -> bool:
    """A library's second parameter, such as `config=None`, was not written for a row."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return is_own(Path(code.co_filename)) if code else not inspect.isroutine(function)


async def _joined(pieces: Iterator[Any] | AsyncIterator[Any]) -> str:
    """A reply that is streamed."""
    if isinstance(pieces, AsyncIterator):
        return "".join([as_reply(piece).text async for piece in pieces if piece])
    return "".join(as_reply(piece).text for piece in await call(list, pieces) if piece)


async def call(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Call a user's function, plain or `async`, without holding up the event loop."""
    if inspect.iscoroutinefunction(function):
        result = function(*arguments, **named)
    else:
        result = await _on_a_thread(lambda: function(*arguments, **named))
    try:
        return await result if inspect.isawaitable(result) else result
    except (SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError(repr(error)) from error  # it must end this call, and not the run


async def _on_a_thread(function: Callable[[], Any]) -> Any:
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except BaseException as error:
                carried = isinstance(error, Exception) and not isinstance(error, StopIteration)
                outcome.set_exception(error if carried else RuntimeError(repr(error)))

    # Not a pool's thread: one that hangs would keep the process from ending.
    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(outcome)
