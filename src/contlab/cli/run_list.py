"""Runs as `runs` prints them."""

from rich.text import Text

from contlab.cli.output import print_next
from contlab.registry.records import ListedRun
from contlab.terminal import out, plain, table

_STYLES = {"running": "cyan", "failed": "red", "interrupted": "yellow", "cancelled": "yellow"}


def render(found: list[ListedRun], most: int | None, filtered: bool) -> None:
    if not found:
        out.print("No run matches." if filtered else "There are no runs yet.")
        print_next(*(("List them all", "runs") if filtered else ("Make some, with no key", "demo")))
        return
    rows = table("run", "kind", "status", "name", "result")
    rows.collapse_padding = True
    for column in rows.columns[:3]:
        column.no_wrap = True
    for run in found[:most]:
        name = Text.assemble(plain(run.name, 40), *((f" #{plain(t)}", "dim") for t in run.tags))
        status = Text(run.status, _STYLES.get(run.status, ""))
        rows.add_row(run.run_id, run.kind, status, name, plain(run.headline, 60))
    out.print(rows)
    out.print()
    if most and len(found) > most:
        out.print(f"The newest {most}; --limit shows more.", style="dim")
    print_next("Open one", "show", found[0].run_id)
