from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_next
from contlab.cli.report_parts import print_legend, print_warnings
from contlab.generate.studies import running as studies
from contlab.generate.studies.running import ListedStudy, StudyView
from contlab.lab import workflows
from contlab.terminal import columns, out, print_prose, print_table


@flattened()
def study(
    options: workflows.StudyOptions,
    *,
    publish: bool = False,
    artifact: Path | None = None,
    list_: Annotated[bool, Parameter(name="--list")] = False,
    json: Json = False,
) -> int:
    """Ask models the same generated problems in several languages, and compare the results.

    Args:
        publish: Exit 3 if the results are not sound enough to publish. study.json is still written.
        artifact: Run nothing, and check whether this study.json can be published.
        list_: List the studies that we ship, and those in studies/.
    """
    if list_:
        emit(studies.listing(), json, _render_listing)
        return 0
    if artifact:
        view, publish = studies.gate_file(artifact), True
    else:
        with open_lab() as store:
            view = workflows.study(store, options)
    emit(view, json, render)
    if publish and not view.publishable:
        return 3
    return 0 if view.complete else 4


def render(view: StudyView) -> None:
    print_prose(f"Study {view.provenance.config.id}  {view.run_id or ''}", "bold")
    short = print_legend(view.provenance.config.models)
    for title, named in view.tables.items():
        out.print(f"\n{title}", style="bold")
        labels = {"model": list(map(short, named["model"]))} if "model" in named else {}
        out.print(columns(named | labels, text=2))
    print_warnings(view.caveats)
    out.print()
    if view.publishable:
        print_prose("The publication gate accepts this study.", "bold green")
    for refusal in view.refusals:
        print_prose(f"Not publishable: {refusal.message}", "bold")
    print_prose(f"Artifact: {view.artifact}", "dim")
    if view.compare_run_id:
        print_next("See why a locale fails", "failures", view.compare_run_id)
    else:
        print_next("List the studies", "study", "--list")


def _render_listing(listed: list[ListedStudy]) -> None:
    named = {"study": [s.id for s in listed], "what it asks": [s.description for s in listed]}
    print_table(named, text=2)
    print_next("Try one, with no spend", "study", "mock")
