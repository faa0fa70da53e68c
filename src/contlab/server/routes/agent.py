from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from fastapi import APIRouter
from pydantic_core import to_json
from starlette.responses import StreamingResponse

from contlab import progress, settings
from contlab.agent.actions import follow_up
from contlab.agent.review import lineage
from contlab.agent.review.graph import Edge
from contlab.agent.review.lineage import Current, Lineage, Trace
from contlab.agent.review.records import ActionStatus
from contlab.agent.review.report import Review
from contlab.errors import ContlabError
from contlab.lab import agent, remote
from contlab.lab.agent import Preflight, ReviewOptions, preflight
from contlab.registry import Store
from contlab.server.context import Body, LabJobs, LabStore
from contlab.server.jobs import Jobs, JobStatus

router = APIRouter()


class ReviewMessage(Body):
    message: str | None = None
    runtime: str | None = None
    metric: str | None = None


def _options(asked: ReviewMessage | None, **subject: Any) -> ReviewOptions:
    if asked and asked.runtime:
        remote.check_runtime(asked.runtime)
    return ReviewOptions(**subject, **dict(asked or {}))


@router.get("/agent/status")
def status(store: LabStore) -> Preflight:
    """Which runtimes are ready, what the agent may do, and how much history there is."""
    return preflight(store)


@router.get("/agent/current")
def current(store: LabStore) -> list[Current]:
    """The run to go on from, in each lineage."""
    return lineage.current_runs(store)


@router.get("/runs/{id}/review")
def latest_review(store: LabStore, id: str) -> Review | None:
    """The run's newest review, or null if it has none."""
    return agent.latest_review(store, id)


@router.post("/runs/{id}/review/stream", response_class=StreamingResponse)
def review(
    store: LabStore, jobs: LabJobs, id: str, asked: ReviewMessage | None = None
) -> StreamingResponse:
    """Review a run. The answer is NDJSON, as for `/checkpoints/{id}/resume/stream`."""
    return _streamed(store, jobs, _options(asked, run=store.find(id).run_id))


@router.get("/checkpoints/{id}/history")
@router.get("/runs/{id}/lineage")
def run_lineage(store: LabStore, id: str) -> Lineage:
    """The runs, reviews, branches and follow-ups of this lineage."""
    return lineage.lineage(store, id)


@router.get("/runs/{id}/graph")
def graph(store: LabStore, id: str) -> list[Edge]:
    """How this run, its findings and their sources are joined."""
    return lineage.graph_around(store, id)


@router.get("/checkpoints/{id}")
def checkpoint(store: LabStore, id: str) -> Review:
    """The review that a checkpoint holds."""
    return agent.stored_review(store, id)


@router.post("/checkpoints/{id}/resume")
def resume(store: LabStore, id: str, asked: ReviewMessage | None = None) -> Review:
    """Go on from a checkpoint, with an optional message. Answers as `contlab review`."""
    return agent.review(store, _options(asked, checkpoint=id))


@router.post("/checkpoints/{id}/resume/stream", response_class=StreamingResponse)
def resume_stream(
    store: LabStore, jobs: LabJobs, id: str, asked: ReviewMessage | None = None
) -> StreamingResponse:
    """Go on from a checkpoint. NDJSON: `runtime_event` records, then a `result` or an `error`."""
    return _streamed(store, jobs, _options(asked, checkpoint=id))


@router.post("/checkpoints/{id}/actions/{action_id}/run", status_code=202)
def run_action(
    store: LabStore, jobs: LabJobs, id: str, action_id: str, retry: bool = False
) -> JobStatus:
    """Start a proposed follow-up, once: a second call gets 409. `retry` takes up a stopped one."""
    claimed = follow_up.ClaimedAction(store, id, action_id, retry=retry)
    return jobs.start(claimed.action.label, lambda: claimed.run(progress.stop_event()))


@router.post("/checkpoints/{id}/actions/{action_id}/dismiss")
def dismiss_action(store: LabStore, id: str, action_id: str) -> ActionStatus:
    """Turn down a proposed follow-up."""
    return follow_up.dismiss_action(store, id, action_id)


@router.post("/checkpoints/{id}/actions/{action_id}/restore")
def restore_action(store: LabStore, id: str, action_id: str) -> ActionStatus:
    """Bring back a follow-up that was turned down."""
    return follow_up.restore_action(store, id, action_id)


@router.get("/checkpoints/{id}/trace")
def trace(store: LabStore, id: str) -> Trace:
    """What the agent was told in a review, what it did, and how its answer was checked."""
    return lineage.trace(store, id)


def _streamed(store: Store, jobs: Jobs, options: ReviewOptions) -> StreamingResponse:
    """The turn is a job, so it goes on if the reader leaves."""
    records: SimpleQueue[dict[str, Any] | None] = SimpleQueue()

    def work() -> None:
        def on_event(event: Any) -> None:
            records.put({"type": "runtime_event", **dict(event)})

        try:
            result = agent.review(store, options, on_event)
            records.put({"type": "result", "result": result})
        except ContlabError as error:
            records.put({"type": "error", "detail": settings.redact(str(error))})
            raise
        finally:
            records.put(None)

    def lines() -> Iterator[bytes]:
        for seq, record in enumerate(iter(records.get, None), 1):
            yield to_json({"seq": seq, **record}, inf_nan_mode="null") + b"\n"

    jobs.start("Review", work, request=options)
    return StreamingResponse(lines(), media_type="application/x-ndjson")
