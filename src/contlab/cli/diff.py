"""`diff` and `gate`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from cyclopts import Parameter

from contlab.analyze import change_tables
from contlab.analyze.changes import NOT_COMPARABLE, Changes, ModelChanges
from contlab.analyze.exports import markdown
from contlab.analyze.gate import GateResult
from contlab.analyze.names import ShortNames
from contlab.analyze.wording import some
from contlab.cli.compare import lab_with_stdout_kept
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_bytes, print_next
from contlab.cli.report_parts import print_legend, print_tables, print_warnings
from contlab.errors import InputError
from contlab.lab import analysis
from contlab.terminal import out, plain, print_prose

C = TypeVar("C", bound=Changes)
Format = Annotated[Literal["text", "md"], Parameter(help="md is a comment for a pull request.")]

_ITEMS_SHOWN = 5


@flattened()
def diff(options: analysis.DiffOptions, *, format: Format = "text", json: Json = False) -> None:
    """Show what changed between two runs.

    Comparisons are matched item by item. Training runs show their settings, metrics and code.
    """
    with open_lab() as store:
        found = analysis.diff(store, options)
    if isinstance(found, Changes):
        return _emit(found, format, json, _render)
    if format == "md":
        raise InputError("--format md is for comparisons, not training runs.")
    from contlab.cli.training import render_diff

    return emit(found, json, render_diff)


@flattened()
def gate(options: analysis.GateOptions, *, format: Format = "text", json: Json = False) -> int:
    """Exit 1 when a run is worse than its baseline, and 0 when the difference may be noise."""
    with lab_with_stdout_kept() as store:
        found = analysis.gate(store, options)
    _emit(found, format, json, _render_gate)
    return 0 if found.passed else 1


def _emit(found: C, format: str, json: bool, render: Callable[[C], None]) -> None:
    if format != "md":
        emit(found, json, render)
    elif json:
        raise InputError("md is not JSON. Leave out --json or --format.")
    else:
        print_bytes([markdown.comment(found).encode()])


def _print_changes(found: Changes) -> ShortNames:
    """Prints first why the runs cannot be compared, and takes that out of `found.warnings`."""
    for warning in (each for each in found.warnings if each.code in NOT_COMPARABLE):
        print_prose(f"{warning.message}\n", "bold yellow")
    found.warnings = [each for each in found.warnings if each.code not in NOT_COMPARABLE]
    start = f"From {found.baseline_id} to" if found.baseline_id else "Run"
    out.print(plain(f"{start} {found.run_id}"), style="bold")
    if found.changed_files:
        print_prose(f"Changed code: {some(found.changed_files, 10)}", "dim")
    names = [name for row in found.models for name in (row.baseline_model, row.model)]
    names += [limit.model for limit in found.limits] if isinstance(found, GateResult) else []
    short = print_legend(names)
    print_tables(change_tables.change_tables(found, short))
    return short


def _render(found: Changes) -> None:
    short = _print_changes(found)
    for row in found.models:
        _print_items(row, short)
    print_warnings(found.warnings, short)
    out.print()
    for row in found.models:
        print_prose(short.within(row.verdict), "bold")
    if not Path(found.run_id).is_file():
        print_next("See every failure", "failures", found.run_id)
    else:
        print_next("List the runs to compare it with", "runs", "--kind", "compare")


def _print_items(row: ModelChanges, short: ShortNames) -> None:
    for verb, items in (("broke", row.broken_items), ("fixed", row.fixed_items)):
        heading = change_tables.item_heading(verb, row, short)
        table = change_tables.item_table(row, heading, items[:_ITEMS_SHOWN], 40)
        columns = {name: cells for name, cells in table.columns.items() if name != "asked"}
        print_tables([replace(table, columns=columns, text=table.text - 1)])


def _render_gate(found: GateResult) -> None:
    short = _print_changes(found)
    print_warnings(found.warnings, short)
    out.print()
    if found.passed:
        print_prose(f"Passed: {change_tables.passing(found)}", "bold green")
    for reason in found.reasons:
        print_prose(f"Failed: {short.within(reason.message)}", "bold red")
    if found.models and found.baseline_id and not found.stopping:
        worst = next((row for row in found.models if row.change == "worse"), found.models[0])
        metric = ["--metric", worst.metric] * (worst.metric not in ("accuracy", "mean_score"))
        print_next("See what changed", "diff", found.baseline_id, found.run_id, *metric)
    else:
        print_next("See what failed", "failures", found.run_id)
