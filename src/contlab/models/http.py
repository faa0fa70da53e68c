"""One POST to a model's server, with every way that it can go wrong turned into a CallError."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic_core import to_json
from yarl import URL

from contlab import settings
from contlab.errors import InputError
from contlab.models.calls import CallError, Reply, Request, ToolCall
from contlab.models.finishes import finish_of
from contlab.models.refusals import Adaptations, ErrorDocument

Json = dict[str, Any]

MAX_BODY_BYTES = 64 * 2**20  # holds a large image in base64, and stops an endless stream
_SHORTEST_REAL_KEY = 12  # a shorter one, such as `not-needed`, may be a reply's own words
_SECONDS_TO_CONNECT = 20  # enough for several lost packets, and far below a call's time-out
_LONGEST_REASON = 200  # characters shown of a finish reason, which may quote the reply
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    """The way to one server, through any proxy."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url, self._key = URL(url), key
        self._proxy = _proxy_for(self._url)
        # A proxy reads all of a plain HTTP request, so one with a key goes direct.
        self._avoids_proxy = bool(self._proxy and key and self._url.scheme == "http")
        self._session: aiohttp.ClientSession | None = None

    @property
    def session(self) -> aiohttp.ClientSession:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_SECONDS_TO_CONNECT),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=None if self._avoids_proxy else self._proxy,
        )
        return self._session

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    def unreachable(self, error: aiohttp.ClientError) -> CallError:
        """aiohttp's own words for a proxy's fault are left out: they can hold its password."""
        origin, proxy = self._url.origin(), f"The proxy in {self._url.scheme.upper()}_PROXY"
        mend_proxy = f"Correct that setting, or add {self._url.host} to NO_PROXY."
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return CallError(
                f"The certificate of {error.host} is not trusted: {error.certificate_error}. If "
                "a proxy or your own authority signed it, set SSL_CERT_FILE in the environment "
                "to that authority's certificate.",
                model_down=True,
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            login = "Give its login, as in http://USER:PASSWORD@HOST:PORT."
            return CallError(
                f"{proxy} answered HTTP {error.status} when asked for {origin}. "
                f"{login if error.status == 407 else mend_proxy}",
                transient=error.status >= 500,
                model_down=True,
            )
        if isinstance(error, aiohttp.ClientSSLError):
            message = f"No TLS connection to {error.host}:{error.port}. Does it speak only http://?"
        elif not isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            through = " through the proxy" if self._proxy and not self._avoids_proxy else ""
            message = f"The connection to {origin}{through} broke ({type(error).__name__})."
            return CallError(message, transient=True)
        elif self._avoids_proxy:
            message = (
                f"Cannot reach {origin}: {error}. {proxy} was not used, as it could read the "
                "key. Start the server, or use its https:// address."
            )
        elif self._proxy:
            where = self._proxy.host_port_subcomponent
            message = f"{proxy} ({where}) cannot be reached. {mend_proxy}"
        else:
            message = f"Cannot reach {origin}: {error}. Is the server running?"
        return CallError(message, transient=True, model_down=True)


class HttpProvider(Connection, ABC):
    """What the wires share. A subclass writes the request's body and reads the reply's."""

    def __init__(self, url: str, model: str, key: str | None, headers: dict[str, str]) -> None:
        super().__init__(url, key)
        self.model = model
        self.headers = {"Content-Type": "application/json", **headers}
        self._adaptations = Adaptations()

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
            return await self._post(body)
        except ErrorDocument as error:
            return self._from_error(error, body)
        except aiohttp.ClientError as error:
            raise self.unreachable(error) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            message = f"{self._url} sent a reply that is cut short or is no chat completion."
            raise CallError(message, transient=True) from error

    async def _post(self, body: Json) -> Reply:
        started = time.perf_counter()
        # llama-server hangs up after a stream, unannounced, and the next call there would be lost.
        # With TLS, connections are kept, or each time to a first token would include a handshake.
        single_use = body.get("stream") and self._url.scheme == "http"
        async with self.session.post(
            self._url,
            data=to_json(body),
            # Never among the session's headers, which aiohttp also sends to a proxy.
            headers=self.headers | {"Connection": "close"} if single_use else self.headers,
            allow_redirects=False,  # a redirect could carry the key to another host
        ) as response:
            if response.status == 200 and response.content_type == "text/event-stream":
                document, first_token = await self.assemble(self._events(response))
                reply = self._reply(document)
                reply.first_token = max(0.0, first_token - started)
                return reply
            data = await body_of(response)
            if response.status == 200:
                return self._reply(self._document(data))
            said: Any = self._text(data)
            with suppress(ValueError, RecursionError):
                said = json.loads(said)
            raise ErrorDocument(said, response.status, response.headers)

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

    async def _events(self, response: aiohttp.ClientResponse) -> AsyncIterator[dict[str, Any]]:
        data: list[bytes] = []
        async for line in _lines(response):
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
        if self._key and len(self._key) >= _SHORTEST_REAL_KEY:
            return settings.redact(text, [self._key])
        return text

    def _document(self, data: bytes) -> Json:
        document: Json = json.loads(self._text(data))
        if document.get("error"):
            raise ErrorDocument(document)
        return document


def _proxy_for(url: URL) -> URL | None:
    """Not aiohttp's `trust_env`, which looks it up again for each request, and sends .netrc."""
    address = getproxies().get(url.scheme)
    if not address or url.host in _LOOPBACK or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.host and proxy.scheme in ("http", "https"):
            return proxy
    raise InputError(
        f"{url.scheme.upper()}_PROXY must name an HTTP proxy, as in http://HOST:PORT. "
        f"Correct it, or add {url.host} to NO_PROXY."
    )


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    return b"".join([chunk async for chunk in _chunks(response)])


async def _chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    while chunk := await response.content.readany():
        if (size := size + len(chunk)) > MAX_BODY_BYTES:
            raise CallError(f"The reply is larger than the limit of {MAX_BODY_BYTES >> 20} MB.")
        yield chunk


async def _lines(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Split as bytes: as text, U+2028 would end a line and a chunk could end mid-character."""
    parts: list[bytes] = []
    async for chunk in _chunks(response):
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
