"""What each of several training runs came to, by one metric, and whether it may be compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from contlab import progress
from contlab.errors import InputError, suggest
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import as_step
from contlab.registry import Run, Status, Store
from contlab.registry.labels import labels_of
from contlab.registry.records import ACTIVE
from contlab.training.constraints import broken_limits
from contlab.training.experiment import Direction
from contlab.training.signals.observed import Observed, split_metric
from contlab.training.signals.primary import Pairing, Primary
from contlab.training.stored import Training, was_cut_short, was_pruned

Keep = Literal["best", "last"]
State = Literal[
    "finished",
    "shorter",
    "diverged",
    "outside_limits",
    "running",
    "pruned",
    "stopped",
    "failed",
    "no_metric",
]
MEANINGS: dict[State, str] = {
    "finished": "",
    "shorter": "shorter than the others",
    "diverged": "ended in NaN",
    "outside_limits": "outside its constraints",
    "running": "not finished",
    "pruned": "stopped early for being behind",
    "stopped": "stopped",
    "failed": "failed",
    "no_metric": "without the metric",
}

_SHORTER = 0.75  # of its peers' length; an evaluation more or less is no difference
_PATIENCE = 3  # evaluations after its best, from which a run may have stopped itself
_MOST_METRICS = 40  # more columns than anyone reads; a log may hold thousands of series


class Values(BaseModel):
    best: float | None
    last: float | None


class Result(BaseModel):
    run_id: str
    name: str
    first_name: str | None = Field(default=None, exclude=True)
    params: dict[str, Any]
    value: float | None
    """What it is ranked by. None for a run that has no result."""
    state: State
    """Only `finished` runs count towards groups, the leader and importance."""
    status: Status
    best_value: float | None = None
    best_step: int | float | None = None
    last_value: float | None = None
    last_step: int | float | None = None
    metrics: dict[str, Values] = {}
    """Each series that measures quality."""
    parent_id: str | None = None
    created: datetime
    tags: list[str] = []
    group: int | None = None
    """Its place in a table's `groups`."""

    @property
    def made_as(self) -> str:
        """Its name before any renaming, which may hold its seed or its settings."""
        return self.name if self.first_name is None else self.first_name


_OF_THE_RUN = Result.model_fields.keys() & Run.model_fields.keys()


@dataclass(frozen=True)
class Results:
    metric: str | None
    direction: Direction
    keep: Keep
    """Which of a run's values is its `value`."""
    rows: list[Result]
    """In the order given, each with all its parameters."""
    trainings: dict[str, Training]
    directions: dict[str, Direction]
    """Of each of the rows' `metrics`."""

    @property
    def sign(self) -> int:
        """Times a value, higher is better."""
        return 1 if self.direction == "max" else -1

    def primary(self, row: Result) -> Primary | None:
        if self.metric is None:
            return None
        values = row.model_dump(include={"best_value", "best_step", "last_value"})
        return Primary(metric=self.metric, direction=self.direction, **values)


@dataclass(frozen=True)
class Measured:
    """What is known of one run without the others. It holds no series."""

    training: Training
    row: Result
    judged_by: tuple[str, Direction] | None
    after_best: int
    """The number of evaluations after the best."""
    directions: dict[str, Direction]
    logged: list[str]
    refusal: InputError | None
    """The metric's direction is unknown. Another run may declare it."""


def measure(store: Store, corpus: Corpus, run: Run, metric: str | None) -> Measured:
    training, (name, _) = Training(store, run), split_metric(metric or "")
    pairing, row = Pairing(Observed.of(training, metric), corpus), _row(training)
    directions: dict[str, Direction] = {}
    logged, judged_by, after_best, refusal = list(training.series), None, 0, None
    if name and name.lower() not in map(str.lower, logged):
        pairing = Pairing(replace(pairing.observed, metric=None, direction=None), corpus)
    elif name:
        try:
            if primary := pairing.summary():
                judged_by = primary.metric, primary.direction
                after_best = _add_values(row, pairing, primary)
        except InputError as error:
            refusal = error.with_traceback(None)
            pairing = Pairing(replace(pairing.observed, metric=None), corpus)
    _add_metrics(row, pairing, directions)
    row.state = _state(row, training)
    del training.series  # so that memory does not grow with the sweep
    return Measured(training, row, judged_by, after_best, directions, logged, refusal)


def results(
    store: Store,
    corpus: Corpus,
    runs: Sequence[Run],
    metric: str | None = None,
    keep: Keep | None = None,
    measure: Callable[[Store, Corpus, Run, str | None], Measured] = measure,
) -> Results:
    """`metric` may end in :min or :max. By default it is the one that most runs are judged by.

    A run counts with its best value. Runs of an experiment.yaml count as `continue` judges them.
    """
    metric = _usual_metric(runs, metric)
    name, direction = split_metric(metric or "")
    measured: dict[str, Measured] = {}
    with progress.task("Reading runs", len(runs)) as task:
        for run in runs:
            task.done += 1
            measured[run.run_id] = measure(store, corpus, run, metric)
    trainings = {id: each.training for id, each in measured.items()}
    keep = keep or _usual_keep(list(trainings.values()))
    rows = [each.row.model_copy() for each in measured.values()]
    directions: dict[str, Direction] = {}
    for each in measured.values():
        directions |= {k: way for k, way in each.directions.items() if k not in directions}
    logged = dict.fromkeys(series for each in measured.values() for series in each.logged)
    if found := Counter(each.judged_by for each in measured.values() if each.judged_by):
        name, direction = found.most_common(1)[0][0]
    elif refusals := [each.refusal for each in measured.values() if each.refusal]:
        raise refusals[-1]
    elif name and logged and any(row.state == "no_metric" for row in rows):
        raise InputError(
            f"No run has a series {name!r}.{suggest(name, logged)} "
            f"They have {', '.join(list(logged)[:40])}."
        )
    _mark_shorter(rows, trainings, {id: each.after_best for id, each in measured.items()}, corpus)
    for row in rows:
        row.value = _value(row, keep, is_imported=not trainings[row.run_id].launch)
    return Results(name or None, direction or "min", keep, rows, trainings, directions)


def _usual_metric(runs: Sequence[Run], asked: str | None) -> str | None:
    """Of two that are as usual, the newer run's. One that is asked for gets its direction."""
    newest_first = sorted(runs, key=lambda run: run.run_id, reverse=True)
    primaries = filter(None, (run.summary.get("primary") for run in newest_first))
    counts = Counter(
        f"{primary['metric']}:{primary['direction']}"
        for primary in primaries
        if not asked or asked == primary["metric"]
    )
    return counts.most_common(1)[0][0] if counts else asked


def _usual_keep(trainings: Sequence[Training]) -> Keep:
    experiments = [training.experiment for training in trainings]
    if not experiments or not all(each and each.file for each in experiments):
        return "best"
    kept = {each.metric.keep if each and each.metric else "last" for each in experiments}
    return "best" if kept == {"best"} else "last"


def _row(training: Training) -> Result:
    known = {name: getattr(training.run, name) for name in _OF_THE_RUN}
    first_name = labels_of(training.store, training.run.run_id).first_name
    return Result(**known, first_name=first_name, value=None, state="finished")


def _add_values(row: Result, pairing: Pairing, primary: Primary) -> int:
    """Returns the number of evaluations after the best."""
    assert pairing.primary
    row.best_value, row.best_step = primary.best_value, primary.best_step
    row.last_value, curve = primary.last_value, pairing.curve(pairing.primary)
    if len(curve.logged.steps):
        row.last_step = as_step(curve.logged.steps[-1])
    return len(curve.values) - 1 - curve.best if len(curve.values) else 0


def _add_metrics(row: Result, pairing: Pairing, directions: dict[str, Direction]) -> None:
    goals = [name for name in pairing.names if name.metric and name.metric.direction]
    for name in sorted(goals, key=lambda name: name.side == "train")[:_MOST_METRICS]:
        if len((curve := pairing.curve(name)).values):
            last = None if curve.ends_broken else float(curve.values[-1])
            row.metrics[name.series] = Values(best=float(curve.values[curve.best]), last=last)
            directions.setdefault(name.series, curve.direction)


def _state(row: Result, training: Training) -> State:
    run, outcome = training.run, training.reading.outcome
    said = outcome.state if outcome and not training.launch else None
    if was_pruned(run):
        return "pruned"
    if run.status in ACTIVE or said == "running":
        return "running"
    if was_cut_short(run) or said == "stopped":
        return "stopped"
    if run.status == "failed" or said == "failed":
        return "failed"
    if row.last_value is None:
        return "no_metric" if row.last_step is None else "diverged"
    limits = training.experiment.constraints if training.experiment else {}
    return "outside_limits" if broken_limits(limits, training.series) else "finished"


def _mark_shorter(
    rows: Sequence[Result],
    trainings: dict[str, Training],
    after_best: dict[str, int],
    corpus: Corpus,
) -> None:
    """A log that just breaks off, well before those of runs that were set to be as long."""
    peers: dict[str, list[Result]] = defaultdict(list)
    is_length: dict[str, bool] = {}
    for row in (row for row in rows if row.state == "finished"):
        for name in row.params.keys() - is_length.keys():
            is_length[name] = corpus.role_of(name) in ("training_length", "batch_size")
        planned = sorted((name, str(v)) for name, v in row.params.items() if is_length[name])
        peers[f"{trainings[row.run_id].reading.step_name} {planned}"].append(row)
    for alike in peers.values():
        lengths = sorted(row.last_step or 0 for row in alike)
        usual = lengths[len(lengths) // 2]
        # Where runs stop themselves, their lengths are all over the place.
        fixed = lengths.count(usual) > max(len(lengths) / 2, 1)
        for row in alike:
            training = trainings[row.run_id]
            patient = not fixed or any("patience" in name.lower() for name in row.params)
            stopped_itself = patient and after_best[row.run_id] >= _PATIENCE
            ended = training.launch or training.reading.outcome or stopped_itself
            if not ended and (row.last_step or 0) < _SHORTER * usual:
                row.state = "shorter"


def _value(row: Result, keep: Keep, is_imported: bool) -> float | None:
    """A run that broke off did reach its best value, but left no last one.

    A trial that the lab ran and that did not end well is no result at all.
    """
    reached = ("finished", "shorter", "diverged", *("running", "stopped", "failed") * is_imported)
    if keep == "best" and row.state in reached:
        return row.best_value
    return row.last_value if row.state == "finished" else None
