"""A night as every surface shows it."""

from pathlib import Path

from contlab.agent.referee.ledger import line_view
from contlab.agent.referee.records import Confirmation
from contlab.agent.research.records import INTERRUPTED, Phase, Point, Research
from contlab.agent.research.stored import Night
from contlab.registry import Run, Store

WRITE_UP = "write-up.md"


def research_view(store: Store, run: Run) -> Research:
    night = Night(store, run)
    state, ideas, waiting = night.state, night.ideas(), night.waiting()
    book = line_view(store, store.get(run.parent_id or ""))
    ruled = [(idea.entry, idea.spent) for idea in ideas if idea.entry and idea.spent]
    found = state.confirmation or Confirmation(
        line_id=book.run_id, metric=book.metric, direction=book.direction
    )
    stopped, reason = state.stopped, state.reason
    if state.error not in (None, INTERRUPTED):
        stopped, reason = "error", state.error or ""
    elif run.status == "interrupted" and (state.error or stopped != "waiting"):
        stopped, reason = "interrupted", "It was stopped. Nothing that it did is lost."
    return Research(
        **dict(found),
        **state.model_dump(
            include={"experiment", "runtime", "goal", "budget", "first", "start_run_id"}
        ),
        tried=[entry for entry, _ in ruled],
        run_id=run.run_id,
        name=run.name,
        status=run.status,
        state=_phase(night),
        stopped=stopped,
        reason=reason,
        spent=night.spent(),
        best=ruled[-1][0].best if ruled else state.first,
        noise=next((entry.noise for entry, _ in reversed(ruled) if entry.noise), book.noise),
        progress=[Point(**dict(entry) | dict(spent)) for entry, spent in ruled],
        waiting=waiting and waiting.shown(),
        ideas=[idea.shown() for idea in ideas],
        write_up=_write_up_file(store, run),
    )


def _phase(night: Night) -> Phase:
    if night.run.status == "done":
        return "done"
    if night.state.confirm_runs is not None:
        return "confirming"
    return "waiting" if night.waiting() else "trying"


def _write_up_file(store: Store, run: Run) -> Path | None:
    return store.artifact(run.run_id, WRITE_UP) if WRITE_UP in store.artifacts(run.run_id) else None
