"""Parse a command line, run it, and give its exit code. Only that command's module is loaded."""

import errno
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING, Any

from contlab.cli.commands import COMMANDS, command_line, examples, folded
from contlab.errors import ContlabError, InputError

if TYPE_CHECKING:
    from cyclopts import App

_USUAL_NAMES = {"eval": "compare", "evaluate": "compare", "train": "run", "view": "serve"}
"""What other tools call a command. The nearest spelling would suggest a wrong one."""


def build_app(named: str | None = None) -> "App":
    """If `named` is a command, it is the only one, since parsing walks over them all many times."""
    from cyclopts import App, Group, Parameter

    if meant := _USUAL_NAMES.get(named or ""):
        raise InputError(f"There is no command {named!r}. Use `contlab {meant}`.")
    app = App(
        name="contlab",
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=_shown_default),
        group_arguments=Group("Arguments", sort_key=0),
        group_parameters=Group("Parameters", sort_key=1),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name in [named] if named in COMMANDS else COMMANDS:
        app.command(f"contlab.cli.{COMMANDS[name].target}", name=name)
    return app


def _shown_default(value: object) -> Any:
    """None leaves it out of the help."""
    return None if value is None or value is False else str(value)


def _add_examples(app: "App", words: str) -> None:
    app.help_epilogue = "\n  ".join(["Examples:", *map(folded, examples(words))])
    for name in app:
        if not name.startswith("-"):
            _add_examples(app[name], f"{words} {name}")


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit code."""
    if arguments[:1] in ([], ["--help"], ["-h"], ["help"]):
        if COMMANDS.keys() & arguments[1:2]:
            return run([*arguments[1:], "--help"])
        from contlab.cli.overview import print_overview

        print_overview()
        return 0
    from cyclopts import CycloptsError

    command_line.set(arguments)
    try:
        app = build_app(name := arguments[0])
        if name in COMMANDS:
            _add_examples(app[name], name)
        elif {"--help", "-h"}.intersection(arguments):
            return run([])
        return app(arguments, exit_on_error=False) or 0
    except CycloptsError:
        return 2
    except ContlabError as error:
        return _refuse(error)
    except ValueError as error:
        from contlab.workspace import refusal_of_name

        if refusal := refusal_of_name(error):
            return _refuse(refusal)
        raise
    except KeyboardInterrupt:
        return 130


def _refuse(error: ContlabError) -> int:
    from contlab.cli.output import print_error

    print_error(str(error))
    return error.exit_code


def _load(named: str | None = None) -> None:
    """Import a command's module. Code is never garbage, so the collector is kept off it."""
    gc.disable()
    if sys.stdout.isatty() or sys.stderr.isatty():
        import_module("contlab.terminal")  # it must see the streams before a command redirects them
    if named in COMMANDS:
        import_module(f"contlab.cli.{COMMANDS[named].target.partition(':')[0]}")
    gc.freeze()
    # By default the collector scans every call in flight many times, and stalls them all.
    gc.set_threshold(50_000)
    gc.enable()


def main() -> None:
    if sys.platform == "win32":
        from contlab.system import streams

        streams.as_on_posix()
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name) or open(os.devnull, mode)  # noqa: PTH123, SIM115
        setattr(sys, name, stream)  # it is None where the shell closed it
        if isinstance(stream, TextIOWrapper):  # what the terminal's encoding lacks is spelled out
            stream.reconfigure(errors="backslashreplace")
    code = 0
    try:
        _load(*sys.argv[1:2])
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except OSError as error:
        # Point stdout at nothing, or Python's last flush fails too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader that has gone is harmless
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) and not error.filename
            code = _refuse(
                ContlabError(
                    f"The output cannot be written: {error.strerror}." if is_full else str(error)
                )
            )
    sys.exit(code)
