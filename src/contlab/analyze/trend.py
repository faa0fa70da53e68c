"""One evaluation's runs in order: which came before a run, and how its metrics moved."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from contlab import progress
from contlab.analyze.changes import PairedRuns
from contlab.analyze.measured import estimate
from contlab.analyze.metrics import usual_metrics
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.tally import Tally
from contlab.analyze.wording import Unit
from contlab.errors import InputError, NotFoundError
from contlab.evaluation.baseline import is_partial
from contlab.evaluation.stored import KINDS, Evaluation
from contlab.registry import Run, RunFilter, Status, Store
from contlab.stats import Interval
from contlab.system.paths import expanded

Params = Mapping[str, Any]
Source = tuple[str, str]
"""What makes runs the same evaluation: an eval file's path, else a dataset's path or name."""


class TrendPoint(BaseModel):
    model: str
    metric: str
    unit: Unit
    value: float
    interval: Interval | None
    n: int
    change: Literal["better", "worse"] | None = None
    """Since the run before, on the items that both have. None where it could be chance."""
    p: float | None = None
    """Holm-adjusted. None where the two runs were not compared on it."""


class Step(BaseModel):
    run_id: str
    status: Status
    created: datetime
    commit: str | None
    dirty: bool | None
    """Tracked files had changes that were not committed."""
    missing: int
    """Cells with an error, or with no result."""
    compared_with: str | None = None
    dataset_differs: bool = False
    scoring_differs: list[str] = []
    """The metrics that were defined otherwise in the run before."""
    metrics: list[TrendPoint]


class Trend(BaseModel):
    source: str
    """The eval file, or for runs without one the dataset."""
    runs: list[Step]
    """Oldest first."""


def _sources(plan: Params) -> list[Source]:
    dataset = plan.get("dataset") or {}
    sources = [("eval_file", plan.get("eval_file"))]
    sources += [("dataset", dataset.get("path") or dataset.get("name"))]
    return [(kind, name) for kind, name in sources if name]


def _whole_runs(store: Store, kinds: tuple[str, ...]) -> Iterator[Run]:
    """Newest first, without those whose items were chosen by earlier results."""
    for run in store.runs(RunFilter(kinds=kinds)):
        is_gated = run.params.get("baseline") and is_partial(Evaluation(store, run))
        if not (is_gated or run.params.get("selected_on_failure")):
            yield run


def previous(evaluation: Evaluation) -> Evaluation:
    """The last finished run before it of the same eval file, or without one of the same dataset."""
    run = evaluation.run

    def fits(other: Run) -> bool:
        # A rescore has the replies of its parent, so the two cannot show a change in them.
        same_replies = run.kind == "rescore" and run.parent_id in (other.run_id, other.parent_id)
        return other.created < run.created and not same_replies

    return newest(evaluation.store, run.params, fits, run.run_id)


def newest(
    store: Store, plan: Params, fits: Callable[[Run], bool] = bool, later: str = "this one"
) -> Evaluation:
    """The last finished run of a plan's eval file, or without one of its dataset."""
    source = _sources(plan)[0]
    for other in _whole_runs(store, KINDS):
        if other.status == "done" and source in _sources(other.params) and fits(other):
            return Evaluation(store, other)
    raise NotFoundError(
        f"No finished run of {_shown(store, source)} came before {later}. Name a run or an "
        "exported file, or give a limit such as --min-accuracy in place of a baseline."
    )


def follow(store: Store, file: Path | None, limit: int | None, model: str | None = None) -> Trend:
    """Of an eval file or a dataset. By default, of the newest comparison's."""
    runs = [run for run in _whole_runs(store, ("compare",)) if model in (None, *run.models)]
    return _trend(store, runs, _source(store, runs, file), limit, model)


def around(evaluation: Evaluation, limit: int) -> Trend:
    """Of the eval file or the dataset that a run was made from."""
    store = evaluation.store
    return _trend(
        store, _whole_runs(store, ("compare",)), _sources(evaluation.run.params)[0], limit, None
    )


def _trend(
    store: Store, runs: Iterable[Run], source: Source, limit: int | None, model: str | None
) -> Trend:
    own = list(islice((run for run in runs if source in _sources(run.params)), limit))
    steps, before = [], None
    with progress.task("Reading runs", len(own)) as task:
        for run in reversed(own):
            outcomes = Outcomes(Evaluation(store, run))
            steps.append(step := _step(outcomes, model))
            if before and step.metrics:
                _compare(step, before, outcomes)
            before = outcomes if step.metrics else before
            task.done += 1
    return Trend(source=_shown(store, source), runs=steps)


def _source(store: Store, runs: list[Run], file: Path | None) -> Source:
    known = list(dict.fromkeys(source for run in runs for source in _sources(run.params)))
    if not known:
        raise NotFoundError(f"There is no such comparison in {store.home} yet.")
    if file is None:
        return known[0]
    wanted = expanded(file).resolve()
    for source in known:
        if source[1] == str(file) or (store.home.resolve() / source[1]).resolve() == wanted:
            return source
    names = ", ".join(_shown(store, source) for source in known[:10])
    raise NotFoundError(f"No run was made from {file}. The newest are of {names}.")


def _shown(store: Store, source: Source) -> str:
    """A path from the current folder, where it lies below that."""
    path = (store.home.resolve() / source[1]).resolve()
    if source[1].startswith("..") and path.is_relative_to(Path.cwd().resolve()):
        return path.relative_to(Path.cwd().resolve()).as_posix()
    return source[1]


def _step(outcomes: Outcomes, model: str | None) -> Step:
    run, metrics = outcomes.evaluation.run, usual_metrics(outcomes)
    tallies = [Tally.of(outcomes, name) for name in outcomes.models if model in (None, name)]
    points = [
        TrendPoint(
            model=tally.model, metric=metric.name, unit=metric.unit, **dict(estimate(metric, read))
        )
        for tally in tallies
        for metric in metrics
        if len(read := metric.read(tally).measured) and (read.values.any() or not metric.is_usage)
    ]
    return Step(
        run_id=run.run_id,
        status=run.status,
        created=run.created,
        commit=run.provenance.get("commit"),
        dirty=run.provenance.get("dirty"),
        missing=sum(tally.errors + tally.pending for tally in tallies),
        metrics=points,
    )


def _compare(step: Step, old: Outcomes, new: Outcomes) -> None:
    step.dataset_differs = not np.array_equal(
        np.sort(old.items["hash"]), np.sort(new.items["hash"])
    )
    try:
        verdicts, others = PairedRuns(old, new).rows()
    except InputError:  # no item, model or metric in common
        return
    rows = {(row.model, row.metric, row.unit): row for row in (*verdicts, *others)}
    step.compared_with = old.evaluation.run.run_id
    step.scoring_differs = list(dict.fromkeys(r.metric for r in rows.values() if not r.comparable))
    for point in step.metrics:
        if (
            (row := rows.get((point.model, point.metric, point.unit)))
            and row.pair
            and row.comparable
        ):
            point.change, point.p = row.change, row.pair.p_holm
