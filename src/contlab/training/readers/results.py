"""Final results with no curve: a table with a row for each run, or one run's JSON object."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contlab.errors import InputError
from contlab.formats import tabular, yamlfile
from contlab.training.log import (
    SPLIT_WORD,
    Log,
    LogFiles,
    NotALogError,
    Points,
    is_axis,
    plain_name,
    to_number,
)
from contlab.training.readers import hyperparameters, tables
from contlab.training.stored import Outcome

FORMAT = "results"
MAX_ROWS = 10_000

_TABLES = (".csv", ".tsv", ".xlsx")
_OBJECT_FILE = re.compile(r"result|metric|summary|score|eval", re.IGNORECASE)
_OBJECT_BYTES = 65_536
# Optuna's trials, scikit-learn's cv_results_, MLflow's search_runs and Ray Tune's results.
_PARAM = re.compile(r"params?[_. ]|config/", re.IGNORECASE)
_METRIC = re.compile(r"metrics\.|values?(_|$)|mean_(test|train)_|user_attrs_", re.IGNORECASE)
_SCORE = re.compile(r"score|(?<![a-z])r2(?!\d)|return", re.IGNORECASE)
_SETS_A_METRIC = re.compile(
    r"(size|steps|weights?|coeff?|strategy|every|interval|freq|frequency|type|fn|function|scale|"
    r"iters|split|ratio|fraction|delay|name|alpha|gamma|lambda|samples|runtime|second|time)$|"
    r"^(std|split\d+|rank)_|mixed_precision"
)
_KNOB = re.compile(
    r"(.*_)?(seed|batch_size|bs|dropout|weight_decay|wd|optimi[sz]er|hidden\w*|n_estimators|"
    r"max_depth|layers|activation)|model(_name)?|arch\w*|run(_name|_id)?|experiment|exp|trial|config"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([ \u00a0\u202f]\d{3})+|[1-9](,\d{3})+|[1-9]\d{0,2}(,000)+")
_TOTALS = ("total", "sum", "mean", "average", "avg", "std")
# A table with one of these has a row for each example.
_OF_AN_EXAMPLE = re.compile(
    r"(.*_)?(input|prompt|question|text|target|answer|label|pred(iction)?|reply|response|output)|"
    r"(item|sample|example|doc|image|user|row)(_(id|idx|index))?"
)
_NAMES = ("name", "run_name", "tags.mlflow.runname", "run", "experiment", "model", "model_name")
_IDS = ("run_id", "id", "trial_id", "number", "trial")
_BOOKKEEPING = re.compile(
    r"|state|status|notes|user|tags|created|updated|end_time|runtime|sweep|hostname|description|"
    r"commit|github|gpu_(count|type)|duration|start_time|source_(type|name)|unnamed:_\d+|_.*|.*/.*"
    r"|epoch|memory_gb|.*(runtime|second|flos)"
)
_STATES: dict[str, Any] = {
    **dict.fromkeys(("complete", "finished", "keep", "discard"), "finished"),
    **dict.fromkeys(("fail", "failed", "crash", "crashed"), "failed"),
    **dict.fromkeys(("pruned", "killed"), "stopped"),
    **dict.fromkeys(("running", "waiting"), "running"),
}


class _Row(NamedTuple):
    name: str
    cells: dict[str, str]


def find_rows(files: list[Path]) -> Iterator[LogFiles]:
    for file in files:
        if tabular.unzipped(file).suffix.lower() in _TABLES and not _is_plainly_a_curve(file):
            try:
                rows = _rows(file)
            except _TooLong:
                yield LogFiles(file, [file])
            except InputError:
                continue
            else:
                written = file.stat().st_mtime
                for at, (key, row) in enumerate(rows.items()):
                    # W&B exports its newest run first.
                    age = at if "runtime" in map(plain_name, row.cells) else len(rows) - at
                    yield LogFiles(file, [file], key, row.name, written - age / MAX_ROWS)


def _is_plainly_a_curve(file: Path) -> bool:
    """Most tables are, and their first line says so."""
    with suppress(InputError):
        first = next(tabular.lines(file), "")
        names = {plain_name(name.strip('"\r\n')): name for name in first.split(",")}
        return any(map(is_step, names)) and not _is_export(names)
    return False


def read_row(source: LogFiles) -> Log:
    cells = _rows(source.anchor)[source.key].cells
    log = _log({name: cell for name, cell in cells.items() if cell}, tables.cell_number)
    said = _state(cells) or ""
    if state := _STATES.get(said.lower()):
        log.reading.outcome = Outcome(state=state, line=f"The table lists it as {said}.")
    if state == "failed":  # a 0 stands for the value that it never reached
        log.points = {name: points for name, points in log.points.items() if points.values.any()}
    return log


def find_objects(files: list[Path]) -> Iterator[LogFiles]:
    for file in files:
        is_named = len(files) == 1 or _OBJECT_FILE.search(file.name)
        if file.suffix.lower() == ".json" and is_named and _object(file):
            yield LogFiles(file, [file])


def read_object(source: LogFiles) -> Log:
    if not (values := _object(source.anchor)):
        raise NotALogError(f"{source.anchor} holds no metric values.")
    return _log(values, to_number)


def _object(file: Path) -> dict[str, Any]:
    """Its flat values, if a metric is among them and nothing is a curve."""
    with suppress(InputError):
        text = yamlfile.read_text(file, _OBJECT_BYTES)
        if text.lstrip().startswith("{") and not re.search(r"\[\s*\{|\}\s*\{|log_history", text):
            found = yamlfile.parse(text, hyperparameters.MAPPING, file.name) or {}
            flat = dict(_leaves(found))
            scores = [value for name, value in flat.items() if _is_metric(name)]
            # pandas saves a curve as an object with the keys 0, 1, 2.
            has_curve = list in map(type, scores) or any(name.endswith(".0") for name in flat)
            if not has_curve and any(to_number(score) is not None for score in scores):
                return flat
    return {}


def _leaves(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _log(values: Mapping[str, Any], number: Any) -> Log:
    log = Log()
    log.reading.format, log.reading.step_name = FORMAT, "row"
    is_marked = any(map(_PARAM.match, values))
    for name, value in values.items():
        plain = plain_name(name)
        if marked := _PARAM.match(name):
            log.params[name[marked.end() :]] = value
        elif _is_metric(name) and (measured := number(value)) is not None:
            bare = re.sub(r"^(metrics\.|user_attrs_|values_(?=\D))", "", name)
            log.points[bare] = Points(*np.array([[0.0], [measured], [0.0]]))
        elif not (is_marked or _BOOKKEEPING.fullmatch(plain) or plain in ("name", *_IDS)):
            log.params[name] = value
    return log


def _is_metric(name: str) -> bool:
    plain = plain_name(name)
    if _PARAM.match(name) or _SETS_A_METRIC.search(plain):
        return False
    measured = SPLIT_WORD.sub("", plain)
    return bool(_METRIC.match(name) or tables.METRIC_NAME.search(measured) or _SCORE.search(plain))


class _TooLong(InputError):
    pass


def _rows(file: Path) -> dict[str, _Row]:
    status = file.stat()
    return _rows_of(file, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _rows_of(file: Path, *_version: int) -> dict[str, _Row]:
    """By a key that stays with a run when the table grows. Empty, unless each row is a run."""
    with tables.open_table(file, lambda n: _is_metric(n) or is_axis(n) or n in _NAMES) as table:
        header = table.header[1]
        names = {plain_name(name): name for name in header}
        is_export = _is_export(names)
        if not any(map(_is_metric, header)) or not (is_export or _may_be_results(names)):
            return {}
        plain = partial(setting, separator=table.separator)
        rows = [
            dict(zip(header, chain(map(plain, cells), repeat("")), strict=False))
            for _, cells in islice(table.rows, MAX_ROWS + 1)
            if not is_total(cells) and cells != header
        ]
    given = [name for name in header if not _is_metric(name)]
    marked = [name for name in given if _PARAM.match(name) or plain_name(name) in _IDS]
    knobs = [name for name in given if _tells_runs_apart(plain_name(name))]
    if is_export:
        # Ray Tune's progress.csv has such columns too, with one trial in all its rows.
        is_runs = len(rows) > 1 and _kinds(rows, marked or given) > len(rows) / 2
        is_runs = is_runs and (any(map(_PARAM.match, header)) or any(map(_has_state, rows)))
        if is_runs and len(rows) > MAX_ROWS:
            raise _TooLong(f"{file} lists more runs than the limit of {MAX_ROWS:,}.")
    else:
        timeless = [name for name in given if not re.search("time|date|^$|unnamed", name.lower())]
        is_runs = _kinds(rows, knobs) > 1 and _kinds(rows, timeless) == len(rows) <= MAX_ROWS
    return _keyed(rows, names) if is_runs else {}


def _state(cells: Mapping[str, str]) -> str | None:
    return next((cell for name, cell in cells.items() if name.lower() in ("state", "status")), None)


def _has_state(cells: Mapping[str, str]) -> bool:
    """A list of people or orders has names and states too, but not a run's."""
    return (said := _state(cells)) is None or said.lower() in _STATES


def _is_export(names: Mapping[str, str]) -> bool:
    tracker = {"state", "status"} & names.keys() and {"name", "run_id"} & names.keys()
    return bool(tracker or {"name", "runtime"} <= names.keys() or any(map(_PARAM.match, names)))


def _may_be_results(names: Mapping[str, str]) -> bool:
    is_other = any(is_step(name) or _OF_AN_EXAMPLE.fullmatch(name) for name in names)
    return not is_other and any(map(_tells_runs_apart, names))


def _tells_runs_apart(name: str) -> bool:
    return name == "commit" or is_knob(name)


def is_step(name: str) -> bool:
    """`epochs` is a setting, where `epoch` is a step."""
    return is_axis(name) and name not in ("epochs", "iterations")


def is_knob(name: str) -> bool:
    return bool(_KNOB.fullmatch(name)) and not _is_metric(name)


def is_total(cells: list[str]) -> bool:
    return cells[0].strip().lower() in _TOTALS


def setting(cell: str, separator: str) -> str:
    """A number without a spreadsheet's commas and spaces. `64,128` may be a list, and stays."""
    cell = cell.strip()
    if separator != "," and re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", cell):
        return cell.replace(",", ".")
    return re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell) else cell


def _kinds(rows: list[dict[str, str]], columns: list[str]) -> int:
    return len({tuple(row[name] for name in columns) for row in rows})


def _keyed(rows: list[dict[str, str]], names: Mapping[str, str]) -> dict[str, _Row]:
    ids = (names[name] for name in (*_IDS, *_NAMES, "commit") if name in names)
    id = next((name for name in ids if _kinds(rows, [name]) == len(rows)), None)
    titles = (*_NAMES, "description") if "commit" in names else _NAMES
    title = next((names[name] for name in titles if name in names), None)
    keyed = {}
    for at, row in enumerate(rows):
        key = (id and row[id]) or f"row {at}"
        keyed[key] = _Row((title and row[title]) or (f"trial {key}" if key.isdigit() else key), row)
    return keyed
