"""What a reader must know before trusting a line's figures."""

from collections.abc import Iterator

from contlab.agent.referee import values
from contlab.agent.referee.changes import RESTART
from contlab.agent.referee.guard import listed
from contlab.agent.referee.lines import Idea, Kept, Line
from contlab.agent.referee.project import place_in_repository
from contlab.agent.referee.working import Working
from contlab.system import shell
from contlab.training.stored import Note

# Less may be no more than a busy machine.
_TIMES_AS_LONG, _SECONDS_LONGER = 1.5, 0.5


def of_line(line: Line) -> Iterator[Note]:
    experiment = line.layout.experiment
    if not experiment.evaluate:
        yield Note(
            code="own_word",
            message="The training script reports its own metric, so a change can fake it. "
            "Give the experiment an `evaluate` command.",
        )
    elif loaded := list(map(line.layout.shown, line.guard.loaded_by_scorer)):
        yield Note(
            code="own_word",
            message=f"`evaluate` runs {listed(loaded)}, so a change there can alter what it "
            "prints. Read such a diff.",
        )
    elif line.guard.scorer_runs_outputs:
        yield Note(
            code="own_word",
            message="`evaluate` loads outputs in a way that can run code, as pickle does, so a "
            "change can alter what it prints. Read the diffs.",
        )
    if line.noise().sd == 0:
        cure = "Check that the command uses it."
        if not values.seed_of(experiment):
            cure = "Declare `seed: {value: 0, role: seed}`, and pass it to the command."
        yield Note(
            code="no_variation",
            message="The runs do not vary with the seed, so a real gain cannot be told from a "
            f"lucky seed. {cure}",
        )
    if uncommitted := list(map(line.layout.shown, line.start.uncommitted)):
        yield Note(
            code="uncommitted_start",
            message=f"The start includes edits to {listed(uncommitted)} that were not committed.",
        )


def of_folder(line: Line) -> Iterator[Note]:
    """For work that takes nothing from the working folder."""
    if changed := list(map(line.layout.shown, Working(line).outside)):
        yield Note(
            code="start_differs",
            message=f"The working folder differs from the line's start in {listed(changed)}, and "
            f"the runs use the start's. {RESTART}",
        )


def of_removed(line: Line, tree: str) -> list[Note]:
    """Where the working folder has a change that `confirm` removed, and `tree` does not."""
    folder = Working(line).tree if (removed := line.removed) else ""
    carry = line.repository.carry
    return [
        Note(
            code="removed_in_folder",
            message=f"`confirm` removed idea {idea.number}, so runs leave it out, but the working "
            "folder still holds it. Undo it there; `contlab ledger --diffs` shows the edit.",
        )
        for idea, kept in removed
        if carry(kept.before, kept.after, folder) == folder
        if carry(kept.before, kept.after, tree) != tree
    ]


def of_untested(kept_meanwhile: list[tuple[Idea, Kept]]) -> list[Note]:
    return [
        Note(
            code="kept_meanwhile",
            message=f"Idea {idea.number} was kept while this ran, so it is untested, and later "
            "tries do not follow this answer. Run `contlab confirm` again.",
        )
        for idea, _ in kept_meanwhile
    ]


def of_patch(line: Line) -> Iterator[Note]:
    if inside := place_in_repository(line.layout.top / line.start.root):
        command = shell.join(["git", "apply", f"--directory={inside}"])
        yield Note(
            code="patch_in_subfolder",
            message="This folder is inside a git repository, where a plain `git apply` would skip "
            f"the patch without a word. Apply it with `{command}`.",
        )


def of_time(before: float | None, after: float | None) -> Iterator[Note]:
    if before and after and after > max(_TIMES_AS_LONG * before, before + _SECONDS_LONGER):
        yield Note(
            code="longer",
            message=f"It trains {after / before:.1f} times as long: {after:.1f} s, from "
            f"{before:.1f} s. The time alone may explain a gain.",
        )
