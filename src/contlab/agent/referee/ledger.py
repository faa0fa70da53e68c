"""A line as a notebook: every idea, with its diff and its verdict."""

from contlab.agent.referee import cautions, ruling
from contlab.agent.referee.lines import Line
from contlab.agent.referee.records import Notebook
from contlab.registry import Run, Store


def notebook(line: Line) -> Notebook:
    if line.store.accepts_writes():
        ruling.catch_up(line, wait=False)
    ideas, ended = list(line.ideas), [each for each in line.confirms if each.found]
    newest = line.standing_confirm or (ended[-1] if ended else None)
    start, head = ruling.head_trial(line, line.start.tree), ruling.head_trial(line)
    return Notebook(
        run_id=line.run_id,
        name=line.run.name,
        experiment=line.run.params["experiment"],
        metric=head and head.metric,
        direction=head and head.direction,
        start=start and start.value,
        start_run_id=start and start.run_id,
        best=head and head.value,
        head_run_id=head and head.run_id,
        noise=line.noise().sd,
        runs=line.runs_spent,
        entries=[idea.entry for idea in ideas if idea.entry],
        pending=[idea.message for idea in ideas if not idea.entry],
        confirmation=newest and newest.found,
        warnings=list(cautions.of_line(line)),
    )


def line_view(store: Store, run: Run) -> Notebook:
    return notebook(Line(store, run))
