"""What every command shares: the open lab, `--json`, errors, questions and the next step.

Drawing for a person takes `rich`, which a command that prints JSON never loads.
"""

import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter
from pydantic_core import to_json

from contlab import lab
from contlab.cli.commands import command_line
from contlab.progress_display import showing_progress
from contlab.registry import Store

T = TypeVar("T")

Json = Annotated[bool, Parameter(name="--json", help="Print the result as JSON.")]
RunRef = Annotated[str, Parameter(help="A run id, a unique part of one, or `latest`.")]


@contextmanager
def open_lab() -> Iterator[Store]:
    """What most commands start with: the store, with progress shown."""
    with showing_progress(), lab.open_lab() as store:
        yield store


def emit(result: T, json: bool, render: Callable[[T], None]) -> None:
    """Print a result as strict JSON, or through `render` for a person."""
    if json:
        print_json(result)
    else:
        render(result)


def print_json(result: Any) -> None:
    document = to_json(result, indent=2, inf_nan_mode="null", ensure_ascii=True)
    with reader_may_leave():
        print(document.decode(), flush=True)


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """After a closed pipe, go on quietly, so that the command ends with its own exit code."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_bytes(pieces: Iterable[bytes]) -> None:
    """Stream data for another program, as UTF-8 whatever the terminal's encoding."""
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def print_error(message: str) -> None:
    from contlab.terminal import err, plain, print_parts

    print_parts(err, ("Error: ", "bold red"), (plain(message), ""))


def print_warning(message: str) -> None:
    from contlab.terminal import err, plain

    err.print(plain(message), style="yellow", soft_wrap=True)


def print_next(purpose: str, *arguments: str, aside: bool = False) -> None:
    """End with a useful next command, ready to paste. A result has one or two, and JSON none.

    `aside` puts it on stderr, for a command whose stdout is data.
    """
    from contlab.system import shell
    from contlab.terminal import err, out, plain, print_parts

    command = plain(shell.join(["contlab", *arguments]))
    print_parts(err if aside else out, (f"{purpose}: ", "dim"), (command, "cyan"))


def print_again(purpose: str, *, without: Collection[str] = ()) -> None:
    """Suggest the command that is running, as it was typed."""
    print_next(purpose, *(word for word in command_line.get() if word not in without))


def confirm(question: str) -> bool:
    """Ask on stderr. With nobody there to answer, the answer is no."""
    from contlab.terminal import err, plain

    err.print(f"{plain(question)} [y/N] ", end="", soft_wrap=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
