"""MLflow's two stores: an SQLite database, and a folder with a file for each metric."""

import re
import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from contlab import workspace
from contlab.errors import InputError
from contlab.formats import tabular, yamlfile
from contlab.training.log import Log, LogFiles, NotALogError, Points, check_series_count
from contlab.training.readers.hyperparameters import MAPPING
from contlab.training.stored import Outcome

_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?(\d+) [-+.\w]+( -?\d+|\r?\n)")
_MODEL = re.compile(r"m-[0-9a-f]{32}")
_CLOCK_DIGITS = 13  # milliseconds since 1970
_PARAM_BYTES = 8192  # more than is ever kept of one value
_DATABASES = (".db", ".sqlite", ".sqlite3")
_TABLES = {"experiments", "runs", "metrics", "params", "tags"}
_RUNS = """
    SELECT run_uuid, start_time, coalesce(nullif(runs.name, ''), (
        SELECT value FROM tags WHERE tags.run_uuid = runs.run_uuid AND key = 'mlflow.runName'), '')
    FROM runs JOIN experiments USING (experiment_id)
    WHERE 'deleted' NOT IN (runs.lifecycle_stage, experiments.lifecycle_stage)
"""
_METRICS = """
    SELECT key, step, value, is_nan, timestamp FROM metrics
    WHERE run_uuid = ? AND key NOT LIKE 'system/%' ORDER BY timestamp, step, rowid
"""
_LARGEST = 1.7976931348623157e308  # what the database holds for infinity
_STATES: dict[Any, Any] = {
    # The database has the names, and the file store the numbers.
    **dict.fromkeys(("RUNNING", "SCHEDULED", "1", "2"), "running"),
    **dict.fromkeys(("FINISHED", "3"), "finished"),
    **dict.fromkeys(("FAILED", "4"), "failed"),
    **dict.fromkeys(("KILLED", "5"), "stopped"),
}


def find(files: list[Path]) -> Iterator[LogFiles]:
    runs: dict[Path, list[Path]] = {}
    for file in filter(_is_metric, files):
        folder = _metrics_folder(file)
        runs.setdefault(folder.parent if folder.name == "metrics" else folder, []).append(file)
    for run, found in runs.items():
        meta = _meta(run)
        # MLflow 3 copies a run's metrics to each model that it logged.
        if not _MODEL.fullmatch(run.name) and meta.get("lifecycle_stage") != "deleted":
            name = meta.get("run_name") or _text(run / "tags" / "mlflow.runName")
            yield LogFiles(run, found, name=name, started=_seconds(meta.get("start_time")))


def _meta(run: Path) -> dict[str, str]:
    if workspace.may_read(file := run / "meta.yaml"):
        with suppress(InputError):
            found = yamlfile.parse(yamlfile.read_text(file), MAPPING, file.name) or {}
            return {name: str(value) for name, value in found.items() if value is not None}
    return {}


def _seconds(milliseconds: Any) -> float | None:
    return int(milliseconds) / 1000 if re.fullmatch(r"\d{1,15}", str(milliseconds)) else None


def _outcome(status: Any) -> Outcome | None:
    state = _STATES.get(status)
    return state and Outcome(state=state, line=f"MLflow lists the run as {state}.")


def _metrics_folder(file: Path) -> Path:
    """The outer one for a metric that is itself named `metrics/...`, as Ultralytics does."""
    folder = next((up for up in file.parents[:4] if up.name == "metrics"), file.parent)
    return folder.parent if folder.parent.name == "metrics" else folder


def _is_metric(file: Path) -> bool:
    """Outside a `metrics` folder, only if it has no file type and starts with a real time."""
    inside = _metrics_folder(file).name == "metrics"
    if not inside and file.suffix[1:].isalpha():
        return False
    with file.open("rb") as opened:
        first = _FIRST_LINE.match(opened.read(128))
    return first is not None and (inside or len(first[1]) == _CLOCK_DIGITS)


def read(source: LogFiles) -> Log:
    log = Log(params=_params(source.anchor / "params"))
    log.reading.format, log.reading.outcome = "mlflow", _outcome(_meta(source.anchor).get("status"))
    check_series_count(len(source.files))
    for file in source.files:
        name = file.relative_to(_metrics_folder(file)).as_posix()
        if not name.startswith("system/"):
            log.points[name] = _points(file, log)
    return log


def _points(file: Path, log: Log) -> Points:
    numbers, unread, width = array("d"), [], 0
    for number, line in enumerate(tabular.lines(file), 1):
        fields = line.split()[:3]
        width = width or len(fields)
        if not line.endswith("\n") and _is_cut(fields, width, numbers):
            log.note_cut_short(file)
        elif fields:
            try:
                time, value, step = map(float, [*fields, "0"] if width == 2 else fields)
                numbers.extend((step, value, time))
            except ValueError:
                unread.append(number)
    log.note_unread(file, unread)
    points = np.reshape(numbers, (-1, 3))
    return Points(*points[np.argsort(points[:, 2], kind="stable")].T)


def _is_cut(fields: list[str], width: int, before: "array[float]") -> bool:
    """A step that lost its last digits would look like a resume."""
    if len(fields) < width:
        return True
    return width == 3 and bool(before) and len(fields[2]) < len(f"{before[-3]:.0f}")


def _params(folder: Path) -> dict[str, Any]:
    files = filter(workspace.may_read, sorted(folder.rglob("*")))
    return {file.relative_to(folder).as_posix(): _text(file) for file in files}


def _text(file: Path) -> str:
    if not workspace.may_read(file):
        return ""
    with file.open(encoding="utf-8", errors="replace") as opened:
        return opened.read(_PARAM_BYTES).strip()


def find_in_databases(files: list[Path]) -> Iterator[LogFiles]:
    for file in files:
        if file.suffix.lower() in _DATABASES:
            try:
                yield from _runs_in(file)
            except InputError:
                if len(files) == 1 or "mlflow" in file.name.lower():
                    yield LogFiles(file, [file])  # so that reading it gives the reason


def _runs_in(file: Path) -> list[LogFiles]:
    with _database(file) as db:
        rows = db.execute(_RUNS).fetchall()
    if not rows:
        raise NotALogError(f"{file} holds no MLflow run that has not been deleted.")
    return [LogFiles(file, [file], str(id), str(name), _seconds(start)) for id, start, name in rows]


def read_from_database(source: LogFiles) -> Log:
    if not source.key:
        _runs_in(source.anchor)
    log, run, series = Log(), [source.key], dict[str, "array[float]"]()
    with _database(source.anchor) as db:
        for name, step, value, is_nan, time in db.execute(_METRICS, run):
            if name not in series:
                check_series_count(len(series))
                series[name] = array("d")
            value = np.nan if is_nan else value * np.inf if abs(value) == _LARGEST else value
            series[name].extend((step, value, time))
        log.params = dict(db.execute("SELECT key, value FROM params WHERE run_uuid = ?", run))
        query = "SELECT status, coalesce(end_time, start_time, 0) FROM runs WHERE run_uuid = ?"
        status, last = db.execute(query, run).fetchone()
        log.reading.modified = max([last, *(numbers[-1] for numbers in series.values())]) / 1000
    log.points = {str(name): Points(*np.reshape(kept, (-1, 3)).T) for name, kept in series.items()}
    log.reading.format, log.reading.outcome = "mlflow", _outcome(status)
    return log


@contextmanager
def _database(file: Path) -> Iterator[sqlite3.Connection]:
    """Only ever read, since MLflow may be writing to it."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if _TABLES - {name for (name,) in tables}:
                raise NotALogError(f"{file} is a database, but not MLflow's.")
            yield db
    except (sqlite3.Error, TypeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} cannot be read as MLflow's database: {error}.") from error
