"""Try a change to an experiment's code, confirm those that were kept, and read the ledger."""

from pathlib import Path

from pydantic import Field

from contlab import progress
from contlab.agent.referee import confirming, trying
from contlab.agent.referee.changes import MAX_PATCH_BYTES
from contlab.agent.referee.ledger import notebook
from contlab.agent.referee.lines import Line
from contlab.agent.referee.records import Confirmation, Entry, Notebook
from contlab.confinement.options import ConfinementOptions
from contlab.errors import InputError, explained
from contlab.options import BaseOptions
from contlab.registry import Store
from contlab.training.experiment import Experiment, Value


class LedgerOptions(BaseOptions):
    experiment: Path = Field(kw_only=False)
    """An experiment.yaml, or its folder."""


class TryOptions(LedgerOptions, ConfinementOptions):
    message: str = Field(min_length=1, max_length=2000)
    """What the change is, in a few words."""
    patch: Path | None = None
    """A unified diff against the code with all kept changes. [default: your edits]"""
    diff: str | None = None
    """The text of such a diff, in place of a file."""
    params: dict[str, Value] = {}
    """New values for the experiment's parameters, alone or with a patch."""
    revert: bool = False
    """Undo your edits unless they are kept. `ledger --diffs` still shows them."""
    restart: bool = False
    """Start over from the code as it is, as after a change to the scorer or the data."""


class ConfirmOptions(LedgerOptions, ConfinementOptions):
    budget: int
    """The most runs to spend. Allow 6, and 2 or more for each kept change."""
    branch: str | None = None
    """Also make this git branch, with one commit for each change that is not removed."""


def try_change(store: Store, options: TryOptions) -> Entry:
    """Run one change to an experiment's code on a copy, and keep or drop it. A keep is for now."""
    if options.patch and options.diff is not None:
        raise InputError("Give the change as a file or as text, and not as both.")
    return trying.try_change(
        store,
        options.experiment,
        options.message,
        patch=_read(options.patch) if options.patch else options.diff,
        params=options.params,
        revert=options.revert,
        restart=options.restart,
    )


def confirm(store: Store, options: ConfirmOptions) -> Confirmation:
    """Find which kept changes are real, measure their gain on fresh seeds, and give a patch."""
    return confirming.confirm(store, options.experiment, options.budget, branch=options.branch)


def ledger(store: Store, options: LedgerOptions) -> list[Entry]:
    """List every idea that was tried on an experiment, oldest first, with its diff and verdict."""
    found = notebook_of(store, options)
    return found.entries if found else []


def notebook_of(store: Store, options: LedgerOptions) -> Notebook | None:
    if (line := Line.find(store, options.experiment)) is None:
        Experiment.load(options.experiment)  # a mistyped name is no empty ledger
        return None
    found = notebook(line)
    for message in found.pending:
        progress.note(f"Still running: {message}")
    return found


def _read(patch: Path) -> str:
    """Its bytes are kept as they are, since the code that it changes may not be UTF-8."""
    with explained(f"{patch} cannot be read"), patch.open("rb") as file:
        data = file.read(MAX_PATCH_BYTES + 1)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{patch} is UTF-16. Save it as UTF-8, or use `git diff --output=FILE`.")
    return data.decode(errors="surrogateescape")
