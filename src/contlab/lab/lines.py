"""From the id of a line of changes, or of a research run, to the experiment that it is on."""

from pathlib import Path

from contlab.agent.referee.lines import Line
from contlab.agent.referee.records import KIND as LINE
from contlab.agent.research.records import KIND as NIGHT
from contlab.agent.research.stored import Night
from contlab.errors import ConflictError
from contlab.registry import Run, RunFilter, Store


def experiment_of(store: Store, line_id: str) -> Path:
    """Refuses a line that a restart has replaced, since the work would go to the new one."""
    line = store.find(line_id, [LINE])
    if not is_current(store, line):
        raise ConflictError(f"The experiment was restarted, so {line.run_id} can only be read.")
    return _file(store, line)


def is_current(store: Store, line: Run) -> bool:
    found = Line.find(store, _file(store, line))
    return found is not None and found.run_id == line.run_id


def _file(store: Store, line: Run) -> Path:
    return store.home.resolve().parent / str(line.params["experiment"])


def unfinished(store: Store, night_id: str) -> Night:
    """Refuses any other research run, since the same request would begin a new one."""
    run = store.find(night_id, [NIGHT])
    if run.status == "done":
        raise ConflictError(f"Research {run.run_id} has finished. `contlab research` starts anew.")
    (newest,) = store.runs(RunFilter(kinds=[NIGHT], parent_id=run.parent_id), limit=1)
    if newest.run_id != run.run_id:
        raise ConflictError(f"Research {newest.run_id} came after {run.run_id}, and replaces it.")
    return Night(store, run)
