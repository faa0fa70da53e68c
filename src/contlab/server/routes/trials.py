"""Launch the workspace's experiments, and read their jobs' output. No route takes a command."""

from pathlib import Path

from fastapi import APIRouter
from starlette.responses import StreamingResponse

from contlab.execution.jobs import Executor
from contlab.lab import jobs as trials
from contlab.lab.jobs import FoundExperiment, OutputPiece
from contlab.lab.training import launched, output_of
from contlab.server.context import Body, LabJobs, LabStore, download
from contlab.server.jobs import JobStatus
from contlab.server.starting import start
from contlab.training.experiment import Value

router = APIRouter()


class NewTrial(Body):
    experiment: Path
    params: dict[str, Value] = {}
    executor: Executor | None = None


class SearchBudget(Body):
    budget: str
    """Runs, or a time such as 2h."""


@router.get("/experiments")
def list_experiments(store: LabStore) -> list[FoundExperiment]:
    """The experiment files in the workspace."""
    return list(trials.experiments(store))


@router.post("/experiments/launch", status_code=202)
def launch_experiment(store: LabStore, jobs: LabJobs, asked: NewTrial) -> JobStatus:
    """Start an experiment as a job, which goes on without the server."""
    return start(store, jobs, f"Launch {asked.experiment}", "run", **dict(asked), detach=True)


@router.post("/training/{id}/again", status_code=202)
def launch_again(store: LabStore, jobs: LabJobs, id: str) -> JobStatus:
    """Start a job again with its values and executor, on the files as they are now."""
    was = trials.to_repeat(store, id)
    values = {"experiment": was.file, "params": was.values, "executor": was.executor}
    return start(store, jobs, f"Launch {was.name}", "run", **values, detach=True)


@router.post("/training/{id}/continue", status_code=202)
def continue_trial(store: LabStore, jobs: LabJobs, id: str, asked: SearchBudget) -> JobStatus:
    """Search for better parameters from this run. Calls no model."""
    run = launched(store, id).run
    values = {"run": run.run_id, "budget": asked.budget, "runtime": "rules"}
    return start(store, jobs, f"Continue {run.name}", "continue_run", **values)


@router.get("/training/{id}/output")
def output_piece(store: LabStore, id: str, cursor: str = "") -> OutputPiece:
    """The end of a job's output, and a `cursor`. With `cursor`, only what is new since."""
    return trials.output_after(store, id, cursor)


@router.get("/training/{id}/output.txt", response_class=StreamingResponse)
def output_file(store: LabStore, id: str) -> StreamingResponse:
    """As `contlab logs`, as a file to save."""
    run_id, pieces = output_of(store, id)
    return download(pieces, f"{run_id}.txt", "text/plain")
