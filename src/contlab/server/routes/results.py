"""A comparison item by item, beside another one, and among its earlier runs."""

from typing import Annotated

from fastapi import APIRouter, Query

from contlab.analyze.changes import Changes, changes
from contlab.analyze.grid import Grid, GridFilter, GridRow, grid, grid_rows
from contlab.analyze.trend import Trend, around
from contlab.evaluation.stored import Evaluation
from contlab.server.context import LabStore

router = APIRouter()


@router.get("/evaluations/{id}/grid")
def results_grid(store: LabStore, id: str, wanted: Annotated[GridFilter, Query()]) -> Grid:
    """The positions of the items that fit a filter, in the order of `sort`. See `rows`."""
    return grid(Evaluation.find(store, id), wanted)


@router.get("/evaluations/{id}/rows")
def rows(
    store: LabStore, id: str, item: Annotated[list[int], Query(max_length=200)]
) -> list[GridRow]:
    """The results at up to 200 item positions, with each model's reply shortened."""
    return grid_rows(Evaluation.find(store, id), item)


@router.get("/evaluations/{id}/diff")
def evaluation_diff(
    store: LabStore,
    id: str,
    before: str,
    model: str | None = None,
    baseline_model: str | None = None,
    metric: str | None = None,
) -> Changes:
    """As `contlab diff BEFORE ID --json`."""
    old, new = (Evaluation.find(store, ref) for ref in (before, id))
    return changes(old, new, model, baseline_model, [metric] if metric else [])


@router.get("/evaluations/{id}/trend")
def trend(store: LabStore, id: str, limit: Annotated[int, Query(ge=1)] = 30) -> Trend:
    """As `contlab runs --trend`, for the newest `limit` runs of the same eval file or dataset."""
    return around(Evaluation.find(store, id), limit)
