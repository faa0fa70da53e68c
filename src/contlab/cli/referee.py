from cyclopts import Parameter
from rich.text import Text

from contlab.agent.referee.records import Confirmation, Entry, Notebook
from contlab.cli.flags import flattened
from contlab.cli.output import Json, open_lab, print_json, print_next, print_warning
from contlab.cli.values import near, short_id
from contlab.knowledge.findings import figure
from contlab.lab import referee
from contlab.terminal import out, plain, print_line, print_prose, print_table, print_title
from contlab.training.stored import Note

_STYLES = {"kept": "green", "dropped": "yellow", "failed": "red", "refused": "red"}


@flattened(
    without=["diff"],
    message=Parameter(name=["--message", "-m"], allow_leading_hyphen=True),
    params=Parameter(name="--set", consume_multiple=True),
)
def try_(options: referee.TryOptions, *, json: Json = False) -> None:
    """Run one change to an experiment's code on a copy, and keep or drop it.

    The change is the working folder's edits, or a patch. A kept change is on trial
    until `contlab confirm` tests it. It exits 0 whatever the verdict.
    """
    with open_lab() as store:
        entry = referee.try_change(store, options)
    if json:
        print_json(entry)
        return
    print_entry(entry)
    if entry.verdict == "kept":
        print_next("When you are done", "confirm", str(options.experiment), "--budget", "20")
    elif entry.run_id and entry.verdict == "failed":
        print_next("Read its output", "logs", entry.run_id)
    elif entry.run_id:
        print_next("See its curve", "show", entry.run_id)
    else:
        print_next("See what has been tried", "ledger", str(options.experiment))


@flattened()
def confirm(options: referee.ConfirmOptions, *, json: Json = False) -> None:
    """Find which kept changes are real, measure their gain on fresh seeds, and give a patch.

    It never touches the working folder, the index or the current branch.
    """
    try:
        with open_lab() as store:
            found = referee.confirm(store, options)
    except KeyboardInterrupt:
        print_warning("Stopped. The same command goes on, and keeps the runs that have ended.")
        raise
    if json:
        print_json(found)
        return
    print_confirmation(found)
    experiment = str(options.experiment)
    if any(each.verdict == "unproven" for each in found.changes):
        more = str(2 * options.budget)
        print_next("Test the unproven ones further", "confirm", experiment, "--budget", more)
    print_next("Read each change", "ledger", experiment, "--diffs")


@flattened()
def ledger(options: referee.LedgerOptions, *, diffs: bool = False, json: Json = False) -> None:
    """List every change that was tried on an experiment, with its verdict, oldest first.

    Args:
        diffs: Print each idea's reason and diff.
    """
    with open_lab() as store:
        found = referee.notebook_of(store, options)
    if json:
        print_json(found.entries if found else [])
    elif found is None:
        print_line(f"Nothing has been tried on this experiment in the lab at {store.home}.")
        print_next("Edit its code, then", "try", str(options.experiment), "-m", "the idea")
    elif diffs:
        for entry in found.entries:
            print_entry(entry)
            print_line(entry.diff, "dim")
        _next_on(found)
    else:
        show_line(found)


def print_entry(entry: Entry) -> None:
    verdict = (entry.verdict, f"bold {_STYLES[entry.verdict]}")
    spent = (f"  {entry.runs} run{'s' * (entry.runs != 1)}", "dim")
    out.print(Text.assemble(f"{entry.number}. ", verdict, f": {plain(entry.message)}", spent))
    print_prose(entry.reason)
    _print_warnings([each for each in entry.warnings if each.message not in entry.reason])


def print_confirmation(found: Confirmation) -> None:
    changes = found.changes
    print_table(
        {
            "idea": [f"{each.number}. {plain(each.message, 60)}" for each in changes],
            "verdict": [each.verdict for each in changes],
            "tested with": [", ".join(map(str, each.together)) for each in changes],
            "effect": [_shown(each.effect) for each in changes],
            "95% interval": [" to ".join(map(figure, each.interval or ())) for each in changes],
        },
        text=3,
    )
    out.print()
    print_prose(found.summary, "bold")
    _print_warnings(found.warnings)
    if found.patch_file:
        print_line(f"The patch, against the code that you began with: {near(found.patch_file)}")
        print_line("Use `git apply` on it, unless your files already hold these edits.", "dim")
    if found.branch:
        print_line(f"The branch {found.branch} has a commit for each change.")


def show_line(line: Notebook) -> None:
    print_title(line.name, f"{line.runs} runs", line.run_id)
    if line.best is not None:
        noise = f" Seeds alone move it by {figure(line.noise)}." if line.noise is not None else ""
        start = _shown(line.start) or "no value"
        print_prose(f"{line.metric}: {start} at the start, {figure(line.best)} now.{noise}")
    entries, found = line.entries, line.confirmation
    standing = {each.number: f", {each.verdict}" for each in found.changes} if found else {}
    print_table(
        {
            "idea": [f"{each.number}. {plain(each.message, 60)}" for each in entries],
            "verdict": [each.verdict + standing.get(each.number, "") for each in entries],
            "findings": [", ".join(f.code for f in each.findings[:2]) for each in entries],
            "run": [short_id(each.run_id or "") for each in entries],
            line.metric or "value": [_shown(each.value) for each in entries],
            "gain": [_shown(each.gain) for each in entries],
            "seconds": [f"{each.seconds:.1f}" if each.seconds else "" for each in entries],
        },
        text=4,
    )
    out.print()
    if found:
        print_prose(found.summary, "bold")
        if found.patch_file:
            print_line(f"Its patch: {near(found.patch_file)}")
    _print_warnings(line.warnings)
    _next_on(line)


def _next_on(line: Notebook) -> None:
    tested = {each.number for each in line.confirmation.changes} if line.confirmation else set()
    if any(each.verdict == "kept" and each.number not in tested for each in line.entries):
        print_next("Test the kept changes", "confirm", near(line.experiment), "--budget", "20")
    else:
        print_next("Edit its code, then", "try", near(line.experiment), "-m", "the idea")


def _shown(value: float | None) -> str:
    return "" if value is None else figure(value)


def _print_warnings(warnings: list[Note]) -> None:
    for warning in warnings:
        print_prose(warning.message, "yellow")
