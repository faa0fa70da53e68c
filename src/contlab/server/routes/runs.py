"""The list of runs and its changes, any one run, and the views of a training run."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from contlab import settings, workspace
from contlab.analyze import exports
from contlab.lab import runs as keeping
from contlab.lab import show as showing
from contlab.lab.analysis import ExportOptions, export_pieces
from contlab.registry import Run
from contlab.registry.records import ListedRun, listed
from contlab.server.context import LabFeed, LabJobs, LabStore, download
from contlab.server.jobs import JobStatus
from contlab.server.run_feed import RunChanges
from contlab.training import diff as diffing
from contlab.training.diff import TrainingDiff
from contlab.training.report import Line, TrainingReport, report, window
from contlab.training.stored import KINDS, Training
from contlab.training.sweeps import refreshing
from contlab.workspace import as_text

router = APIRouter()


@router.get("/runs")
def runs(store: LabStore, options: Annotated[keeping.RunsOptions, Depends()]) -> list[ListedRun]:
    """As `contlab runs --json`."""
    return keeping.runs(store, options)


@router.get("/runs/{id}")
def show(store: LabStore, id: str, by: str | None = None) -> Any:
    """As `contlab show --json`."""
    return showing.show(store, showing.ShowOptions(run=id, by=by))


@router.get("/runs/{id}/record")
def record(store: LabStore, id: str) -> Run:
    """What the registry keeps about a run of any kind."""
    return store.find(id)


@router.get("/runs/{id}/write-up", response_class=StreamingResponse)
def write_up(store: LabStore, id: str, format: Literal["md", "html"]) -> StreamingResponse:
    """As `contlab export`, as a file to save."""
    made, pieces = export_pieces(store, ExportOptions(run=id, format=format))
    return download(pieces, made.run_id + exports.SUFFIXES[format], exports.MEDIA_TYPES[format])


@router.delete("/runs/{id}", status_code=204)
def delete(store: LabStore, id: str) -> None:
    """Delete a run, named by its whole id. Runs that were made from it stay."""
    store.delete(id, job_ended=keeping.job_has_ended(store, id))


@router.post("/runs/{id}/refresh")
def refresh(store: LabStore, id: str) -> ListedRun:
    """Read an imported run's or sweep's logs again, if they have grown."""
    with workspace.confining():
        return listed(refreshing.refresh(store, store.find(id)))


class Live(BaseModel):
    workspace: str
    jobs: list[JobStatus]
    changes: RunChanges


@router.get("/live")
def live(_: LabStore, feed: LabFeed, jobs: LabJobs, since: int = 0, first: str = "") -> Live:
    """This server's jobs, and the runs that any process has changed after a revision.

    In a lab of over 1,000 runs, `first` may name a run to send ahead of the list, as revision 0.
    """
    # Jobs first, so that every run that a job names is among the runs.
    statuses = jobs.statuses()
    changes = (feed.only(first) if first else None) or feed.changes(since)
    return Live(workspace=as_text(settings.workspace()), jobs=statuses, changes=changes)


@router.get("/training/{id}")
def training_report(store: LabStore, id: str) -> TrainingReport:
    """A training run's series, main metric, parameters and thinned curve."""
    return report(store, store.find(id, KINDS))


class SeriesLine(Line):
    step_name: str


@router.get("/training/{id}/series")
def series(
    store: LabStore, id: str, name: str, start: float | None = None, end: float | None = None
) -> SeriesLine:
    """One series from `start` to `end`, thinned for a chart, with every spike and break kept."""
    training = Training.find(store, id)
    line = window(name, training.table.get(name), start, end)
    return SeriesLine(**dict(line), step_name=training.reading.step_name)


@router.get("/training/{id}/diff")
def diff(store: LabStore, id: str, before: str) -> TrainingDiff:
    """What differs between two training runs, as `contlab diff BEFORE ID`."""
    return diffing.diff(store, store.find(before, KINDS), store.find(id, KINDS))
