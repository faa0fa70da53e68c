"""One reader a format. Each finds its runs among a folder's files, and reads one of them."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from contlab import progress, workspace
from contlab.errors import InputError, explained
from contlab.formats.eval_logs import tool_of
from contlab.system.paths import relative
from contlab.training.log import Log, LogFiles, NotALogError
from contlab.training.readers import formats, grouping, hyperparameters, outputs, repeats
from contlab.training.readers.grouping import Candidate
from contlab.training.stored import Outcome, Reading, Source

FORMATS = (
    "printed output (nohup.out, slurm-N.out, output.log)",
    "Hugging Face trainer_state.json",
    "Ultralytics results.csv",
    "Lightning metrics.csv",
    "Stable-Baselines3 progress and monitor files",
    "Keras, or any CSV, xlsx, JSONL or JSON of metrics",
    "MMDetection JSON logs",
    "COCO evaluation text",
    "sentence-transformers evaluator CSV",
    "CatBoost learn_error.tsv and test_error.tsv",
    "TensorBoard event files",
    "MLflow's SQLite and file stores",
    "W&B .wandb files and history exports",
    "tables with a row for each run",
)
MAX_FILES = 200_000  # a search of more would seem to hang

_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
_NEVER_A_LOG = (".jpg", ".jpeg", ".png", ".bmp", ".wav", ".npy", ".xml", ".py", ".pt", ".bin")
_EVALUATIONS = "The logs of Inspect, promptfoo and lm-eval are read as comparisons."
_OUTPUTS_SAMPLED = 20
_NAMED = 3
_LAST_DATE = 2**33  # in the year 2242; a later time is in another unit, or is damage
_ABANDONED = 7 * 86_400  # seconds; longer than any evaluation or wait in a queue


class Found(NamedTuple):
    source: LogFiles
    log: Log
    beside: list[Path]
    """The job's printed output, which may come to say how it ended."""
    seen: float
    """A time before its files were read."""


class Folder(NamedTuple):
    runs: list[Found]
    """Newest first."""
    broken: list[str]
    """What is wrong with each log that could not be read."""


def read_log(
    path: Path, metric: str | None = None, patterns: Sequence[str] = ()
) -> tuple[LogFiles, Log]:
    """The log in a file, or the newest under a folder. Naming a `metric` vouches for a table."""
    return read_newest(path, metric, patterns)[:2]


def read_newest(path: Path, metric: str | None = None, patterns: Sequence[str] = ()) -> Found:
    with explained(f"{path} cannot be read"):
        candidates = formats.candidates(_logs_at(path), metric, patterns)
        runs = grouping.runs_among(candidates)
        # A broken log is never passed over for an older one.
        if (chosen := next(runs, None)) is None or chosen.log is None:
            raise _refusal(path, [chosen] if chosen else candidates)
        if other := next((run for run in runs if run.log or run.format == chosen.format), None):
            chosen.log.reading.note("several_logs", _several(chosen, other, path))
        return _found(chosen, _beside(chosen, path))


def _several(chosen: Candidate, other: Candidate, path: Path) -> str:
    """A log in another format may be newer, and may be of the same run."""
    if other.format == chosen.format:
        said = f"There are several runs, and the newest was read: {_shown(chosen, path)}."
    else:
        said = f"{_shown(chosen, path)} was read. There are other logs too, such as "
        said += f"{_shown(other, path)}."
    return f"{said} `contlab import` reads them all."


def read_all(path: Path, metric: str | None = None, patterns: Sequence[str] = ()) -> Folder:
    """Every run in a folder, a database or a table of runs. There is at least one."""
    with explained(f"{path} cannot be read"), progress.task(f"Reading {path.name or path}") as task:
        candidates, runs = formats.candidates(_logs_at(path), metric, patterns), []
        for run in grouping.runs_among(candidates):
            progress.check_stop()
            runs.append(run)
            task.detail = f"{len(runs):,} logs"
        whole = repeats.without_repeats([run for run in runs if run.log])
        if not whole:
            raise _refusal(path, runs or candidates)
        whole.sort(key=lambda run: run.age, reverse=True)
        _note_unread(path, candidates, runs)
        found = [_found(run, _beside(run, path)) for run in whole]
        return Folder(found, [str(run.result) for run in runs if run.log is None])


def _note_unread(path: Path, candidates: list[Candidate], runs: list[Candidate]) -> None:
    listed = (c for c in candidates if c.source.key or c.format.is_tracker)
    if empty := [c for c in listed if c.log is None and not c.is_broken]:
        named = ", ".join(_shown(each, path) for each in empty[:_NAMED])
        progress.note(f"Runs with no metric value were left out: {len(empty):,}, such as {named}.")
    # Output that lies apart from any log may be of the same jobs, or of others.
    used = {each.source.anchor for run in runs for each in (run, *run.copies)}
    left = [c for c in candidates if c.format is formats.PRINTED and c.source.anchor not in used]
    sampled = (c for c in left[:_OUTPUTS_SAMPLED] if outputs.beginning(c.source.anchor).size)
    if first := next(sampled, None):
        progress.note(
            f"Printed output such as {_shown(first, path)} was passed over for better logs. "
            "To import that, name it."
        )


def _shown(run: Candidate, path: Path) -> str:
    return run.source.name or workspace.as_text(relative(run.source.anchor, path.resolve()))


def read_again(
    known: Source, anchor: Path, key: str, metric: str | None, patterns: Sequence[str]
) -> Found | None:
    """The run of that `anchor` and `key`, if its files still hold it."""
    with explained(f"{anchor} cannot be read"):
        paths = (path for path in map(Path, known.paths) if _is_open(path))
        files = sorted({file for path in paths for file in _logs_at(path)})
        candidates = formats.candidates(files, metric, patterns)
        for run in grouping.runs_among([c for c in candidates if c.source.key in (key, "")]):
            if (run.source.anchor, run.source.key) == (anchor, key) and run.log:
                return _found(run, list(filter(workspace.may_read, map(Path, known.beside))))
    return None


def _is_open(path: Path) -> bool:
    """The files in a folder are checked one by one."""
    return path.is_dir() or workspace.may_read(path)


def evaluation_logs(path: Path) -> list[Path]:
    """The files at or under `path` that `read_log` passes over as results of an evaluation."""
    with explained(f"{path} cannot be read"):
        return (
            list(filter(tool_of, _files(path))) if path.is_dir() else [path] * bool(tool_of(path))
        )


def _logs_at(path: Path) -> list[Path]:
    if tool := tool_of(path):
        raise NotALogError(
            f"{path} holds {tool}'s results of an evaluation, and no training curve."
        )
    return [file for file in _files(path) if not tool_of(file)]


def _files(path: Path) -> list[Path]:
    path = path.resolve(strict=True)
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is neither a file nor a folder. Save the log to a file first.")
    files: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [s for s in subfolders if s[0] != "." and s not in _NOT_SEARCHED]
        if any(s.startswith(("run-", "offline-run-")) for s in subfolders):
            subfolders[:] = [s for s in subfolders if s != "latest-run"]  # W&B's link to one
        names = [name for name in names if name[0] != "." and not name.endswith(_NEVER_A_LOG)]
        files += filter(workspace.may_read, (Path(folder, name) for name in names))
        if len(files) > MAX_FILES:
            raise InputError(
                f"{path} holds more than the limit of {MAX_FILES:,} files. Name the run's folder."
            )
    return sorted(files, key=str)


def _found(run: Candidate, beside: Sequence[Path] = ()) -> Found:
    """With what the run's other logs add: its settings, and how it ended."""
    assert run.log
    source, log = run.source, run.log
    for copy in run.copies:
        if (copy.format.is_tracker or copy.format is formats.EVENTS) and copy.log:
            log.params = copy.log.params | log.params
            log.reading.outcome = log.reading.outcome or copy.log.reading.outcome
    near = (run.folder, run.folder / "files", *run.above)
    printouts = (c for c in run.copies if c.format is formats.PRINTED and c.folder in near)
    beside = [*beside, *(each.source.anchor for each in printouts)]
    outputs.add_outcome(log, run.written, beside)
    log.reading.files = [workspace.as_text(file) for file in source.files]
    is_dated = 0 < (log.reading.modified or 0) < _LAST_DATE
    log.reading.modified = log.reading.modified if is_dated else run.written
    _end_abandoned(log.reading)
    log.params = hyperparameters.gather(source, log)
    if len(beside) == 1 and not log.params:
        log.params = hyperparameters.tidy(outputs.beginning(beside[0]).params)
    return Found(source, log, list(dict.fromkeys(beside)), run.seen)


def _end_abandoned(reading: Reading) -> None:
    """A tracker lists a job that was killed as running for ever."""
    outcome, written = reading.outcome, reading.modified
    if outcome and outcome.state == "running" and written and time.time() - written > _ABANDONED:
        day = time.strftime("%Y-%m-%d", time.gmtime(written))
        line = f"{outcome.line} Nothing has been logged since {day}."
        reading.outcome = Outcome(state="stopped", line=line)


def _beside(run: Candidate, path: Path) -> list[Path]:
    """A log that is named alone still has its job's output next to it."""
    is_alone = path.is_file() and not run.source.key and not outputs.is_output(run.source.anchor)
    return outputs.beside(run.source.anchor) if is_alone else []


def _refusal(path: Path, candidates: list[Candidate]) -> InputError:
    ranked = sorted(candidates, key=lambda each: each.rank)
    first = next((each for each in ranked if each.log is None), None)
    reason = str(first.result) if first else f"There is no training log in {path}."
    if first and (first.format.is_tracker or (first.is_broken and first.is_known)):
        return InputError(reason) if first.is_broken else NotALogError(reason)
    return NotALogError(f"{reason}\nThese formats are read: {'; '.join(FORMATS)}. {_EVALUATIONS}")
