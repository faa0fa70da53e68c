import sys
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.text import Text

from contlab.analyze.wording import some
from contlab.cli.curves import number, print_curves
from contlab.cli.flags import flattened
from contlab.cli.output import Json, RunRef, open_lab, print_json, print_next
from contlab.cli.values import DIFF_STYLES, as_shown, near
from contlab.lab import training
from contlab.options import RunOptions
from contlab.registry import Store
from contlab.registry.records import ACTIVE
from contlab.system import shell
from contlab.terminal import out, plain, print_line, print_prose, print_title, table
from contlab.training.diff import TrainingDiff
from contlab.training.readers.printed.outcome import COLOUR
from contlab.training.report import SeriesSummary, TrainingReport, TrainingResult

if TYPE_CHECKING:
    from contlab.lab.imported import ImportedReport

_SERIES_SHOWN = 10
_PARAMS_SHOWN = 16
_OUTPUT_SHOWN = 8
_NAMES_SHOWN = 30
_DIFF_SHOWN = 60
_SIDES = {"train": "training", "val": "validation", "test": "test"}


@flattened()
def import_(options: training.ImportOptions, *, json: Json = False) -> None:
    """Read a training log, a folder of them, or results from Inspect, promptfoo or lm-eval.

    Importing a log again updates its run.
    """
    with open_lab() as store:
        result = training.import_log(store, options)
        if isinstance(result, training.ImportedSweep) and not json:
            _print_sweep(store, result)
            return
    if isinstance(result, TrainingReport):
        _print_result(result, json)
    elif json:
        print_json(result.model_dump(exclude=set() if result.runs[1:] else {"runs"}))
    else:
        _print_comparisons(result)


def _print_sweep(store: Store, newest: training.ImportedSweep) -> None:
    from contlab.cli.table import show_sweep
    from contlab.training.sweeps.report import report

    read = some([row.name for row in newest.series], _NAMES_SHOWN) or "none"
    print_prose(f"Read {len(newest.runs):,} runs. The series of the newest: {read}.", "dim")
    show_sweep(report(store, store.get(newest.sweep_id)))


def _print_comparisons(newest: "ImportedReport") -> None:
    from contlab.cli.report import render

    if others := newest.runs[1:]:
        rows = table("also imported", "name", "models", "passed")
        for each in others:
            cells = (each.name, ", ".join(each.models), each.headline)
            rows.add_row(each.run_id, *(plain(cell, 60) for cell in cells))
        out.print(rows, "")
    render(newest)


@flattened(params=Parameter(name="--set", consume_multiple=True))
def run(options: training.JobOptions, *experiment: str, json: Json = False) -> int:
    """Start an experiment.yaml, or the command after --, and follow its log or what it prints.

    Ctrl+C ends the job. Closing the terminal does not.

    Args:
        experiment: An experiment.yaml or its folder, or -- and then a command.
    """
    with open_lab() as store:
        result = training.run_words(store, options, experiment)
    _print_result(result, json)
    return 0 if options.detach else {"done": 0, "failed": 4}.get(result.status, 130)


@flattened()
def wait(options: RunOptions, *, json: Json = False) -> int:
    """Wait for a training job to end. Exits 1 unless it is done. Ctrl+C leaves it running."""
    with open_lab() as store:
        result = training.wait(store, options)
    _print_result(result, json)
    return 0 if result.status == "done" else 1


@flattened()
def stop(options: RunOptions, *, json: Json = False) -> None:
    """End a training job and all its processes. Its curve so far is kept."""
    with open_lab() as store:
        _print_result(training.stop(store, options), json)


def logs(
    run: RunRef, /, *, follow: Annotated[bool, Parameter(alias="-f")] = False, json: Json = False
) -> None:
    """Print what a training job's command has printed.

    Args:
        follow: Go on printing until the job ends. Ctrl+C leaves it running.
    """
    with open_lab() as store:
        run_id, pieces = training.output_of(store, run, follow=follow)
        if json:
            print_json({"run_id": run_id, "output": "".join(pieces)})
        for piece in pieces:
            print(plain(COLOUR.sub("", piece)), end="", flush=True)
    if sys.stdout.isatty() and not json:
        print_next("See its curves", "show", run_id, aside=True)


@flattened()
def watch(options: training.WatchOptions, *, json: Json = False) -> None:
    """Follow a training job, or a log that another job writes, and report trouble and its end."""
    with open_lab() as store:
        watched = training.watch(store, options)
    if json:
        print_json(watched.model_dump(include={*TrainingResult.model_fields, "findings", "ended"}))
    else:
        print_line(watched.ended, "bold")
        show_training(watched)


def show_training(run: TrainingReport) -> None:
    print_title(run.name or run.kind, f"{run.kind}, {run.status}", run.run_id)
    _print_origin(run)
    if run.error:
        print_line(run.error, "red")
    if run.series:
        print_line(run.picked)
    for note in run.reading.notes:
        print_line(note.message, "dim" if note.code == "series_read" else "yellow")
    if not run.launch and (outcome := run.reading.outcome) and outcome.state == "failed":
        print_line(f"Its job failed. {outcome.line}".strip(), "red")
    out.print()
    print_curves(run.plot)
    _print_series(run)
    if run.output and run.status != "done":
        print_line("The end of its output:", "bold")
        print_line("\n".join(run.output.splitlines()[-_OUTPUT_SHOWN:]) + "\n", "dim")
    if run.launch and run.status in ACTIVE:
        print_next("Read its output", "logs", run.run_id, "--follow")
        print_next("Wait for it", "wait", run.run_id)
    elif run.launch and run.status == "failed":
        print_next("Read all its output", "logs", run.run_id)
        print_next("Find the cause", "review", run.run_id)
    else:
        print_next("Review it", "review", run.run_id)


def _print_result(run: TrainingReport, json: bool) -> None:
    if json:
        print_json(run.model_dump(include={*TrainingResult.model_fields, "runs", "sweep_id"}))
    else:
        show_training(run)


def _print_origin(run: TrainingReport) -> None:
    if run.parent_id:
        print_line(f"Made from {run.parent_id}", "dim")
    if run.launch:
        command = shell.join(run.launch.command).replace(run.launch.run_dir, "{run_dir}")
        took = f" for {run.launch.seconds:.1f} s" if run.launch.seconds else ""
        print_line(f"{'Runs' if run.status in ACTIVE else 'Ran'} {command}{took}", "dim")
        if run.launch.snapshot:
            print_line(f"On a snapshot, in {near(run.launch.snapshot)}", "dim")
    if files := run.reading.files:
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        print_line(f"Read {near(files[0])}{more} ({run.reading.format})", "dim")
    if params := [f"{name}={as_shown(value)}" for name, value in run.params.items()]:
        more = f" and {len(params) - _PARAMS_SHOWN} more" if params[_PARAMS_SHOWN:] else ""
        out.print(plain(f"Parameters: {', '.join(params[:_PARAMS_SHOWN])}{more}"), style="dim")


def _print_series(run: TrainingReport) -> None:
    if not run.series:
        return
    at = f"at {plain(run.reading.step_name)}"
    numbers = ("points", "best", at, "last")
    rows = table("series", "side", *numbers, right=numbers)
    for row in run.series[:_SERIES_SHOWN]:
        side = _SIDES[row.side] if row.direction else ""
        best = ("", "") if row.best_step is None else (number(row.best_value), f"{row.best_step}")
        rows.add_row(plain(row.name, 60), side, f"{row.points:,}", *best, _last(row))
    out.print()
    out.print(rows)
    if others := [row.name for row in run.series[_SERIES_SHOWN:]]:
        print_prose(f"Also read: {some(others, _NAMES_SHOWN)}.", "dim")
    out.print()


def _last(row: SeriesSummary | None) -> str:
    if row is None or not row.points:
        return "none"
    return "broke" if row.last_value is None else number(row.last_value)


def _best(row: SeriesSummary | None) -> str:
    if row is None or row.best_step is None:
        return "none"
    return f"{number(row.best_value)} at {row.best_step}"


def render_diff(changed: TrainingDiff) -> None:
    for label, run in (("before", changed.before), ("after ", changed.after)):
        out.print(Text.assemble((f"{label}  ", "dim"), run.run_id, "  ", plain(run.name, 60)))
    params = table("parameter", "before", "after")
    for param in changed.params:
        params.add_row(plain(param.name), as_shown(param.before), as_shown(param.after))
    numbers = ("best before", "best after", "last before", "last after")
    metrics = table("metric", "better", *numbers, right=numbers)
    for row in changed.metrics[:_SERIES_SHOWN]:
        values = (_best(row.before), _best(row.after), _last(row.before), _last(row.after))
        metrics.add_row(plain(row.metric), "lower" if row.direction == "min" else "higher", *values)
    out.print()
    out.print(params if changed.params else "No recorded parameter differs.")
    out.print()
    out.print(metrics if changed.metrics else "Neither run logged a metric.")
    if hidden := len(changed.metrics[_SERIES_SHOWN:]):
        print_line(f"{hidden} more metrics are in --json.", "dim")
    out.print()
    for file in changed.code:
        lost = "" if file.diff else "; its text was not kept."
        print_line(f"{file.path} was {file.change}{lost}", "bold")
        for line in (file.diff or "").splitlines()[2:_DIFF_SHOWN]:
            print_line(line, DIFF_STYLES.get(line[:1], ""))
    for warning in changed.warnings:
        print_line(warning, "yellow")
    print_line("Each side is one run: a small difference may be seed noise.", "dim")
    print_next("Review the second", "review", changed.after.run_id)
