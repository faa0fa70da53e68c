"""What there is to show of a training run, for every surface."""

from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from contlab.errors import InputError, StoreError
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.findings import as_step
from contlab.registry import Run, Series, Status, Store, Table, digest
from contlab.registry.records import ACTIVE
from contlab.training.experiment import Direction
from contlab.training.log import Floats
from contlab.training.signals.observed import Observed
from contlab.training.signals.primary import Name, Pairing, Primary, Side
from contlab.training.stored import Launch, Reading, Training

POINTS = 600  # about one to a pixel of a chart; diagnosis reads every point
_FEWEST_POINTS_KEPT = 100_000  # fewer are read in a moment, so an overview would save nothing
_OVERVIEW_VERSION = "1"


class Line(BaseModel):
    name: str
    steps: list[float]
    values: list[float | None]
    """None where the log holds NaN or an infinity."""
    logged: int
    """How many points there were before thinning."""


class SeriesSummary(BaseModel):
    name: str
    side: Side
    points: int
    direction: Direction | None
    """None for a series that is no measure of quality, such as a learning rate."""
    best_value: float | None = None
    best_step: int | float | None = None
    last_value: float | None = None
    """None if it ended in NaN."""


class Plot(BaseModel):
    """The primary metric, then the training series that it is paired with."""

    lines: list[Line]
    primary: Primary | None
    reading: Reading


class TrainingResult(BaseModel):
    run_id: str
    status: Status
    params: dict[str, Any]
    primary: Primary | None
    picked: str
    """A sentence on how the primary metric was picked."""
    error: str | None
    reading: Reading
    launch: Launch | None


class TrainingReport(TrainingResult):
    kind: str
    name: str
    parent_id: str | None
    tags: list[str]
    domain: str
    series: list[SeriesSummary]
    """The primary metric, the other held-out ones, the training ones, then the rest."""
    plot: Plot
    output: str
    """The last lines that the command printed."""
    provenance: dict[str, Any]


class _Overview(BaseModel):
    """The part of a report that takes every point to make."""

    made_under: str = ""
    primary: Primary | None
    picked: str
    domain: str
    series: list[SeriesSummary]
    lines: list[Line]


def report(store: Store, run: Run) -> TrainingReport:
    training = Training(store, run)
    size = sum(length for length, _ in training.details.fingerprints.values())
    is_kept = size >= _FEWEST_POINTS_KEPT and run.status not in ACTIVE
    seen = _kept_overview(training) if is_kept else _overview(training)
    return TrainingReport(
        **{name: value for name, value in run if name in TrainingReport.model_fields},
        primary=seen.primary,
        picked=seen.picked,
        reading=training.reading,
        launch=training.launch,
        domain=seen.domain,
        series=seen.series,
        plot=Plot(lines=seen.lines, primary=seen.primary, reading=training.reading),
        output=training.output_tail(),
    )


def _overview(training: Training) -> _Overview:
    pairing = _pairing(training)
    return _Overview(
        primary=pairing.summary(),
        picked=pairing.sentence(),
        domain=pairing.domain,
        series=_summaries(pairing),
        lines=_plot(pairing).lines,
    )


def _kept_overview(training: Training) -> _Overview:
    """Stored by the first report, which `import` and `run` make. Any change makes it anew."""
    store, run = training.store, training.run
    under = digest([version("contlab"), load_corpus().version, run.updated.isoformat()])
    table = Table(store, run.run_id, "overview", _Overview)
    with suppress(ValidationError):
        if (kept := table.get(_OVERVIEW_VERSION)) and kept.made_under == under:
            return kept
    made = _overview(training)
    made.made_under = under
    with suppress(StoreError):  # a lab that cannot be written is only slower
        if store.accepts_writes():
            table.put(_OVERVIEW_VERSION, made)
    return made


def plot(training: Training, metric: str | None = None) -> Plot:
    return _plot(_pairing(training, metric))


def _pairing(training: Training, metric: str | None = None) -> Pairing:
    """A run whose experiment names a metric that it never logged can still be looked at."""
    observed, corpus = Observed.of(training, metric or training.metric), load_corpus()
    pairing = Pairing(observed, corpus)
    try:
        pairing.summary()
    except InputError:
        if metric:
            raise
        return Pairing(replace(observed, metric=None, direction=None), corpus)
    return pairing


def _plot(pairing: Pairing) -> Plot:
    names = dict.fromkeys(name.series for name in (pairing.primary, pairing.training) if name)
    series = pairing.observed.series
    lines = [line(name, series[name]) for name in names if name in series]
    return Plot(
        lines=[found for found in lines if found.logged],
        primary=pairing.summary(),
        reading=pairing.observed.reading,
    )


def _summaries(pairing: Pairing) -> list[SeriesSummary]:
    primary = pairing.primary.series if pairing.primary else None
    rows = (_summary(pairing, name) for name in pairing.names)
    return sorted(rows, key=lambda r: (r.name != primary, not r.direction, r.side == "train"))


def _summary(pairing: Pairing, name: Name) -> SeriesSummary:
    curve = pairing.curve(name)
    directed = name == pairing.primary or (name.metric and name.metric.direction)
    row = SeriesSummary(
        name=name.series,
        side=name.side,
        points=len(curve.logged.values),
        direction=curve.direction if directed else None,
    )
    if len(curve.values) and not curve.ends_broken:
        row.last_value = float(curve.values[-1])
    if len(curve.values) and directed:
        row.best_value = float(curve.values[curve.best])
        row.best_step = as_step(curve.steps[curve.best])
    return row


def line(name: str, series: Series, points: int = POINTS) -> Line:
    steps, values = thin(series, points)
    finite = [value if np.isfinite(value) else None for value in values.tolist()]
    return Line(name=name, steps=steps.tolist(), values=finite, logged=len(series.steps))


def window(name: str, series: Series, start: float | None, end: float | None) -> Line:
    """From the point before `start` to the point after `end`, so that the line meets both edges."""
    first = 0 if start is None else max(int(np.searchsorted(series.steps, start)) - 1, 0)
    last = None if end is None else int(np.searchsorted(series.steps, end, side="right")) + 1
    return line(name, Series(series.steps[first:last], series.values[first:last]))


def thin(series: Series, points: int = POINTS) -> Series:
    """At most `points` (5 or more) of the real points, so that no spike or break is lost.

    Both ends stay, and of each stretch its lowest, its highest and its first NaN.
    """
    count = len(series.values)
    if count <= points:
        return series
    width = -(-count // max(1, (points - 2) // 3))
    finite = np.isfinite(series.values)
    lowest = _stretches(np.where(finite, series.values, np.inf), width).argmin(axis=1)
    highest = _stretches(np.where(finite, series.values, -np.inf), width).argmax(axis=1)
    broken = _stretches(finite.astype(float), width).argmin(axis=1)
    starts = np.arange(0, count, width)
    kept = np.union1d(np.array([lowest, highest, broken]) + starts, [0, count - 1])
    return Series(series.steps[kept], series.values[kept])


def _stretches(values: Floats, width: int) -> Floats:
    return np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
