"""`research`, `approve` and `instructions`."""

import os
import select
import sys
from contextlib import redirect_stdout
from importlib.resources import files

from cyclopts import Parameter
from rich.text import Text

from contlab.agent.research.records import Idea, Research
from contlab.agent.research.stored import all_waiting
from contlab.agent.research.writeup import conclusion, tally
from contlab.cli.curves import number
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_json, print_next
from contlab.cli.referee import print_confirmation
from contlab.cli.values import DIFF_STYLES
from contlab.lab import research as researching
from contlab.terminal import err, out, plain, print_line, print_prose, print_table, print_title


@flattened(goal=Parameter(allow_leading_hyphen=True))
def research(options: researching.ResearchOptions, *, json: Json = False) -> int:
    """Let an agent change your training code, try each change, and test those that were kept.

    It works on a copy, and ends with a patch. Name the agent with --runtime. The same command
    goes on with a search that was stopped or killed.
    """
    return _work(options, json)


def resume(run: str, json: bool) -> int | None:
    """None unless `run` is a research run."""
    with open_lab() as store:
        options = researching.to_resume(store, run)
    return _work(options, json) if options else None


def _work(options: researching.ResearchOptions, json: bool) -> int:
    with redirect_stdout(sys.stderr), open_lab() as store:  # a function may print
        night = researching.research(store, options, _Terminal())
    emit(night, json, render)
    return night.exit_code


class _Terminal:
    """Shows a change once, and then looks for an answer without blocking: the page may decide."""

    def __init__(self) -> None:
        self._shown: int | None = None

    def __call__(self, idea: Idea) -> bool | None:
        if idea.number != self._shown:
            self._shown = idea.number
            err.print(_in_full(idea), soft_wrap=True)
            err.print("Try it? [y/N]", markup=False)
        if (typed := _typed_line()) == "":
            raise EOFError
        return None if typed is None else typed.strip().lower() in ("y", "yes")


def _typed_line() -> str | None:
    """None while nothing has been typed, and empty at the end of the input."""
    try:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return None
    except (OSError, ValueError):  # it is no file, or this is Windows
        return sys.stdin.readline()
    # Unbuffered, or answers that were piped in together would be hidden from `select`.
    with os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as raw:
        return raw.readline().decode(errors="replace")


def _in_full(idea: Idea) -> Text:
    text = Text(plain(f"\nProposal {idea.number}, from the {idea.source}: {idea.message}"), "bold")
    settings = (f"{name}: {idea.before.get(name)} → {value}" for name, value in idea.params.items())
    for line in filter(None, (idea.rationale, *settings, *idea.diff.splitlines())):
        text.append(plain(f"\n{line}"), f"not bold {DIFF_STYLES.get(line[0], '')}")
    return text


def render(night: Research) -> None:
    about = f"{night.name}, by {night.runtime}, {night.status}"
    print_title(f"Research {night.run_id}", aside=about)
    tried = night.tried
    columns: dict[str, list[str]] = {
        "#": [str(entry.number) for entry in tried],
        "verdict": [entry.verdict for entry in tried],
        "idea": [plain(entry.message, 70) for entry in tried],
        night.metric or "value": ["" if e.value is None else number(e.value) for e in tried],
        "best so far": [number(entry.best) for entry in tried],
    }
    print_table(columns, text=3)
    out.print()
    print_prose(tally(night), "yellow" if night.exit_code else "")
    if night.changes:
        print_confirmation(night)
    else:
        print_prose(conclusion(night), "bold")
    if night.waiting:
        out.print(_in_full(night.waiting), soft_wrap=True)
    out.print()
    if night.write_up:
        print_line(f"The write-up: {night.write_up}")
    if night.waiting:
        print_next("Approve it, or add --reject", "approve", night.run_id)
    if night.status == "done":
        print_next("Share it", "export", night.run_id, "--format", "html", "--out", "research.html")
    elif night.status != "running":
        print_next("Go on", "resume", night.run_id)
    elif not night.waiting:
        print_next("Still running. Look again", "show", night.run_id)


@flattened(approve=Parameter(name="--approve", negative="--reject", show=True))
def approve(options: researching.DecideOptions, *, json: Json = False) -> None:
    """Approve the change that `contlab research` is waiting to try, or reject it with --reject."""
    with open_lab() as store:
        stopped = [each.run_id for each in all_waiting(store) if not each.is_live]
        idea = researching.decide_idea(store, options)
        still = [each.run_id for each in all_waiting(store)]
    if json:
        print_json(idea)
        return
    print_prose(f"Proposal {idea.number} is {idea.state}: {idea.message}")
    if decided := next((each for each in stopped if each not in still), None):
        print_next("Go on", "resume", decided)
    else:
        print_next("See how it goes", "show", options.run or "latest")


def instructions() -> None:
    """Print how to use `try` and `confirm`, to be added to your CLAUDE.md or AGENTS.md."""
    print(files("contlab.agent.research").joinpath("instructions.md").read_text("utf-8"), end="")
