"""What changed between two training runs, and what came of it."""

from typing import Any

from pydantic import BaseModel

from contlab.differences import differing
from contlab.execution.snapshots import changed_files
from contlab.registry import Run, Status, Store
from contlab.training.experiment import Direction
from contlab.training.report import SeriesSummary, TrainingReport, report
from contlab.training.signals.primary import Primary
from contlab.training.sources import FileChange, code_changes
from contlab.training.stored import Training


class Compared(BaseModel):
    run_id: str
    name: str
    status: Status
    primary: Primary | None


class ParamChange(BaseModel):
    name: str
    before: Any
    after: Any
    """None where a run has no such parameter."""


class MetricChange(BaseModel):
    metric: str
    direction: Direction
    before: SeriesSummary | None
    after: SeriesSummary | None


class TrainingDiff(BaseModel):
    before: Compared
    after: Compared
    params: list[ParamChange]
    """Only those that differ."""
    metrics: list[MetricChange]
    """Each run's primary metric, then the others that both logged."""
    warnings: list[str]
    code: list[FileChange] = []
    """The files that differ, where the lab launched both runs."""


def diff(store: Store, before: Run, after: Run) -> TrainingDiff:
    first, second = report(store, before), report(store, after)
    trainings = Training(store, before), Training(store, after)
    return TrainingDiff(
        before=Compared.model_validate(first, from_attributes=True),
        after=Compared.model_validate(second, from_attributes=True),
        params=[ParamChange(**each) for each in differing(first.params, second.params)],
        metrics=_metrics(first, second),
        warnings=_warnings(first, second) + _edits(*trainings),
        code=code_changes(*trainings),
    )


def _metrics(first: TrainingReport, second: TrainingReport) -> list[MetricChange]:
    before, after = ({row.name: row for row in run.series} for run in (first, second))
    primaries = [run.primary.metric for run in (first, second) if run.primary]
    changes = []
    for name in dict.fromkeys([*primaries, *(name for name in before if name in after)]):
        old, new = before.get(name), after.get(name)
        if direction := (old and old.direction) or (new and new.direction):
            changes.append(MetricChange(metric=name, direction=direction, before=old, after=new))
    return changes


def _warnings(first: TrainingReport, second: TrainingReport) -> list[str]:
    found = [
        f"{run.run_id} is {run.status}: its values are those that it had logged by then."
        for run in (first, second)
        if run.status != "done"
    ]
    found += [
        f"The log of {run.run_id} shows no normal end: its values are those that it had by then."
        for run in (first, second)
        if not run.launch and run.reading.outcome and run.reading.outcome.state != "finished"
    ]
    if first.primary and second.primary and first.primary.metric != second.primary.metric:
        found.append(
            f"The runs are judged by different metrics: {first.primary.metric} "
            f"and {second.primary.metric}."
        )
    return found


def _edits(before: Training, after: Training) -> list[str]:
    edited = changed_files(before.code, after.code)
    return [f"{', '.join(edited)} changed between the runs."] if edited else []
