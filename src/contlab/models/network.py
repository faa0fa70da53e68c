"""What both HTTP clients share: their interface, the proxy, the limits and error messages."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol

from yarl import URL

from contlab.errors import InputError
from contlab.models.calls import CallError

MAX_BODY_BYTES = 64 * 2**20  # holds a large image in base64, and stops an endless stream
SHORTEST_REAL_KEY = 12  # a shorter one, such as `not-needed`, may be an ordinary word in a reply
SECONDS_TO_CONNECT = 20  # enough for several lost packets, and far below a call's time-out
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Response(NamedTuple):
    status: int
    content_type: str
    headers: Mapping[str, str]
    """May be left empty where the status is 200."""
    body: bytes


class Client(Protocol):
    """Posts to one address."""

    async def post(self, data: bytes) -> Response:
        """Send once and follow no redirect, or raise `CallError`. Cancelling hangs up."""

    async def close(self) -> None: ...


def proxy_for(url: URL) -> URL | None:
    """Not aiohttp's `trust_env`, which looks it up again for each request, and sends .netrc."""
    if url.host in _LOOPBACK:
        return None
    from urllib.request import getproxies, proxy_bypass

    address = getproxies().get(url.scheme)
    if not address or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.host and proxy.scheme in ("http", "https"):
            return proxy
    raise InputError(
        f"{url.scheme.upper()}_PROXY must name an HTTP proxy, as in http://HOST:PORT. "
        f"Correct it, or add {url.host} to NO_PROXY."
    )


def too_large() -> CallError:
    return CallError(f"The reply is larger than the limit of {MAX_BODY_BYTES >> 20} MB.")


def unreached(url: URL, reason: object) -> CallError:
    message = f"Cannot reach {url.origin()}: {reason}. Is the server running?"
    return CallError(message, transient=True, model_down=True)


def broken(url: URL, how: str, *, by_proxy: bool = False) -> CallError:
    through = " through the proxy" if by_proxy else ""
    return CallError(f"The connection to {url.origin()}{through} broke ({how}).", transient=True)
