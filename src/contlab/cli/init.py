"""`init`."""

from contlab.cli.output import Json, emit, print_next, print_warning
from contlab.lab import init as starting
from contlab.progress_display import showing_progress
from contlab.terminal import labelled, out, plain, print_line

_PROBLEMS_SHOWN = 5


def init(dataset: str | None = None, /, *, schema: bool = False, json: Json = False) -> None:
    """Write a starter eval.yaml for a dataset and the app.py beside it. No file is overwritten.

    Args:
        dataset: By default, the one in this folder.
        schema: Only print the JSON Schema of eval.yaml.
    """
    if schema:
        print(starting.schema(), end="")
        return
    with showing_progress():
        started = starting.init(dataset)
    for problem in started.problems[:_PROBLEMS_SHOWN]:
        print_warning(problem)
    emit(started, json, _render)


def _render(started: starting.Started) -> None:
    print_line(f"Wrote {started.file}. Check what it chose:", "bold")
    others = ", ".join(started.other_datasets[:4])
    rows = {
        "dataset": started.dataset + (f" (also here: {others})" if others else ""),
        "input": started.input,
        "target": started.target or (None if started.is_scored else "none, so nothing is scored"),
        "models": ", ".join(started.models),
        "verifier": started.verifier,
        "metrics": ", ".join(started.metrics),
    }
    out.print(labelled((name, plain(text)) for name, text in rows.items() if text), "")
    if started.problems:
        print_next("Fix the dataset, until this finds no problem", "check", started.file)
    print_next("Run it", "compare", started.file)
    if started.is_scored and not started.problems:
        print_next("After a change, run it again and", "gate", "latest", "--baseline", "previous")
