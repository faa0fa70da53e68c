from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Depends
from pydantic import Field

from contlab import workspace
from contlab.errors import InputError
from contlab.evaluation.options import CallOptions
from contlab.generate import catalog, library
from contlab.generate.instances import Instance
from contlab.generate.instances import instances as draw
from contlab.generate.library import Listing
from contlab.generate.studies import running as studies
from contlab.generate.studies.config import studies as catalogue
from contlab.generate.studies.running import ListedStudy, StudyView
from contlab.generate.templates import Template
from contlab.server.context import Body, LabJobs, LabStore
from contlab.server.jobs import JobStatus
from contlab.server.routes.workspace import Uploaded
from contlab.verifiers import build


async def _confining() -> AsyncIterator[None]:
    with workspace.confining():
        yield


router = APIRouter(dependencies=[Depends(_confining)])


class Batch(Body):
    count: int = Field(ge=1, le=10_000)
    locales: list[str] = []
    difficulty: str | None = None
    salt: str = ""


@router.get("/templates")
def list_templates() -> Listing:
    """The templates that problems can be generated from."""
    return library.listing()


@router.get("/templates/running-code")
def templates_that_run_code() -> list[str]:
    """The templates that are scored by running a model's code, which no request may ask for."""
    return [id for id, template in catalog.templates().entries.items() if _runs_code(template)]


def _runs_code(template: Template) -> bool:
    with suppress(InputError):  # sampling it says what is wrong
        first = next(draw(template, 1, [], None, ""))
        return build(first.verifier, first.target).executable
    return False


@router.post("/templates/{id}/instances")
def instances(id: str, asked: Batch) -> list[Instance]:
    """Generate problems from a listed template. A POST, so that the salt is in no address."""
    return list(library.catalogued(id, **dict(asked)))


@router.post("/templates/{id}/dataset")
def dataset(id: str, asked: Batch) -> Uploaded:
    """Generate problems, and save them as a dataset under uploads/."""
    return Uploaded(path=library.keep(id, library.catalogued(id, **dict(asked))).as_posix())


@router.get("/studies")
def list_studies() -> list[ListedStudy]:
    """The studies that can be run."""
    return studies.listing()


@router.get("/studies/problems")
def unreadable_studies() -> list[str]:
    """Why some of the workspace's files are not among the studies."""
    return list(catalogue().problems.values())


@router.post("/studies/{id}/run", status_code=202)
def run_study(store: LabStore, jobs: LabJobs, id: str) -> JobStatus:
    """Run a listed study, unless it could spend money."""
    study = catalogue().named(id)
    if not studies.is_free(study):
        raise InputError(f"This study could spend money. Run it with `contlab study {study.id}`.")
    label = f"Study {study.id}"
    return jobs.start(label, lambda: studies.run_study(store, study, CallOptions()), request=label)


@router.get("/study-runs/{id}")
def study_run(store: LabStore, id: str) -> StudyView:
    """A study's results, and whether it may be published, checked afresh."""
    return studies.study_view(store, store.find(id, [studies.KIND]))
