"""Research runs, the changes tried, and the decisions that wait for a person."""

from pathlib import Path

from fastapi import APIRouter

from contlab import workspace
from contlab.agent.referee.ledger import line_view
from contlab.agent.referee.records import KIND as LINE
from contlab.agent.referee.records import Notebook
from contlab.agent.research.records import KIND as NIGHT
from contlab.agent.research.records import Idea, Research, Waiting
from contlab.agent.research.report import research_view
from contlab.agent.research.stored import all_waiting
from contlab.lab import lines
from contlab.lab.decisions import OpenDecisions, open_decisions
from contlab.lab.research import DecideOptions, decide_idea
from contlab.options import validated
from contlab.server.context import Body, LabJobs, LabStore
from contlab.server.jobs import JobStatus
from contlab.server.starting import start

router = APIRouter()


class NightBudget(Body):
    budget: str | None = None
    """As `--budget`. None keeps that of an unfinished night."""


class NewNight(NightBudget):
    experiment: Path
    runtime: str | None = None
    goal: str | None = None
    yes: bool = False


class IdeaDecision(Body):
    approve: bool
    note: str = ""


class ConfirmBudget(Body):
    budget: int


@router.get("/decisions")
def decisions(store: LabStore) -> OpenDecisions:
    """Recent runs that can be resumed, open votes, and follow-ups that are pending."""
    with workspace.confining():  # a review's log is looked at, to see that it is not stale
        return open_decisions(store)


@router.get("/ideas/waiting")
def waiting_ideas(store: LabStore) -> list[Waiting]:
    """The agent's proposed changes that wait for approval."""
    return all_waiting(store)


@router.post("/research", status_code=202)
def start_night(store: LabStore, jobs: LabJobs, asked: NewNight) -> JobStatus:
    """Start `contlab research` on an experiment of the workspace."""
    return start(store, jobs, f"Research {asked.experiment}", "research", **dict(asked))


@router.get("/research/{id}")
def night(store: LabStore, id: str) -> Research:
    """A research run: its budget, what it tried and what was confirmed."""
    return research_view(store, store.find(id, [NIGHT]))


@router.post("/research/{id}/resume", status_code=202)
def resume_night(store: LabStore, jobs: LabJobs, id: str, asked: NightBudget) -> JobStatus:
    """Go on with an unfinished research run. The budget counts what it has spent."""
    found = lines.unfinished(store, id)
    file = lines.experiment_of(store, found.run.parent_id or "")
    values = {"experiment": file, "budget": asked.budget, "yes": found.state.yes}
    return start(store, jobs, f"Research {found.run.name}", "research", **values)


@router.post("/research/{id}/ideas/{number}")
def decide(store: LabStore, id: str, number: int, asked: IdeaDecision) -> Idea:
    """Approve or reject a proposed change, once: a second decision gets 409."""
    given = {"run": id, "number": number, **dict(asked)}
    return decide_idea(store, validated(DecideOptions, given))


@router.get("/lines/{id}")
def line(store: LabStore, id: str) -> Notebook:
    """Every change that was tried on an experiment, with its verdict."""
    return line_view(store, store.find(id, [LINE]))


@router.post("/lines/{id}/confirm", status_code=202)
def confirm_line(store: LabStore, jobs: LabJobs, id: str, asked: ConfirmBudget) -> JobStatus:
    """Test the changes that were kept on fresh seeds, as `contlab confirm`."""
    file, label = lines.experiment_of(store, id), f"Confirm {store.find(id).name}"
    return start(store, jobs, label, "confirm", experiment=file, budget=asked.budget)
