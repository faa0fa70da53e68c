from collections.abc import Sequence

import yaml
from cyclopts import App

from contlab.agent.review.graph import Edge
from contlab.analyze.wording import one_line
from contlab.cli.output import Json, emit, open_lab, print_again, print_next
from contlab.knowledge.records import RecordKind, Stage
from contlab.knowledge.retrieval import Hit, Query
from contlab.lab import corpus
from contlab.options import validated
from contlab.terminal import columns, out, plain, print_prose, print_table

app = App(
    name="corpus",
    help="Search and check the corpus: the rules, advice and papers that reviews use.",
)


@app.command
def check(*, json: Json = False) -> int:
    """Find invalid records and references to missing ones, in your own too. Exits 1 on any."""
    found = corpus.check()
    emit(found, json, _render_check)
    return 0 if found.ok else 1


@app.command
def search(
    *text: str,
    domain: str | None = None,
    stage: Stage | None = None,
    kind: list[RecordKind] | None = None,
    run: str | None = None,
    limit: int | None = None,
    json: Json = False,
) -> None:
    """Search the rules, advice and papers, and say why each one matched.

    Args:
        text: Words to look for.
        domain: Only records that apply to this domain.
        stage: Only records that apply at this stage.
        kind: Only this kind of record.
        run: Also match what was measured in this run.
        limit: The most records to list. [default: 10]
    """
    given = {"domain": domain, "stage": stage, "kinds": kind, "limit": limit}
    query = validated(Query, given | {"text": " ".join(text)})
    with open_lab() as store:
        emit(corpus.search(store, query, run), json, _render_hits)


@app.command
def show(node: str, /, *, to: str | None = None, json: Json = False) -> None:
    """Show a record, a run or a finding, and what it is linked to.

    Args:
        node: A record's id, a run, or RUN/CODE for a finding.
        to: Also find the shortest chain of links to this one.
    """
    with open_lab() as store:
        emit(corpus.show(store, node, to), json, lambda shown: _render_shown(shown, to))


def _render_check(found: corpus.CorpusCheck) -> None:
    for problem in found.problems:
        print_prose(problem, "red")
    if found.ok:
        counts = ", ".join(f"{number} {kind}" for kind, number in found.counts.items())
        print_prose(f"Corpus {found.version} is whole: {counts}.")
        print_next("Search it", "corpus", "search", "validation loss rises")
    else:
        print_again("After you fix them")


def _render_hits(hits: list[Hit]) -> None:
    if not hits:
        print_prose("No record matches.")
        print_next("Try fewer or commoner words", "corpus", "search", "learning rate")
        return
    named: dict[str, list[str]] = {
        "record": [hit.id for hit in hits],
        "kind": [hit.kind for hit in hits],
        "title": [hit.title for hit in hits],
        "why": ["; ".join(hit.why) for hit in hits],
    }
    out.print(columns(named, text=4))
    print_next("Read one", "corpus", "show", hits[0].id)


def _render_shown(shown: corpus.Shown, to: str | None) -> None:
    print_prose(f"{shown.node.id} ({shown.node.kind}): {shown.node.title}", "bold")
    if shown.record and shown.provenance:
        print_prose(f"From {shown.provenance.file}. {shown.provenance.credit}\n", "dim")
        fields = shown.record.model_dump(mode="json", exclude_defaults=True, exclude={"id"})
        out.print(plain(yaml.safe_dump(fields, allow_unicode=True, sort_keys=False).rstrip()))
    if to and shown.path is None:
        print_prose(f"\nNothing leads from here to {to}.")
    _print_edges(edges := shown.path or [] if to else shown.neighbours)
    linked = [node.id for edge in edges for node in (edge.end, edge.start) if node != shown.node]
    out.print()
    if linked:
        print_next("Follow a link", "corpus", "show", linked[0])
    else:
        print_next("Find related records", "corpus", "search", "--", shown.node.title)


def _print_edges(edges: Sequence[Edge]) -> None:
    named = {
        "this": [edge.start.id for edge in edges],
        "link": [edge.relation for edge in edges],
        "that": [edge.end.id for edge in edges],
        "which is": [one_line(edge.end.title, 60) for edge in edges],
    }
    print_table(named, text=4)
