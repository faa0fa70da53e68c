"""What is known about a training run before anything is computed from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from contlab.execution.jobs import Ending
from contlab.knowledge.records import Direction
from contlab.registry import Series
from contlab.registry.records import ACTIVE
from contlab.training.experiment import Experiment
from contlab.training.stored import Reading, Training, was_pruned


@dataclass(frozen=True)
class Observed:
    """All that signals are computed from. It needs no store."""

    series: Mapping[str, Series]
    run_id: str = ""
    reading: Reading = field(default_factory=Reading)
    params: Mapping[str, Any] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    domain: str | None = None
    metric: str | None = None
    direction: Direction | None = None
    keep: str | None = None
    ending: Ending | None = None
    exit_code: int | None = None
    output: str = ""
    seconds: float | None = None
    timeout: float | None = None
    has_evaluation: bool = False
    code: Mapping[str, str] = field(default_factory=dict)
    active: bool = False  # launched by the lab, and not yet ended
    pruned: bool = False

    @classmethod
    def of(cls, training: Training, metric: str | None = None) -> Self:
        launch = training.launch
        return cls(
            series=training.series,
            run_id=training.run.run_id,
            reading=training.reading,
            params=training.params,
            ending=launch.ending if launch else None,
            exit_code=launch.exit_code if launch else None,
            output=training.output_tail(1),
            seconds=launch.seconds if launch else None,
            code=training.code,
            active=bool(launch) and training.run.status in ACTIVE,
            pruned=was_pruned(training.run),
        ).under(training.experiment, metric or training.metric)

    def under(self, experiment: Experiment | None, metric: str | None = None) -> Self:
        """With what the experiment declares. `metric` outranks it, and may end in :min or :max."""
        declared = experiment.metric if experiment else None
        name, direction = split_metric(metric) if metric else (declared and declared.name, None)
        if declared and declared.name == name:
            direction = direction or declared.direction
        judged = replace(self, metric=name or None, direction=direction)
        if experiment is None:
            return judged
        return replace(
            judged,
            roles={key: param.role for key, param in experiment.params.items() if param.role},
            domain=experiment.domain,
            keep=declared.keep if declared else None,
            timeout=experiment.timeout,
            has_evaluation=bool(experiment.evaluation),
        )


def split_metric(metric: str) -> tuple[str, Direction | None]:
    """`NAME`, `NAME:min` or `NAME:max`, as the name and the direction."""
    if metric.endswith((":min", ":max")):
        return metric[:-4], "min" if metric.endswith("min") else "max"
    return metric, None
