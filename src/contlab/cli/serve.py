"""`serve` and `mcp`. Each loads only its own server."""

import os
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from cyclopts import Parameter
from rich.text import Text

from contlab.cli.output import Json, emit, print_warning
from contlab.errors import InputError, explained
from contlab.registry import open_store
from contlab.terminal import out, plain


def serve(
    *,
    port: int = 4177,
    host: str = "127.0.0.1",
    no_open: Annotated[bool, Parameter(name="--no-open")] = False,
    json: Json = False,
) -> None:
    """Open the workbench, a local web page for all your runs.

    Its link holds an access token, which is new at each start unless CONTLAB_TOKEN is set.

    Args:
        port: 0 takes any that is free.
        host: The address to listen on. To work from another machine, prefer an SSH tunnel.
        no_open: Print the link, and start no browser.
    """
    from contlab.server import app, page

    access = app.access_for(host)

    def announce(address: str) -> None:
        link = f"{address}/?token={quote(access.token, safe='')}"
        emit({"url": link}, json, lambda _: _render(link))
        if not access.is_local:
            print_warning(
                "Other machines can reach this server, and its token crosses the network as is."
            )
        if not page.is_built():
            print_warning(page.NOT_BUILT)
        elif not no_open:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        app.serve(access, port, announce)


def _render(link: str) -> None:
    out.print(Text.assemble("The workbench is at ", (plain(link), "bold cyan")), soft_wrap=True)
    out.print("Ctrl+C stops it. Work that it started can be resumed.", style="dim")


def mcp(*, allow_run: bool = False, read_only: bool = False, workspace: Path | None = None) -> None:
    """Serve contlab's commands to your own agent as MCP tools, over stdio.

    Args:
        allow_run: Also serve the tools that spend, run your scripts, stop a job or delete.
        read_only: Serve only the tools that change nothing.
        workspace: The project folder that holds .contlab, if it is not the current one.
    """
    from contlab.mcp_server import build_server

    if allow_run and read_only:
        raise InputError("Give --allow-run or --read-only, not both.")
    with explained(f"--workspace {workspace}"):
        os.chdir(workspace or ".")
    with open_store() as store:
        build_server(store, allow_run=allow_run, read_only=read_only).run()
