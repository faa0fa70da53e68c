"""One reader a format. Each finds its runs among a folder's files, and reads one of them."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from contlab import workspace
from contlab.errors import InputError, explained
from contlab.eval_logs import tool_of
from contlab.training.log import Log, LogFiles, NotALogError
from contlab.training.readers import (
    huggingface,
    hyperparameters,
    mlflow,
    mmdetection,
    plain,
    tables,
    tensorboard,
)

FORMATS = (
    "Hugging Face trainer_state.json",
    "Ultralytics results.csv",
    "Lightning metrics.csv",
    "Keras, or any CSV, JSONL or JSON of metrics",
    "MMDetection JSON logs",
    "COCO evaluation text",
    "sentence-transformers evaluator CSV",
    "CatBoost learn_error.tsv and test_error.tsv",
    "TensorBoard event files",
    "MLflow file-store runs",
    "W&B history exports",
)
MAX_FILES = 200_000  # a search of more would seem to hang

_NOT_SEARCHED = ("node_modules", "site-packages", "__pycache__")
_NEVER_A_LOG = (".jpg", ".jpeg", ".png", ".bmp", ".wav", ".npy", ".xml", ".py", ".pt", ".bin")
_OTHERS_NAMED = 3
_EVALUATIONS = "The logs of Inspect, promptfoo and lm-eval are read as comparisons."


class _Format(NamedTuple):
    find: Callable[[list[Path]], Iterator[LogFiles]]
    read: Callable[[LogFiles], Log]


# Where one run was logged in two formats, the earlier one here is read.
_READERS = (
    _Format(huggingface.find, huggingface.read),
    _Format(mmdetection.find, mmdetection.read),
    _Format(plain.find_catboost, plain.read_catboost),
    _Format(tables.find, tables.read),
    _Format(mlflow.find, mlflow.read),
    _Format(tensorboard.find, tensorboard.read),
)
_ANY_NAME = _Format(plain.find, plain.read)


class _Candidate(NamedTuple):
    source: LogFiles
    reader: _Format


def read_log(path: Path, metric: str | None = None) -> tuple[LogFiles, Log]:
    """The log in a file, or the newest under a folder. Naming a `metric` vouches for a table."""
    if tool := tool_of(path):
        raise NotALogError(
            f"{path} holds {tool}'s results of an evaluation, and no training curve."
        )
    try:
        files = [file for file in _files(path) if not tool_of(file)]
        return _read_newest(path, files, metric and re.sub(":m(in|ax)$", "", metric))
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from error


def evaluation_logs(path: Path) -> list[Path]:
    """The files at or under `path` that `read_log` passes over as results of an evaluation."""
    with explained(f"{path} cannot be read"):
        return (
            list(filter(tool_of, _files(path))) if path.is_dir() else [path] * bool(tool_of(path))
        )


def _read_newest(path: Path, files: list[Path], metric: str | None) -> tuple[LogFiles, Log]:
    reasons = []
    for readers in (_READERS, (_ANY_NAME,)):
        waiting = [_Candidate(source, r) for r in readers for source in r.find(files)]
        while waiting:
            chosen, *others = _in_order(waiting)
            try:
                log = _checked(chosen, metric)
            except NotALogError as error:
                reasons.append(str(error))
                waiting.remove(chosen)
                continue
            except InputError as error:
                # A broken log is never passed over for an older one.
                raise _with_formats(str(error)) if readers is not _READERS else error from None
            _note_others(log, path, chosen, others)
            log.reading.files = [workspace.as_text(file) for file in chosen.source.files]
            log.params = hyperparameters.gather(chosen.source, log)
            return chosen.source, log
    raise _with_formats(reasons[0] if reasons else f"There is no training log in {path}.")


def _with_formats(reason: str) -> NotALogError:
    return NotALogError(f"{reason}\nThese formats are read: {'; '.join(FORMATS)}. {_EVALUATIONS}")


def _checked(candidate: _Candidate, metric: str | None) -> Log:
    log, file = candidate.reader.read(candidate.source), candidate.source.files[0]
    if not any(len(points.values) for points in log.points.values()):
        raise NotALogError(f"{file} holds no metric values.")
    unvouched = log.reading.format in ("table", "json") and log.reading.step_name == "row"
    if unvouched and not any(n == metric or tables.METRIC_NAME.search(n) for n in log.points):
        raise NotALogError(
            f"{file} has no step, epoch or usual metric among its numbers "
            f"({', '.join(list(log.points)[:10])}); if one is a metric, name it with --metric."
        )
    return log


def _files(path: Path) -> list[Path]:
    path = path.resolve(strict=True)
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is neither a file nor a folder. Save the log to a file first.")
    files: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [s for s in subfolders if s[0] != "." and s not in _NOT_SEARCHED]
        names = [name for name in names if name[0] != "." and not name.endswith(_NEVER_A_LOG)]
        files += filter(workspace.may_read, (Path(folder, name) for name in names))
        if len(files) > MAX_FILES:
            raise InputError(
                f"{path} holds more than the limit of {MAX_FILES:,} files. Name the run's folder."
            )
    return sorted(files)


def _in_order(candidates: list[_Candidate]) -> list[_Candidate]:
    """Distinct runs, newest first. A log under the folder of a preferred format is a copy."""
    owners: dict[Path, _Format] = {}
    distinct = []
    for candidate in candidates:
        folder = candidate.source.folder
        if all(
            owners.get(f, candidate.reader) is candidate.reader for f in (folder, *folder.parents)
        ):
            owners[folder] = candidate.reader
            distinct.append(candidate)
    return sorted(distinct, key=_age, reverse=True)


def _age(candidate: _Candidate) -> tuple[int, str]:
    """Files that were copied together tie, and `version_10` then comes after `version_9`."""
    written = max(file.stat().st_mtime for file in candidate.source.files)
    return int(written), re.sub(r"\d+", lambda n: n[0].zfill(20), str(candidate.source.anchor))


def _note_others(log: Log, path: Path, chosen: _Candidate, others: list[_Candidate]) -> None:
    if others:
        anchors = (os.path.relpath(c.source.anchor, path.resolve()) for c in (chosen, *others))
        first, *rest = map(workspace.as_text, anchors)
        named = ", ".join(rest[:_OTHERS_NAMED]) + (", …" if len(rest) > _OTHERS_NAMED else "")
        log.reading.note(
            "several_logs",
            f"The folder holds {len(others) + 1} logs, and the newest was read: {first}. "
            f"Name another to read it ({named}).",
        )
