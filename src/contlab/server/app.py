"""The application, which is every module of `routes` behind the guards, and serving it."""

import errno
import json
import pkgutil
import re
import secrets
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from importlib import import_module, metadata
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.responses import JSONResponse

from contlab import settings, workspace
from contlab.analyze import finishing
from contlab.errors import ConflictError, ContlabError, InputError, NotFoundError, StoreError
from contlab.knowledge.corpus import load_corpus
from contlab.registry import Store, open_store
from contlab.server import page, routes
from contlab.server.guards import Access, Guards
from contlab.server.jobs import Jobs
from contlab.server.run_feed import RunFeed

_STATUSES = {NotFoundError: 404, ConflictError: 409, StoreError: 503}
# After each query, a request waits this long for its turn beside one that reads a whole lab.
_TURN_SECONDS = 0.0005
_GRACE_SECONDS = 3  # for answers under way; a stream or a socket would never end by itself


class Refusal(BaseModel):
    detail: str


def create_app(access: Access) -> FastAPI:
    app = FastAPI(
        title="Continuation Lab",
        version=metadata.version("contlab"),
        openapi_url="/api/openapi.json",
        # Both of these pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        lifespan=_lab,
        responses={"4XX": {"model": Refusal, "description": "Why not, and what to do."}},
        exception_handlers={
            ContlabError: _refused,
            ValueError: _not_utf8,
            RequestValidationError: _malformed,
        },
    )
    for module in pkgutil.iter_modules(routes.__path__):
        router = import_module(f"{routes.__name__}.{module.name}").router
        app.include_router(router, prefix="/api", tags=[module.name])
    app.include_router(page.router)
    app.add_middleware(Guards, access=access)
    return app


@asynccontextmanager
async def _lab(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
    with open_store() as store, closing(Jobs(store)) as jobs:
        feed, leaving = RunFeed(store), threading.Event()
        # Reads a large lab while the browser is still starting.
        first_reading = threading.Thread(target=_catch_up, args=(store, feed, leaving))
        first_reading.start()
        yield {"store": store, "jobs": jobs, "feed": feed}
        leaving.set()
        first_reading.join()


def _catch_up(store: Store, feed: RunFeed, leaving: threading.Event) -> None:
    feed.changes()
    with suppress(ContlabError):
        load_corpus()
    finishing.catch_up(store, leaving)


async def _refused(_: Request, error: ContlabError) -> JSONResponse:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
    return _answer(status, str(error))


async def _not_utf8(request: Request, error: ValueError) -> JSONResponse:
    if refusal := workspace.refusal_of_name(error):
        return await _refused(request, refusal)
    raise error


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which may hold a key."""
    problems = (
        f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}."
        for each in error.errors()[:5]
    )
    return _answer(422, " ".join(problems))


def _answer(status: int, message: str) -> JSONResponse:
    text = message.encode(errors="replace").decode()
    try:
        return JSONResponse({"detail": settings.redact(text)}, status)
    except ContlabError as unreadable_settings:
        return JSONResponse({"detail": str(unreadable_settings)}, status)


def access_for(host: str) -> Access:
    token = settings.get("CONTLAB_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("CONTLAB_TOKEN must be ASCII letters, digits and signs, with no space.")
    return Access(token, host)


def serve(access: Access, port: int, on_listening: Callable[[str], None]) -> None:
    """`on_listening` gets the server's address. Requests that come before it is up will wait."""
    open_store().close()  # so that a lab that cannot be opened is a message, not a traceback
    config = uvicorn.Config(
        create_app(access),
        log_level="warning",
        access_log=False,  # it would hold the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with _listen(access.host, port) as listener:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(access.host, access.host)
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        sys.setswitchinterval(_TURN_SECONDS)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError("--port must be from 1 to 65535, or 0 for any that is free.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use, perhaps by another `contlab serve`. "
                "Choose another with --port, or --port 0 for any that is free."
            ) from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    # Accepted sockets inherit it. Without it, each small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


if __name__ == "__main__":  # the page's types are generated from this
    print(json.dumps(create_app(Access(token="unused")).openapi()))
