from typing import Annotated

from cyclopts import Parameter

from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_json
from contlab.errors import InputError
from contlab.lab import runs as keeping
from contlab.options import validated

_SHOWN = 30
_Trend = Annotated[
    list[str] | None,
    Parameter(
        help="Follow the metrics of an eval file across its runs. [default: the newest run's]",
        consume_multiple=True,
    ),
]


@flattened(model=Parameter(name="--model"))
def runs(options: keeping.RunsOptions, *, trend: _Trend = None, json: Json = False) -> None:
    """List runs, newest first."""
    if trend is not None:
        return _trend(options, trend, json)
    filtered = any((options.kind, options.status, options.tag, options.model))
    if shortened := options.limit is None and not json:
        options.limit = _SHOWN + 1
    with open_lab() as store:
        found = keeping.runs(store, options)
    if json:
        return print_json(found)
    from contlab.cli.run_list import render

    return render(found, _SHOWN if shortened else None, filtered)


def _trend(options: keeping.RunsOptions, files: list[str], json: bool) -> None:
    from contlab.cli.trend import render
    from contlab.lab import analysis

    if len(files) > 1 or options.kind or options.status or options.tag:
        raise InputError("--trend takes one eval file or dataset, and only --model and --limit.")
    given = {"file": next(iter(files), None), "model": options.model, "limit": options.limit}
    with open_lab() as store:
        found = analysis.trend(store, validated(analysis.TrendOptions, given))
    emit(found, json, render)
