"""`example`."""

from pathlib import Path

from rich.text import Text

from contlab import confinement
from contlab.cli.output import Json, emit, print_next
from contlab.lab.example import EXAMPLES, Copied, copy_example
from contlab.system import shell
from contlab.terminal import labelled, out, plain, print_line

_FIRST_STEPS = {
    "training": ("Review the log", "review train.log"),
    "app": ("Set up its evaluation", "init"),
    "research": (
        "Try a change",
        "try experiment.yaml -m 'More context' --patch patches/helpful-context.diff",
    ),
}


def example(name: str | None = None, folder: Path | None = None, /, *, json: Json = False) -> None:
    """Copy a small example into a new folder. It needs no key, download or GPU.

    Args:
        name: training, app or research. Leave it out to list them.
        folder: A new or empty folder. By default, one with the example's name.
    """
    if name is None:
        emit([{"name": each, "about": about} for each, about in EXAMPLES.items()], json, _list)
    else:
        emit(copy_example(name, folder), json, _render)


def _list(examples: list[dict[str, str]]) -> None:
    out.print(labelled(((each["name"], each["about"]) for each in examples), "bold"), "")
    print_next("Copy one", "example", examples[0]["name"])


def _render(copied: Copied) -> None:
    entries = dict.fromkeys("".join(file.partition("/")[:2]) for file in copied.files)
    print_line(EXAMPLES[copied.name], "bold")
    print_line(f"Copied to {copied.folder}: {', '.join(entries)}")
    out.print()
    if not copied.folder.samefile("."):
        command = plain(shell.join(["cd", str(copied.folder)]))
        out.print(Text.assemble(("Go there: ", "dim"), (command, "cyan")), soft_wrap=True)
    purpose, arguments = _FIRST_STEPS[copied.name]
    needs_consent = copied.name == "research" and not confinement.in_force()
    print_next(purpose, *shell.split(arguments), *["--allow-unconfined-code"] * needs_consent)
