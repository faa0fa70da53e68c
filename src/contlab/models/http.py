"""One POST to a model's server, with every way that it can go wrong turned into a CallError."""

import json
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from pydantic_core import to_json
from yarl import URL

from contlab import settings
from contlab.models.calls import CallError, Reply, Request, ToolCall
from contlab.models.finishes import finish_of
from contlab.models.network import SHORTEST_REAL_KEY, Client, proxy_for
from contlab.models.refusals import Adaptations, ErrorDocument

if TYPE_CHECKING:
    from contlab.models.connection import Connection

Json = dict[str, Any]
_parse = msgspec.json.Decoder().decode

_LONGEST_REASON = 200  # characters shown of a finish reason, which may quote the reply
_STREAM = "text/event-stream"


class HttpProvider(ABC):
    """What the wires share. A subclass writes the request's body and reads the reply's."""

    def __init__(self, url: str, model: str, key: str | None, headers: dict[str, str]) -> None:
        self._url, self._key, self.model = URL(url), key, model
        self.headers = {"Content-Type": "application/json", **headers}
        self._adaptations = Adaptations()
        self._connection: Connection | None = None
        self._client = self._quickest_client()

    def _quickest_client(self) -> Client:
        if sys.platform == "linux":
            if _is_direct(self._url):
                from contlab.models.direct import DirectConnection

                return DirectConnection(self._url, self.headers)
        return self.connection()

    def connection(self) -> "Connection":
        """The client that takes any request."""
        if self._connection is None:
            from contlab.models import connection

            self._connection = connection.Connection(str(self._url), self._key, self.headers)
        return self._connection

    async def close(self) -> None:
        await self._client.close()
        if self._connection:
            await self._connection.close()

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def usage(self, usage: Json) -> Reply:
        """An empty reply, with the tokens that were billed."""

    @abstractmethod
    def read(self, document: Json, reply: Reply) -> str | None:
        """Fill in `reply`, and return why it ended, in the server's words."""

    @abstractmethod
    async def assemble(self, events: AsyncIterator[Json]) -> tuple[Json, float]:
        """A stream's events as the document that they add up to, and when its first token came."""

    async def complete(self, request: Request) -> Reply:
        body = self.body(request)
        adapted = self._adaptations.apply(body)
        try:
            reply = await self._exchange(body)
        except CallError as error:
            error.args = (settings.redact(str(error), [self._key] if self._key else []),)
            raise
        reply.adapted = adapted
        return reply

    async def _exchange(self, body: Json) -> Reply:
        try:
            return await (self._stream(body) if body.get("stream") else self._post(body))
        except ErrorDocument as error:
            return self._from_error(error, body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            message = f"{self._url} sent a reply that is cut short or is no chat completion."
            raise CallError(message, transient=True) from error

    async def _post(self, body: Json) -> Reply:
        status, content_type, headers, data = await self._client.post(to_json(body))
        if status == 200 and content_type == _STREAM:  # unasked, and here with no times to it
            document, _ = await self.assemble(self._events(_in_one_piece(data)))
            return self._reply(document)
        return self._from_whole(status, headers, data)

    async def _stream(self, body: Json) -> Reply:
        from contlab.models.connection import body_of, chunks_of

        started = time.perf_counter()
        # llama-server hangs up after a stream, unannounced, and the next call there would be lost.
        # With TLS, connections are kept, or each time to a first token would include a handshake.
        single_use = self._url.scheme == "http"
        headers = self.headers | {"Connection": "close"} if single_use else self.headers
        async with self.connection().request("POST", self._url, headers, to_json(body)) as response:
            if response.status == 200 and response.content_type == _STREAM:
                document, first_token = await self.assemble(self._events(chunks_of(response)))
                reply = self._reply(document)
                reply.first_token = max(0.0, first_token - started)
                reply.latency = time.perf_counter() - started  # without the import above
                return reply
            return self._from_whole(response.status, response.headers, await body_of(response))

    def _from_whole(self, status: int, headers: Mapping[str, str], data: bytes) -> Reply:
        if status == 200:
            return self._reply(self._document(data))
        said: Any = self._text(data)
        with suppress(ValueError, RecursionError):
            said = json.loads(said)
        raise ErrorDocument(said, status, headers)

    def _reply(self, document: Json) -> Reply:
        reply = self.usage(document.get("usage") or {})
        reason = self.read(document, reply)
        finish = finish_of(reason) if reason else "error"
        if finish not in (None, "error"):
            reply.finish = finish if reply.finish == "stop" else reply.finish
            return reply
        billed, reason = self.usage(document.get("usage") or {}), repr(reason)[:_LONGEST_REASON]
        billed.finish = "error"
        if finish:
            message = f"The reply ended early (finish reason: {reason})."
            raise CallError(message, transient=True, billed=billed)
        # It may be cut short or it may be whole, and asking again would only be billed again.
        message = f"The reply was not judged, because its finish reason is unknown: {reason}."
        raise CallError(message, billed=billed)

    def _from_error(self, error: ErrorDocument, sent: Json) -> Reply:
        usage = error.document.get("usage") if isinstance(error.document, dict) else None
        reply = None
        with suppress(AttributeError):  # details that are no object
            reply = self.usage(usage) if isinstance(usage, dict) else None
        if finish := error.finish():
            reply = reply or Reply("", input_tokens=0, output_tokens=0)
            reply.finish = finish
            return reply
        failure = error.as_error(self._url)
        if failure.refused and self._adaptations.learn(error, sent):
            raise CallError(str(failure), transient=True, retry_after=0)
        if reply:
            reply.finish, failure.billed = "error", reply
        raise failure

    async def _events(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[dict[str, Any]]:
        data: list[bytes] = []
        async for line in _lines(chunks):
            if line.startswith(b"data:"):
                data.append(line[5:].strip())
            elif not line and data:
                event, data = b"\n".join(data), []
                if event == b"[DONE]":
                    return
                if event:
                    yield self._document(event)

    def _text(self, data: bytes) -> str:
        text = data.decode(errors="replace")
        if self._key and len(self._key) >= SHORTEST_REAL_KEY:
            return settings.redact(text, [self._key])
        return text

    def _document(self, data: bytes) -> Json:
        text = self._text(data)
        try:
            document: Json = _parse(text)
        except ValueError:
            document = json.loads(text)  # which also takes NaN, and half of a character
        if document.get("error"):
            raise ErrorDocument(document)
        return document


def _is_direct(url: URL) -> bool:
    return url.scheme == "http" and not proxy_for(url)


async def _in_one_piece(data: bytes) -> AsyncIterator[bytes]:
    yield data


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Split as bytes: as text, U+2028 would end a line and a chunk could end mid-character."""
    parts: list[bytes] = []
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*parts, end]).removesuffix(b"\r")
            parts = []
        parts.append(rest)
    yield b"".join(parts)
    yield b""


def whole(text: str) -> str:
    """Joins halves of a character that came in separate escapes, and replaces a lone half."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def verbatim(fields: Json) -> Json | None:
    """Fields to send back as they came, in a form that can be stored."""
    return json.loads(whole(json.dumps(fields, ensure_ascii=False))) if fields else None


def bearer(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def tokens(value: object) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**40 else None


def tool_call(
    id: str | None, name: str | None, arguments: object, extra: Json | None = None
) -> ToolCall:
    """Arguments may come as an object, as JSON text, or as nothing when there are none."""
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    texts = str(id or ""), name or "", arguments.strip() or "{}"
    return ToolCall(whole(texts[0]), whole(texts[1]), whole(texts[2]), verbatim(extra or {}))
