from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from contlab.cli.flags import flattened
from contlab.cli.output import Json, open_lab, print_json, print_next
from contlab.cli.values import as_shown
from contlab.lab import show as showing
from contlab.lab.show import RunView
from contlab.terminal import labelled, out, plain, print_title

_RENDERERS = {
    "compare": "contlab.cli.report:render",
    "rescore": "contlab.cli.report:render",
    "training": "contlab.cli.training:show_training",
    "sweep": "contlab.cli.table:show_sweep",
    "line": "contlab.cli.referee:show_line",
    "research": "contlab.cli.research:render",
    "vote": "contlab.cli.vote:render",
    "evolve": "contlab.cli.evolve:render",
    "deploy": "contlab.cli.deploy:render",
    "study": "contlab.cli.study:render",
}
"""For a kind with a view of its own in `lab.show`, the function that prints that view."""

_LONGEST_VALUE = 200


@flattened()
def show(options: showing.ShowOptions, *, json: Json = False) -> None:
    """Show the report of any kind of run. It calls no model and trains nothing."""
    with open_lab() as store:
        view = showing.show(store, options)
        found = store.get(dict(view).get("run_id") or store.find(options.run).run_id)
    if json:
        print_json(view)
    elif isinstance(view, RunView):
        _render_any(view)
    else:
        resolve_name(_RENDERERS[found.kind])(view)


def _render_any(run: RunView) -> None:
    print_title(run.name or run.kind, f"{run.kind}, {run.status}", run.run_id)
    facts = {
        "created": f"{run.created.astimezone():%Y-%m-%d %H:%M}",
        "made from": run.parent_id,
        "led to": ", ".join(f"{child.run_id} ({child.kind})" for child in run.children),
        "models": ", ".join(run.models),
        "tags": ", ".join(run.tags),
        "artifacts": ", ".join(run.artifacts),
        "error": run.error,
    }
    _print_fields("", {name: value for name, value in facts.items() if value})
    _print_fields("Parameters", run.params)
    _print_fields("Summary", run.summary)
    out.print()
    print_next("All of it", "show", run.run_id, "--json")


def _print_fields(title: str, fields: Mapping[str, Any]) -> None:
    if fields:
        out.print(f"\n{title}" if title else "", style="bold")
        out.print(labelled((plain(k), as_shown(v, _LONGEST_VALUE)) for k, v in fields.items()))
