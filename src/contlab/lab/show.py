"""What there is to show of a run, by its kind."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel

from contlab.evaluation.kinds import KINDS
from contlab.lab.runs import find_whole
from contlab.options import RunOptions
from contlab.registry import Run, RunFilter, Store
from contlab.registry.records import ListedRun, listed

_VIEWS = {
    "training": "contlab.training.report:report",
    "sweep": "contlab.training.sweeps.report:report",
    "line": "contlab.agent.referee.ledger:line_view",
    "research": "contlab.agent.research.report:research_view",
    "vote": "contlab.preference.voting:vote_view",
    "evolve": "contlab.evolve.evolving:evolution_view",
    "deploy": "contlab.deploy.deploying:step_view",
    "study": "contlab.generate.studies.running:study_view",
}
"""For a kind with a view of its own, a function from the store and the run. It loads on use."""


class RunView(ListedRun):
    """What every run has, whatever its kind."""

    params: dict[str, Any]
    summary: dict[str, Any]
    provenance: dict[str, Any]
    error: str | None
    artifacts: list[str]
    children: list[ListedRun]


class ShowOptions(RunOptions):
    by: str | None = None
    """Split a comparison's results by this column of its dataset."""


def show(store: Store, options: ShowOptions) -> BaseModel:
    """Show a run's report, computed from what is stored."""
    run = find_whole(store, options.run, None if options.by is None else KINDS)
    if run.kind in KINDS:
        from contlab.analyze.report import report
        from contlab.evaluation.stored import Evaluation

        return report(Evaluation(store, run), by=options.by)
    if run.kind in ("training", "sweep"):
        from contlab.training.sweeps.refreshing import refresh

        run = refresh(store, run)
    view: Callable[[Store, Run], BaseModel] = (
        resolve_name(_VIEWS[run.kind]) if run.kind in _VIEWS else run_view
    )
    return view(store, run)


def run_view(store: Store, run: Run) -> RunView:
    return RunView(
        **dict(run) | dict(listed(run)),
        artifacts=store.artifacts(run.run_id),
        children=[listed(child) for child in store.runs(RunFilter(parent_id=run.run_id))],
    )
