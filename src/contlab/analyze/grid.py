"""A run's results as a grid: items down, and models across. Rows are read as they are shown."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel

from contlab.analyze.cases import Case, Cases, as_text
from contlab.analyze.failures import Mask, candidates, mentioning, of_kinds
from contlab.analyze.metrics import MEAN_SCORE, named_metrics
from contlab.analyze.names import find_model
from contlab.analyze.outcomes import ERROR, SCORED, Measure, Outcomes, Rows
from contlab.analyze.tally import Tally
from contlab.analyze.wording import excerpt
from contlab.errors import InputError, suggest
from contlab.evaluation.stored import Evaluation, item_key
from contlab.stats.intervals import Floats

View = Literal["all", "disagree", "any_failed", "all_failed", "all_passed", "errors"]

_SHOWN = 300  # characters, which is more than a cell has room for


class GridFilter(BaseModel):
    view: View = "all"
    text: str | None = None
    """In an item's id or text, or in a reply, in any letter case."""
    model: str | None = None
    """Whose results `kind`, `due`, `given` and `sort` look at. By default anyone's."""
    kind: str | None = None
    due: str | None = None
    given: str | None = None
    """With `due`, a cell of the confusion matrix."""
    sort: str | None = None
    """A metric, whose worst items then come first."""


class Grid(BaseModel):
    positions: list[int]
    """Of the items that fit, in the order to show them."""
    views: dict[View, int]
    """How many items each view would hold, under the rest of the filter."""
    kinds: list[str]
    metrics: list[str]


class Cell(BaseModel):
    """One model on one item. Of several samples, the first that did not pass is shown."""

    status: Literal["scored", "unscored", "error"]
    passed: bool | None
    score: float | None
    kind: str | None
    got: str
    reason: str
    """Why it failed, since the answer itself is often at the end of a long reply."""
    metrics: dict[str, float | list[float] | None]
    samples: int
    """Those with a verdict."""
    passes: int


class GridRow(BaseModel):
    position: int
    item_id: str
    asked: str
    expected: str
    cells: list[Cell | None]
    """In the order of the models. None has not been asked."""


def grid(evaluation: Evaluation, wanted: GridFilter) -> Grid:
    outcomes = Outcomes(evaluation)
    models = [find_model(evaluation, wanted.model)] if wanted.model else outcomes.models
    fitting, views = _fitting(outcomes, wanted, models), _views(outcomes)
    positions = np.flatnonzero(fitting & views[wanted.view])
    metrics = {each.name: each for each in named_metrics(outcomes)}
    metrics |= {MEAN_SCORE.name: MEAN_SCORE} if outcomes.metric else {}
    if wanted.sort:
        if not (metric := metrics.get(wanted.sort)):
            raise InputError(f"There is no metric {wanted.sort!r}.{suggest(wanted.sort, metrics)}")
        read = [metric.read(Tally.of(outcomes, model)).measured for model in models]
        rows = np.concatenate([each.rows for each in read])
        values = np.concatenate([each.values for each in read]) * metric.sign
        positions = positions[np.argsort(_means(outcomes, rows, values)[positions], kind="stable")]
    return Grid(
        positions=positions.tolist(),
        views={view: int((fitting & views[view]).sum()) for view in get_args(View)},
        kinds=list(outcomes.counted(outcomes.kinds)),
        metrics=list(metrics),
    )


def grid_rows(evaluation: Evaluation, positions: Iterable[int]) -> list[GridRow]:
    cases, found = Cases(evaluation), []
    for position in positions:
        if not (item := evaluation.items.get(key := item_key(position))):
            continue
        keys = (
            cell for cell, _ in evaluation.store.rows(evaluation.run.run_id, "results", f"{key}/")
        )
        answers = list(cases.at(keys))
        cells = {name: _cell(list(own)) for name, own in groupby(answers, attrgetter("model"))}
        # Prompts differ between the columns, so the item's own text says most about the row.
        asked = item.input if isinstance(item.input, str) else answers and answers[0].asked
        expected = answers[0].expected if answers else item.target
        found.append(
            GridRow(
                position=position,
                item_id=item.id,
                asked=excerpt(as_text(asked or item.input), _SHOWN),
                expected=excerpt(expected or "", _SHOWN),
                cells=[cells.get(variant.name) for variant in evaluation.plan.variants],
            )
        )
    return found


def _cell(samples: list[Case]) -> Cell:
    shown = min(samples, key=lambda case: (case.status == "error", case.passed is True))
    return Cell(
        **shown.model_dump(include={"status", "passed", "score", "kind", "metrics"}),
        got=excerpt(shown.reason if shown.status == "error" else shown.got, _SHOWN),
        reason=excerpt(shown.reason, _SHOWN) if shown.passed is False else "",
        samples=sum(case.passed is not None for case in samples),
        passes=sum(case.passed is True for case in samples),
    )


def _views(outcomes: Outcomes) -> dict[View, Mask]:
    """An error is no failure, so it neither disagrees with a pass nor counts against a model."""
    results = outcomes.results
    scored = np.flatnonzero(results["status"] == SCORED)
    by_model = [scored[results["variant"][scored] == at] for at in range(len(outcomes.models))]
    column = "score" if outcomes.metric == "mean_score" else "passed"
    means = np.array([_means(outcomes, rows, results[column][rows]) for rows in by_model])
    passed, failed = (_items(outcomes, results["passed"] == verdict) for verdict in (1, 0))
    was_asked = outcomes.kinds != outcomes.number("not_asked")
    everyone = ~np.isnan(means).any(axis=0)
    return {
        "all": np.ones(len(outcomes.items), bool),
        "disagree": np.fmax.reduce(means) - np.fmin.reduce(means) > 1e-9,
        "any_failed": failed,
        "all_failed": everyone & failed & ~passed,
        "all_passed": everyone & passed & ~failed,
        "errors": _items(outcomes, (results["status"] == ERROR) & was_asked),
    }


def _fitting(outcomes: Outcomes, wanted: GridFilter, models: list[str]) -> Mask:
    fitting = np.ones(len(outcomes.items), bool)
    rows = np.sort(np.concatenate([outcomes.of_model(model) for model in models]))
    if wanted.kind:
        fitting &= _items(outcomes, of_kinds(outcomes, rows, [wanted.kind]))
    if wanted.due is not None and wanted.given is not None:
        found = outcomes.measures(rows)
        alike = (found["group"] == Measure.LABEL) & (found["name"] == outcomes.number(wanted.due))
        alike &= found["value"] == outcomes.number(wanted.given)
        fitting &= _items(outcomes, found["row"][alike])
    if text := (wanted.text or "").strip().casefold():
        every = np.arange(len(outcomes.results))
        named = _items(outcomes, mentioning(outcomes, every, text))
        for key, item in candidates(outcomes.evaluation, "items", text):
            named[int(key)] |= text == item["id"].casefold()
        fitting &= named
    return fitting


def _items(outcomes: Outcomes, rows: Rows | Mask) -> Mask:
    """For each item, whether it has one of these results."""
    return np.bincount(outcomes.results["item"][rows], minlength=len(outcomes.items)) > 0


def _means(outcomes: Outcomes, rows: Rows, values: Floats) -> Floats:
    """For each item. NaN, which sorts last, where it has no value."""
    items, size = outcomes.results["item"][rows], len(outcomes.items)
    with np.errstate(invalid="ignore"):
        return np.bincount(items, values, size) / np.bincount(items, minlength=size)
