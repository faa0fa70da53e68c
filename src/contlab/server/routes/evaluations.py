"""What the page needs to set up a comparison, to show one, and to look into its failures."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from contlab import settings
from contlab.analyze import cohorts, exports, tags
from contlab.analyze.cohorts import Cohort
from contlab.analyze.failures import Failures, Selection, failures
from contlab.analyze.kinds import kinds_of
from contlab.analyze.report import Report, report
from contlab.evaluation.stored import Evaluation
from contlab.evolve.evolving import evolution_view
from contlab.evolve.records import KIND
from contlab.evolve.results import Evolution
from contlab.lab.demo import run_demo
from contlab.lab.models import offering
from contlab.lab.remote import dataset_source
from contlab.models.endpoints import ProviderStatus
from contlab.server import intake
from contlab.server.context import Body, LabJobs, LabStore, download
from contlab.server.intake import Preview
from contlab.server.jobs import JobStatus
from contlab.verifiers.specs import SHORTHANDS

router = APIRouter()
Several = Annotated[list[str] | None, Query()]


class Choices(BaseModel):
    datasets: list[str]
    providers: list[ProviderStatus]
    models: list[str]
    """Small open ones, which need no key."""
    verifiers: list[str]
    images: bool
    """The page offers image suites."""


@router.get("/compare/choices")
def choices() -> Choices:
    """The datasets, providers, models and verifiers that a comparison can use."""
    offered = offering()
    return Choices(
        datasets=intake.datasets(),
        providers=offered.providers,
        models=offered.defaults,
        verifiers=list(SHORTHANDS),
        images=settings.get("CONTLAB_IMAGES") == "on",
    )


@router.get("/compare/preview")
def preview(dataset: str) -> Preview:
    """A dataset's columns and first rows."""
    return intake.preview(dataset_source(dataset))


@router.get("/evaluations/{id}/report")
def evaluation_report(store: LabStore, id: str, by: str | None = None) -> Report:
    """A comparison's report, as `contlab show`. `by` splits it by a tag."""
    return report(Evaluation.find(store, id), by=by)


@router.get("/evolve/{id}")
def evolution(store: LabStore, id: str) -> Evolution:
    """A prompt search: its candidates and its result."""
    return evolution_view(store, store.find(id, [KIND]))


@router.post("/demo", status_code=202)
def demo(store: LabStore, jobs: LabJobs) -> JobStatus:
    """Run the demo."""
    return jobs.start("Demo", lambda: run_demo(store), request="demo")


class NewCohort(Body):
    selection: Selection
    name: str | None = None


@router.get("/evaluations/{id}/failures")
def list_failures(
    store: LabStore,
    id: str,
    kind: Several = None,
    model: Several = None,
    text: str | None = None,
    offset: int = 0,
    limit: Annotated[int, Query(le=1000)] = 100,
    patterns: bool = True,
) -> Failures:
    """A page of a comparison's failures, as `contlab failures`."""
    wanted = Selection(kinds=kind or [], models=model or [], text=text)
    evaluation = Evaluation.find(store, id)
    return failures(evaluation, wanted, offset=offset, limit=limit, with_patterns=patterns)


@router.get("/evaluations/{id}/tags")
def list_tags(store: LabStore, id: str) -> dict[str, int]:
    """Each tag, with how many values it has."""
    return tags.cached_tags(Evaluation.find(store, id))


@router.get("/evaluations/{id}/kinds")
def list_kinds(store: LabStore, id: str) -> list[str]:
    """The kinds of failure that this comparison's suite tells apart."""
    return kinds_of(Evaluation.find(store, id).plan.suite)


@router.get("/evaluations/{id}/export", response_class=StreamingResponse)
def export(store: LabStore, id: str, format: exports.Format) -> StreamingResponse:
    """As `contlab export`, as a file to save."""
    evaluation = Evaluation.find(store, id)
    name = evaluation.run.run_id + exports.SUFFIXES[format]
    return download(
        exports.export(evaluation, format, file=True), name, exports.MEDIA_TYPES[format]
    )


@router.post("/evaluations/{id}/cohorts")
def save_cohort(store: LabStore, id: str, asked: NewCohort) -> Cohort:
    """Save a selection of failures as a cohort, which can be asked again."""
    return cohorts.save(Evaluation.find(store, id), asked.selection, asked.name)


@router.get("/cohorts/{id}")
def cohort(store: LabStore, id: str) -> Cohort:
    """A saved cohort: its size, and how it was selected."""
    return Cohort.model_validate(cohorts.find(store, id).run.summary)
