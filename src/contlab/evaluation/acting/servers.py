"""An MCP server's tools. A command is started anew for each attempt."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

from contlab import settings
from contlab.errors import InputError
from contlab.evaluation.acting.checks import state_differences
from contlab.evaluation.acting.plan import Listing, Source
from contlab.evaluation.acting.session import BadArgumentsError, ToolFailedError
from contlab.models import imports
from contlab.verifiers import jsontext

STATE_VARIABLE = "CONTLAB_STATE"
"""Holds the path of a JSON file with the state to start from."""
_CODE = (".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")
_MOST_PAGES = 100  # of a listing; past this, a server's cursor is going round in circles
_LAST_WORDS = 400  # characters of a dead server's stderr, enough for the end of a traceback


class ServerError(Exception):
    """It did not start, has died, or cannot be reached."""


class McpToolbox:
    def __init__(self, source: Source, key_env: str | None) -> None:
        self._source = source
        self._key = settings.get(key_env) if key_env else None
        if key_env and not self._key:
            raise InputError(f"--mcp-key-env names {key_env}, which is not set.")
        hidden = settings.secrets()
        self._environment = {k: v for k, v in os.environ.items() if v.strip() not in hidden}
        self._environment |= {key_env: self._key} if key_env and self._key else {}

    async def listings(self) -> list[Listing]:
        async with self.session({}) as session:
            tools = [
                {"name": t.name, "description": t.description or "", "parameters": t.input_schema}
                for t in await _pages(session.client.list_tools, "tools")
            ]
            keeps_state = bool(self._source.command and await session.state_uri())
        if not tools:
            raise InputError(f"The MCP server {self._source} offers no tool.")
        declared = json.dumps(sorted(tools, key=lambda tool: tool["name"]), sort_keys=True)
        code = imports.digest(declared.encode(), *self._code())
        return [
            Listing(source=self._source, fingerprint=code, tools=tools, keeps_state=keeps_state)
        ]

    def _code(self) -> list[bytes]:
        """Of the scripts that its command names."""
        folder = self._source.place
        scripts = [word for word in self._source.command if word.endswith((".py", *_CODE))]
        return [
            imports.fingerprint(f"{word}:__name__", folder).encode()
            if word.endswith(".py")
            else (folder / word).read_bytes()
            for word in scripts
            if os.path.isfile(folder / word)  # noqa: PTH113
        ]

    @asynccontextmanager
    async def session(self, state: dict[str, Any]) -> AsyncIterator["_Session"]:
        """The client lives in a task of its own, which it may cancel when the server goes."""
        ready: asyncio.Future[_Session] = asyncio.get_running_loop().create_future()
        done = asyncio.Event()
        task = asyncio.create_task(self._connect(state, ready, done))
        try:
            session = await asyncio.shield(ready)
            if state:
                await session.require(state)
            yield session
        finally:
            done.set()
            if not ready.done():
                ready.cancel()
                task.cancel()
            await asyncio.wait([task])

    async def _connect(
        self, state: dict[str, Any], ready: "asyncio.Future[_Session]", done: asyncio.Event
    ) -> None:
        with (
            tempfile.TemporaryDirectory("-contlab") as folder,
            Path(folder, "stderr").open("a+", encoding="utf-8", errors="replace") as log,
        ):
            try:
                async with AsyncExitStack() as stack:
                    client = self._client(state, Path(folder, "state.json"), log)
                    client = await stack.enter_async_context(client)
                    ready.set_result(_Session(client, self._source, log))
                    await done.wait()
            except Exception as error:
                if not ready.done():
                    ready.set_exception(_lost(error, log))
                await done.wait()  # a call that is under way still reads the log

    def _client(self, state: dict[str, Any], file: Path, log: TextIO) -> Any:
        from mcp import Client, StdioServerParameters
        from mcp.client.oauth import BearerAuth
        from mcp.client.stdio import stdio_client

        if url := self._source.url:
            auth = BearerAuth(self._key) if self._key else None
            return Client(url, auth=auth, cache=None, keep_open_on_network_error=True)
        file.write_text(json.dumps(state))
        words = self._source.command
        command, *arguments = (sys.executable, *words) if words[0].endswith(".py") else words
        server = StdioServerParameters(
            command=command,
            args=arguments,
            env=self._environment | {STATE_VARIABLE: str(file)},
            cwd=self._source.place,
        )
        return Client(stdio_client(server, log), cache=None)


class _Session:
    def __init__(self, client: Any, source: Source, log: TextIO) -> None:
        self.client, self._source, self._log = client, source, log
        self.check: Callable[..., Any] | None = None

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        from mcp.shared.exceptions import MCPError
        from mcp.types import INVALID_PARAMS

        try:
            result = await self.client.call_tool(name, arguments)
        except Exception as error:
            if type(error) is MCPError and error.code == INVALID_PARAMS:
                raise BadArgumentsError(str(error)) from error
            # Many servers report a tool's exception so. Over HTTP it may be a gateway's outage.
            if type(error) is MCPError and not self._source.url:
                raise ToolFailedError(str(error)) from error
            raise _lost(error, self._log) from error
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = jsontext.dumps(result.structured_content)
        if result.is_error:
            raise ToolFailedError(text)
        return text

    async def state_uri(self) -> str | None:
        if not self.client.server_capabilities.resources:
            return None
        resources = await _pages(self.client.list_resources, "resources")
        return next((str(each.uri) for each in resources if each.name == "state"), None)

    async def state(self) -> dict[str, Any]:
        try:
            read = await self.client.read_resource(await self.state_uri())
        except Exception as error:
            raise _lost(error, self._log) from error
        text = "".join(getattr(each, "text", "") for each in read.contents)
        if not (jsontext.is_json(text) and isinstance(state := jsontext.loads(text), dict)):
            raise ServerError("its resource `state` is not a JSON object")
        return state

    async def require(self, wanted: dict[str, Any]) -> None:
        """A server that starts from another state would make a right agent fail."""
        if differences := state_differences(wanted, await self.state(), whole=False):
            raise ServerError(
                f"it did not start from the item's initial_state ({differences[0]}). "
                f"It must read the JSON file that {STATE_VARIABLE} names"
            )


async def _pages(listing: Any, field: str) -> list[Any]:
    found, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await listing(cursor=cursor)
        found += getattr(page, field)
        if not (cursor := page.next_cursor):
            return found
    raise ServerError(f"its list of {field} does not end")


def _text_of(block: Any) -> str:
    held = getattr(block, "resource", block)
    if (text := getattr(held, "text", None)) is not None:
        return str(text)
    if block.type == "resource_link":
        return str(block.uri)
    # Scored without it, the model would be blamed for what it was never shown.
    raise ServerError(f"it returned {block.type} content, and only text is passed on to a model")


def _lost(error: BaseException, log: TextIO) -> ServerError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    log.seek(0)
    last = " ".join(log.read()[-_LAST_WORDS:].split())
    said = (str(error) or type(error).__name__).rstrip(".")
    return ServerError(f"{said}. Its last words: {last}" if last else said)
