"""Runs from outside a lineage that the search can learn from, such as an imported sweep."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from contlab import progress, workspace
from contlab.agent.review.records import FROM_SWEEP, SEED_CHECK
from contlab.agent.review.subjects import RunTree, TrainingSubject
from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.search.dimensions import Dimension, accepted, dimensions_of
from contlab.agent.search.history import ScoredRun
from contlab.errors import InputError, NotFoundError
from contlab.knowledge.corpus import Corpus
from contlab.registry import Run, RunFilter
from contlab.training import stored as trainings
from contlab.training.experiment import Experiment, Value
from contlab.training.signals.primary import Primary
from contlab.training.stored import Training
from contlab.training.sweeps import stored as sweeps
from contlab.training.sweeps.results import Result, Results, results

_FILE = "experiment.yaml"
_MOST_READ = 200  # beside those of the sweep that the lineage began from
_RESULTS = ("finished", "outside_limits")
_FAILURES = ("diverged", "failed")


class SweepStart(NamedTuple):
    """How to measure a sweep's best configuration in this lab."""

    experiment: Experiment
    values: dict[str, Value]
    tag: str
    earlier: Run | None
    """A run that has done so already."""


def sweep_start(sweep: SweepSubject, file: Path | None) -> SweepStart | None:
    """None if no experiment.yaml is named, or lies beside the sweep or in the current folder."""
    for path in [file] if file else _files_near(sweep):
        experiment = Experiment.load(
            workspace.confined(str(path)) if workspace.is_remote.get() else path
        )
        dims, metric = dimensions_of(experiment.params, sweep.corpus), experiment.metric
        found = sweep.results
        if metric:
            asked = f"{metric.name}:{metric.direction}" if metric.direction else metric.name
            runs = [each.run for each in found.trainings.values()]
            with suppress(InputError):
                found = results(sweep.store, sweep.corpus, runs, asked, metric.keep)
        ranked = sorted(
            (row for row in found.rows if row.state == "finished" and row.value is not None),
            key=lambda row: -found.sign * (row.value or 0),
        )
        fitting = (_values(dims, row.params, sweep.corpus, fewest=1) for row in ranked)
        if values := next(filter(None, fitting), None):
            tag, params = FROM_SWEEP + sweep.run_id, experiment.with_values(values).values
            same = sweep.store.runs(RunFilter(tag=tag, status="done"))
            earlier = next((run for run in same if run.params == params), None)
            return SweepStart(experiment, values, tag, earlier)
        problem = (
            f"No finished run of the sweep has the parameters of {path}, within their bounds "
            f"({', '.join(dim.name for dim in dims) or 'it declares none'})."
        )
        if file:
            raise InputError(f"{problem} Use the sweep's names under `params`, or widen them.")
        progress.note(problem)
    return None


def _files_near(sweep: SweepSubject) -> Iterator[Path]:
    own = sweep.leader.training.experiment
    log = sweep.leader.run.provenance.get("log")
    # The run's folder, the sweep's, and the one that holds the sweep.
    folders = [] if own or not log else [Path(log), *Path(log).parents[:3]]
    files = [own.file] if own and own.file else []
    files += [folder / _FILE for folder in (*folders, Path.cwd())]
    return filter(Path.is_file, dict.fromkeys(files))


def priors(start: TrainingSubject, tree: RunTree) -> list[ScoredRun]:
    """The lab's other runs whose parameters and metric fit: of many, the best and the newest."""
    experiment, primary, store = start.experiment, start.primary, start.store
    if experiment is None or primary is None:
        return []
    dims = dimensions_of(experiment.params, start.corpus)
    family, named = {run.run_id for run in tree.lineage(start.run)}, _named(start, tree)

    def fits(run: Run) -> dict[str, Value] | None:
        fewest = 1 if run.run_id in named else len(dims) // 2 + 1
        values = _values(dims, run.params, start.corpus, fewest)
        is_alike = values and (run.run_id in named or _is_alike(Training(store, run), experiment))
        return values if is_alike else None

    every = store.runs(RunFilter(kinds=trainings.KINDS))
    others = [run for run in every if run.run_id not in family and SEED_CHECK not in run.tags]
    best = _best_first(others, primary, start.value_is)
    of_sweep = [run for run in others if run.run_id in named]
    fitting: dict[str, dict[str, Value]] = {}
    seen: set[str] = set()
    for listed, most in ((of_sweep, 0), (best, _MOST_READ // 2), (others, _MOST_READ)):
        for run in (run for run in listed if run.run_id not in seen):
            if len(fitting) >= len(named) + most:
                break
            seen.add(run.run_id)
            if values := fits(run):
                fitting[run.run_id] = values
    runs = [run for run in others if run.run_id in fitting]
    try:
        metric = f"{primary.metric}:{primary.direction}"
        found = results(store, start.corpus, runs, metric, start.value_is)
    except InputError:  # none has the metric
        return []
    return [
        _scored(start, found, row, fitting[row.run_id])
        for row in found.rows
        if row.state in _RESULTS
        or (row.state in _FAILURES and (row.run_id in named or row.last_step is not None))
    ]


def _best_first(runs: Sequence[Run], primary: Primary, keep: str) -> list[Run]:
    """Those whose record has a value of the metric. No curve is read."""
    values: dict[str, float] = {}
    for run in runs:
        said = run.summary.get("primary") or {}
        if said.get("metric") == primary.metric and said.get(f"{keep}_value") is not None:
            values[run.run_id] = said[f"{keep}_value"] * (1 if primary.direction == "min" else -1)
    return sorted((run for run in runs if run.run_id in values), key=lambda run: values[run.run_id])


def _named(start: TrainingSubject, tree: RunTree) -> set[str]:
    """The runs of the sweep that the lineage began from."""
    for tag in tree.root(start.run).tags:
        if tag.startswith(FROM_SWEEP):
            with suppress(NotFoundError):
                sweep = start.store.get(tag.removeprefix(FROM_SWEEP))
                return {run.run_id for run in sweeps.members(start.store, sweep.run_id)}
    return set()


def _is_alike(other: Training, experiment: Experiment) -> bool:
    """Of a run that the lab started, it is known whether it ran something else."""
    ran = other.experiment
    return ran is None or (ran.folder, ran.file or experiment.file) == (
        experiment.folder,
        experiment.file,
    )


def _values(
    dims: Sequence[Dimension], given: Mapping[str, Any], corpus: Corpus, fewest: int
) -> dict[str, Value] | None:
    """Its values under the experiment's names. Those that it lacks are taken to be as declared."""
    found = {}
    for dim in dims:
        names = [dim.name] if dim.name in given else []
        names = names or [name for name in given if _last_word(name) == _last_word(dim.name)]
        if not names and dim.knob:
            names = [name for name in given if corpus.role_of(name) == dim.knob.id]
        if len(names) == 1:
            found[dim.name] = given[names[0]]
    defaults = {dim.name: dim.param.value for dim in dims}
    return accepted(dims, defaults | found) if len(found) >= fewest else None


@lru_cache(maxsize=4096)
def _last_word(name: str) -> str:
    return re.split(r"[./]", name)[-1].lower().replace("-", "_")


def _scored(
    start: TrainingSubject, found: Results, row: Result, values: dict[str, Value]
) -> ScoredRun:
    """From its values alone, since diagnosing hundreds of curves would take long."""
    assert start.experiment
    ending = "finished" if row.state in _RESULTS else "crashed"
    known: dict[str, Any] = {
        "run_id": row.run_id,
        "primary": found.primary(row),
        "findings": [],
        "signals": {"run.keep": found.keep, "run.ending": ending},
    }
    table, limited = found.trainings[row.run_id].table, start.experiment.constraints
    wanted = {name.lower() for name in limited}
    figures = {name: table.get(name) for name in table.names() if name.lower() in wanted}
    return ScoredRun(values, start.assessment.model_copy(update=known), figures)
