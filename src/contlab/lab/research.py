"""Run research on an experiment, and decide on the changes that it waits with."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from contlab import workspace
from contlab.agent.research import driving
from contlab.agent.research.budget import Budget
from contlab.agent.research.records import KIND, Idea, Research, Waiting
from contlab.agent.research.report import WRITE_UP, research_view
from contlab.agent.research.stored import Night, all_waiting
from contlab.agent.runtimes.options import RuntimeOptions
from contlab.confinement.options import ConfinementOptions
from contlab.errors import NotFoundError
from contlab.evaluation import stored as evaluations
from contlab.lab import lines
from contlab.options import BaseOptions, Plain
from contlab.registry import Store


class ResearchOptions(RuntimeOptions, ConfinementOptions):
    experiment: Path = Field(kw_only=False)
    """An experiment.yaml, or its folder."""
    budget: Annotated[int | str | None, Plain(str)] = None
    """Runs (40), a time (8h), a cost (5usd), or several with commas. It covers `confirm` too."""
    goal: str | None = Field(None, max_length=4000)
    """What the agent should aim for, or leave alone."""
    yes: bool = False
    """Run each change without waiting for approval."""
    restart: bool = False
    """Start over from the code as it is now, without the changes kept so far."""


def research(
    store: Store, options: ResearchOptions, approver: driving.Approver | None = None
) -> Research:
    """Let an agent propose changes, try each, and confirm those kept. Unfinished work goes on."""
    from contlab.agent.research.writeup import write_up
    from contlab.analyze.exports.documents import render

    budget = None if options.budget is None else Budget.read(str(options.budget))
    given = options.model_dump(include={"runtime", "goal", "yes", "api_key_env", "restart"})
    terms = driving.Terms(options.experiment, budget, **given)
    run = driving.research(store, terms, approver or _by_decide_idea)
    text = render(write_up(store, run), "md")
    store.artifact(run.run_id, WRITE_UP).write_text(text, encoding="utf-8")
    return research_view(store, run)


def _by_decide_idea(_: Idea) -> None:
    """The server's job waits. Python returns, so that its caller can decide and call again."""
    if not workspace.is_remote.get():
        raise EOFError


def to_resume(store: Store, ref: str) -> ResearchOptions | None:
    """The options that go on with a research run. None if `resume` means another kind of run."""
    run = store.find(ref, (*evaluations.KINDS, "evolve", KIND))
    if run.kind != KIND:
        return None
    night = lines.unfinished(store, run.run_id)
    experiment = lines.experiment_of(store, run.parent_id or "")
    return ResearchOptions(experiment=experiment, yes=night.state.yes)


def waiting_ideas(store: Store, _: BaseOptions) -> list[Waiting]:
    """List the changes that wait for approval, each with its diff."""
    return all_waiting(store)


class DecideOptions(BaseOptions):
    run: str | None = Field(None, kw_only=False)
    """A research run. [default: the newest that is waiting]"""
    number: int | None = None
    """The change's number, so that no other is decided in its place."""
    approve: bool = True
    """Whether to try it, or else reject it."""
    note: str = Field("", max_length=2000)
    """Why it is rejected. The agent is told."""


def decide_idea(store: Store, options: DecideOptions) -> Idea:
    """Approve or reject the change that a research run is waiting to try."""
    ref = options.run or next((each.run_id for each in all_waiting(store)), None)
    if ref is None:
        raise NotFoundError("No change is waiting for approval.")
    night = Night(store, store.find(ref, [KIND]))
    return night.decide(options.number, approve=options.approve, note=options.note)
