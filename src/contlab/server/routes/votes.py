from fastapi import APIRouter
from pydantic import BaseModel
from starlette.responses import FileResponse

from contlab.analyze.cases import Case, answers
from contlab.errors import NotFoundError
from contlab.evaluation.images import Images
from contlab.evaluation.stored import Evaluation
from contlab.preference import voting
from contlab.preference.contest import Move
from contlab.preference.results import VoteResult, result
from contlab.preference.routing import Label, routing_labels
from contlab.preference.votes import Ballot, Vote, VoteTerms, cast_ballot, next_ballot
from contlab.server.context import Body, LabStore

router = APIRouter()


class NewVote(Body):
    sample: int | None = None
    grading: bool = False


class Cast(Body):
    prompt: int
    seen: int
    move: Move
    answers: list[int] = []


class OpenedVote(BaseModel):
    run_id: str


@router.post("/evaluations/{id}/votes")
def open_vote(store: LabStore, id: str, asked: NewVote) -> OpenedVote:
    """Start a blind vote on a comparison's replies."""
    return OpenedVote(run_id=voting.open_vote(store, id, VoteTerms(**dict(asked))).run.run_id)


@router.get("/votes/{id}")
def vote_result(store: LabStore, id: str) -> VoteResult:
    """A vote's standings so far."""
    return result(Vote.find(store, id))


@router.get("/votes/{id}/ballot")
def ballot(store: LabStore, id: str, prompt: int | None = None) -> Ballot:
    """The next prompt to vote on, or the one asked for, with the models' names hidden."""
    return next_ballot(Vote.find(store, id), prompt)


@router.post("/votes/{id}/ballot")
def cast(store: LabStore, id: str, asked: Cast) -> Ballot:
    """Cast a vote. 409 if the ballot has changed since it was shown."""
    return cast_ballot(Vote.find(store, id), asked.prompt, asked.seen, asked.move, asked.answers)


@router.get("/runs/{id}/routing")
def routing(store: LabStore, id: str, small: str, large: str) -> list[Label]:
    """For each item, whether the `small` model will do or the `large` one is needed."""
    return list(routing_labels(store, id, small, large))


@router.get("/evaluations/{id}/answers")
def list_answers(store: LabStore, id: str, item: int = 0) -> list[Case]:
    """Every model's answer to one item, by its position."""
    return answers(Evaluation.find(store, id), item)


@router.get("/runs/{id}/images/{name}", response_class=FileResponse)
def image(store: LabStore, id: str, name: str) -> FileResponse:
    """An image that a model made in this run."""
    path = Images(store, store.find(id).run_id).path(name)
    if path.suffix not in (".png", ".jpeg", ".webp") or not path.is_file():
        raise NotFoundError("This run has no such image.")
    return FileResponse(path)
