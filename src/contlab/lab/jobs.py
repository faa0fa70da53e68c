"""The workspace's experiments, and a job's output in pieces, for a page that launches jobs."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from contlab import settings, workspace
from contlab.agent.referee.lines import Line
from contlab.agent.referee.records import KIND as LINE
from contlab.errors import InputError
from contlab.execution.jobs import Executor
from contlab.formats import yamlfile
from contlab.lab.training import launched
from contlab.registry import RunFilter, Store
from contlab.registry.records import ACTIVE
from contlab.training.experiment import Experiment, Param, Value

PIECE_BYTES = 2**18  # some thousands of lines; a reader that is further behind skips ahead
_MOST_FILES = 1000
_COMMAND = re.compile(r"^command *:", re.MULTILINE)


class DeclaredParam(BaseModel):
    name: str
    value: Value
    min: float | None
    max: float | None
    choices: list[Value] | None
    role: str | None

    @classmethod
    def of(cls, name: str, param: Param) -> "DeclaredParam":
        choices = [True, False] if isinstance(param.value, bool) else None
        return cls(name=name, **dict(param) | {"choices": param.choices or choices})


class FoundExperiment(BaseModel):
    path: str
    """From the workspace."""
    problem: str | None = None
    """Why it cannot be read. The other fields are then empty."""
    name: str = ""
    command: list[str] = []
    params: list[DeclaredParam] = []
    executor: Executor = "local"
    timeout: float | None = None
    editable: list[str] = []
    line_id: str | None = None
    """The line that research on it would go on with."""


class OutputPiece(BaseModel):
    text: str
    cursor: str
    """Pass it back to get only what is printed after this."""
    follows: bool
    """The text goes on from the caller's cursor. If not, it replaces what the caller has."""
    cut: bool
    """Earlier output was passed over."""
    growing: bool


def experiments(store: Store) -> Iterator[FoundExperiment]:
    """Each experiment.yaml of the workspace, and any other YAML file that reads as one."""
    for path in workspace.files((".yaml", ".yml"), _MOST_FILES):
        if is_uploaded(path):
            continue
        file, is_named = settings.workspace() / path, path.stem.lower() == "experiment"
        try:
            if not (is_named or _COMMAND.search(yamlfile.read_text(file))):
                continue
            found = Experiment.load(file)
        except InputError as error:
            if is_named:
                yield FoundExperiment(path=path.as_posix(), problem=settings.redact(str(error)))
            continue
        line = Line.find(store, file)
        yield FoundExperiment(
            **found.model_dump(include={"name", "executor", "timeout", "editable"}),
            path=path.as_posix(),
            command=[settings.redact(word, settings.secrets()) for word in found.command],
            params=[DeclaredParam.of(*each) for each in found.params.items()],
            line_id=line and line.run_id,
        )


def is_uploaded(path: Path) -> bool:
    """Its command came from a browser."""
    return workspace.confined(str(path)).parts[:1] == ("uploads",)


def to_repeat(store: Store, ref: str) -> Experiment:
    """The experiment of a job that its file can start again."""
    training = launched(store, ref)
    run, experiment = training.run, training.experiment
    if not (experiment and experiment.file):
        raise InputError(f"{run.run_id} ran a typed command, which only a terminal can start.")
    if run.parent_id and store.runs(RunFilter(kinds=[LINE], id_part=run.parent_id)):
        raise InputError(f"{run.run_id} ran a changed copy of the code, and not your folder.")
    return experiment


def output_after(store: Store, ref: str, cursor: str = "") -> OutputPiece:
    """What a job has printed since `cursor`, or else the end of its output."""
    training = launched(store, ref)
    growing = training.run.status in ACTIVE  # before the read, so that no last line is missed
    with suppress(FileNotFoundError), training.job.output.open("rb") as file:
        stat = os.fstat(file.fileno())
        # A long output is replaced by a new file that lacks its middle.
        seen = re.fullmatch(rf"{stat.st_ino}:([0-9]{{1,15}})", cursor)
        follows = bool(seen and 0 <= stat.st_size - int(seen[1]) <= PIECE_BYTES)
        start = int(seen[1]) if seen and follows else max(0, stat.st_size - PIECE_BYTES)
        file.seek(start)
        data, cut = file.read(PIECE_BYTES), start > 0 and not follows
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        text = decoder.decode(data, final=not growing)
        end = start + len(data) - len(decoder.getstate()[0])
        return OutputPiece(
            text=(text.partition("\n")[2] or text) if cut else text,
            cursor=f"{stat.st_ino}:{end}",
            follows=follows,
            cut=cut,
            growing=growing,
        )
    return OutputPiece(text="", cursor="", follows=False, cut=False, growing=growing)
