"""Plain HTTP straight to a server, through libcurl, at about half of aiohttp's CPU time.

Such a server is usually the user's own, with no rate limit, so the client's speed matters.
TLS stays with aiohttp, since libcurl refuses a certificate that names its host only as its subject,
which Python takes. So do proxies and streams.
"""

import asyncio
import re
import select
import sys
from collections.abc import Mapping
from contextlib import suppress

import pycurl
from yarl import URL

from contlab.models import network
from contlab.models.calls import CallError
from contlab.models.network import Response

assert sys.platform == "linux"  # for epoll

_OPTIONS = {
    # A redirect is not followed, as by default: it could carry the key to another host.
    pycurl.PROXY: "",
    pycurl.CONNECTTIMEOUT: network.SECONDS_TO_CONNECT,
    pycurl.MAXAGE_CONN: 15,  # idle seconds; later, a router may have dropped it without a word
    pycurl.ACCEPT_ENCODING: "",  # any that libcurl can unpack
    pycurl.USERAGENT: "contlab",
    pycurl.NOSIGNAL: 1,
}
_EVENTS = {
    pycurl.POLL_IN: select.EPOLLIN,
    pycurl.POLL_OUT: select.EPOLLOUT,
    pycurl.POLL_INOUT: select.EPOLLIN | select.EPOLLOUT,
}
_MOST_CONNECTIONS_KEPT = 4096  # as many as calls can be in flight
_UNREACHED = (pycurl.E_COULDNT_RESOLVE_HOST, pycurl.E_COULDNT_CONNECT, pycurl.E_OPERATION_TIMEDOUT)


class DirectConnection:
    def __init__(self, url: URL, headers: Mapping[str, str]) -> None:
        self._url = url
        # An empty Expect stops libcurl from waiting for `100 Continue` before a large body.
        self._headers = [*(f"{name}: {value}" for name, value in headers.items()), "Expect:"]
        self._driver: _Driver | None = None
        self._idle: list[_Transfer] = []

    async def post(self, data: bytes) -> Response:
        driver = self._driver = self._driver or _Driver()
        transfer = self._idle.pop() if self._idle else _Transfer(self._url, self._headers)
        transfer.curl.setopt(pycurl.POSTFIELDS, data)
        try:
            code, said = await driver.start(transfer.curl)
        finally:
            driver.drop(transfer.curl)
        if code:
            raise self._fault(transfer, code, said)
        self._idle.append(transfer)
        return transfer.take()

    async def close(self) -> None:
        driver, self._driver, self._idle = self._driver, None, []
        if driver:
            driver.close()

    def _fault(self, transfer: "_Transfer", code: int, said: str) -> CallError:
        if transfer.size > network.MAX_BODY_BYTES:
            return network.too_large()
        # Without times and counts, so that a report can group errors of one kind.
        said = re.sub(r" after \d+ m\w+| with \d+ bytes \w+", "", said).rstrip(".")
        if code in _UNREACHED:
            return network.unreached(self._url, said)
        hung_up = code in (pycurl.E_GOT_NOTHING, pycurl.E_ABORTED_BY_CALLBACK)
        return network.broken(self._url, "the server hung up" if hung_up else said)


class _Driver:
    """Runs libcurl's transfers from the event loop, which watches all their sockets as one.

    `pycurl.AsyncCurlMulti` sets a reader and timers for each call, which takes as long as the call.
    """

    def __init__(self) -> None:
        self._loop, self._sockets = asyncio.get_running_loop(), select.epoll()
        self._running: dict[pycurl.Curl, asyncio.Future[tuple[int, str]]] = {}
        self._watched: set[int] = set()
        self._next: asyncio.Handle | None = None
        self._is_due = False
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, _MOST_CONNECTIONS_KEPT)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._loop.add_reader(self._sockets, self._step)

    def start(self, curl: pycurl.Curl) -> asyncio.Future[tuple[int, str]]:
        """To libcurl's error code, which is 0 for none, and its message."""
        self._multi.add_handle(curl)
        if not self._is_due:
            self._step_in(0)
        ended = self._running[curl] = self._loop.create_future()
        return ended

    def drop(self, curl: pycurl.Curl) -> None:
        """If it has not ended, this hangs up."""
        if self._running.pop(curl, None):
            self._multi.remove_handle(curl)

    def close(self) -> None:
        for curl, ended in list(self._running.items()):
            ended.cancel()
            self.drop(curl)
        self._step_in(-1)
        self._loop.remove_reader(self._sockets)
        self._multi.close()
        self._sockets.close()

    def _step(self) -> None:
        for socket, _ in self._sockets.poll(0):
            self._multi.socket_action(socket, 0)
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, whole, failed = self._multi.info_read()
        for curl, code, said in (*((each, 0, "") for each in whole), *failed):
            if not (ended := self._running[curl]).cancelled():
                ended.set_result((code, said))
        self._step_in(self._multi.timeout())

    def _step_in(self, milliseconds: int) -> None:
        """Below zero, only when a socket is ready."""
        if self._next:
            self._next.cancel()
        self._next, self._is_due = None, milliseconds == 0
        if milliseconds == 0:
            self._next = self._loop.call_soon(self._step)
        elif milliseconds > 0:
            self._next = self._loop.call_later(milliseconds / 1000, self._step)

    def _watch(self, wanted: int, socket: int, *_: object) -> None:
        if socket in self._watched:
            self._watched.remove(socket)
            with suppress(OSError):  # it has been closed, which ends the watch too
                self._sockets.unregister(socket)
        if events := _EVENTS.get(wanted):
            self._sockets.register(socket, events)
            self._watched.add(socket)


class _Transfer:
    """A libcurl handle. Setting one up costs more than a call, so it serves many in turn."""

    def __init__(self, url: URL, headers: list[str]) -> None:
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self.curl, self.size, self._is_sent = pycurl.Curl(), 0, False
        for option, value in _OPTIONS.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.URL, str(url))
        self.curl.setopt(pycurl.HTTPHEADER, headers)
        self.curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        self.curl.setopt(pycurl.WRITEFUNCTION, self._write)
        self.curl.setopt(pycurl.PREREQFUNCTION, self._only_once)

    def take(self) -> Response:
        """What has come, which leaves the handle ready for the next call."""
        status, headers = self.curl.getinfo(pycurl.RESPONSE_CODE), {}
        if status != 200:
            fields = (line.decode("latin-1").partition(":") for line in self._lines)
            headers = {name.lower(): value.strip() for name, _, value in fields}
        kind = (self.curl.getinfo_raw(pycurl.CONTENT_TYPE) or b"").partition(b";")[0]
        body = b"".join(self._chunks)
        self._lines.clear()
        self._chunks.clear()
        self.size, self._is_sent = 0, False
        return Response(status, kind.strip().lower().decode("latin-1"), headers, body)

    def _write(self, chunk: bytes) -> int:
        self.size += len(chunk)
        if self.size > network.MAX_BODY_BYTES:
            self._chunks.clear()
            return 0  # fewer than were given, which ends the transfer
        self._chunks.append(chunk)
        return len(chunk)

    def _only_once(self, *_: object) -> int:
        """libcurl would send again after a hang-up, and no budget would count that call."""
        was_sent, self._is_sent = self._is_sent, True
        return pycurl.PREREQFUNC_ABORT if was_sent else pycurl.PREREQFUNC_OK
