"""HTTP with one server through aiohttp, with every fault on the way turned into a CallError."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from contlab.models import network
from contlab.models.calls import CallError


class Connection:
    """The way to one server, through any proxy."""

    def __init__(self, url: str, key: str | None, headers: Mapping[str, str] | None = None) -> None:
        """`headers` are for `post`."""
        self._url, self._headers = URL(url), headers or {}
        self._proxy = network.proxy_for(self._url)
        # A proxy reads all of a plain HTTP request, so one with a key goes direct.
        self._avoids_proxy = bool(self._proxy and key and self._url.scheme == "http")
        self._session: aiohttp.ClientSession | None = None

    async def post(self, data: bytes) -> network.Response:
        async with self.request("POST", self._url, self._headers, data) as response:
            body = await body_of(response)
            return network.Response(response.status, response.content_type, response.headers, body)

    @asynccontextmanager
    async def request(
        self, method: str, url: URL | str, headers: Mapping[str, str], data: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=network.SECONDS_TO_CONNECT),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=None if self._avoids_proxy else self._proxy,
        )
        try:
            async with self._session.request(
                method,
                url,
                data=data,
                headers=headers,  # never among the session's, which aiohttp also sends to a proxy
                allow_redirects=False,  # a redirect could carry a key to another host
            ) as response:
                yield response
        except aiohttp.ClientError as error:
            raise self._fault(error) from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    def _fault(self, error: aiohttp.ClientError) -> CallError:
        """aiohttp's message for a proxy's fault is left out, since it can hold the password."""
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
            by_proxy = bool(self._proxy) and not self._avoids_proxy
            return network.broken(self._url, type(error).__name__, by_proxy=by_proxy)
        elif self._avoids_proxy:
            message = (
                f"Cannot reach {origin}: {error}. {proxy} was not used, as it could read the "
                "key. Start the server, or use its https:// address."
            )
        elif self._proxy:
            where = self._proxy.host_port_subcomponent
            message = f"{proxy} ({where}) cannot be reached. {mend_proxy}"
        else:
            return network.unreached(self._url, error)
        return CallError(message, transient=True, model_down=True)


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    return b"".join([chunk async for chunk in chunks_of(response)])


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    while chunk := await response.content.readany():
        if (size := size + len(chunk)) > network.MAX_BODY_BYTES:
            raise network.too_large()
        yield chunk
