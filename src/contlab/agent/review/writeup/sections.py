"""The parts that write-ups share."""

import shlex
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from contlab.agent.review.policy import AvailableActions
from contlab.agent.review.subjects import Subject
from contlab.analyze.exports.document import (
    Block,
    Chart,
    Code,
    Item,
    Items,
    Paragraph,
    Section,
    Trace,
)
from contlab.analyze.exports.run_tables import value_text
from contlab.analyze.wording import some
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Evidence, Finding, figure, said_once
from contlab.knowledge.records import Source
from contlab.registry import Run
from contlab.training.report import Line, line
from contlab.training.stored import Training

MOST_CURVES = 6
_POINTS = 400  # of a curve; more only makes the file larger
_MOST_PARAMS = 150


def about(run: Run, what: str) -> str:
    return f"{what} · {run.created:%Y-%m-%d %H:%M UTC} · {run.run_id}"


def trace(name: str, drawn: Line, mark: tuple[float, float] | None = None) -> Trace:
    return Trace(name, drawn.steps, drawn.values, mark=mark)


def curves(runs: Mapping[str, Training], metric: str | None) -> Section:
    """One metric of the first few runs, by their labels, over one another."""
    logged = {label: run for label, run in runs.items() if metric in run.series}
    shown = dict(list(logged.items())[:MOST_CURVES])
    lines = {label: line(label, run.series[metric or ""], _POINTS) for label, run in shown.items()}
    if not any(each.logged > 1 for each in lines.values()):
        return Section("Curves", [])
    units = " or ".join(dict.fromkeys(run.reading.step_name for run in shown.values()))
    traces = [trace(label, each) for label, each in lines.items()]
    return Section("Curves", [Chart(metric or "", units, traces, zoom=len(traces) > 1)])


def findings(found: Sequence[Finding], title: str = "Findings") -> Section:
    items = [
        Item(
            each.summary,
            label=each.code + " (a hypothesis)" * (each.basis == "hypothesis") + ":",
            detail=_evidence(each.evidence),
            tone="bad" if each.severity == "alarm" else "plain",
        )
        for each in said_once(found)
    ]
    return Section(title, [Items(items)] if items else [])


def _evidence(points: Sequence[Evidence]) -> str:
    """Only points of a curve. The summary has given the other figures."""
    said = [
        f"{each.series} {'not finite' if each.value is None else figure(each.value)} "
        f"at {figure(each.step)}"
        for each in points
        if each.step is not None
    ]
    return f"Evidence: {'; '.join(said)}." if said else ""


def advice(subject: Subject, tried: Container[str | None] = ()) -> Section:
    """Without the interventions in `tried`."""
    proposals = AvailableActions([], subject).suggestions({})
    items = [
        Item(each.rationale, label=f"For {each.finding}:")
        for each in proposals
        if each.intervention not in tried
    ]
    return Section("What to try next", [Items(items)] if items else [])


def sources(corpus: Corpus, ids: Iterable[str]) -> Section:
    records = (corpus.records.get(id) for id in dict.fromkeys(ids))
    cited = [each for each in records if isinstance(each, Source)]
    items = [Item(each.title, detail=each.claim, url=each.url) for each in cited]
    return Section("Sources", [Items(items)] if items else [])


def cited_by(subject: Subject) -> Iterator[str]:
    for finding in subject.assessment.findings:
        yield from finding.sources
    for proposal in AvailableActions([], subject).suggestions({}):
        yield from subject.corpus[proposal.intervention or ""].sources


def settings_text(params: Mapping[str, Any], limit: int = _MOST_PARAMS) -> str:
    return some([f"{name}={value_text(value, 80)}" for name, value in params.items()], limit)


def origin(training: Training) -> Iterator[Block]:
    """Enough to find the run again, or to repeat it."""
    launch, provenance = training.launch, training.run.provenance
    if launch:
        yield Code(shlex.join(launch.command).replace(launch.run_dir, "{run_dir}"), "sh")
        said = [f"It ran for {launch.seconds:,.1f} s."] if launch.seconds else []
        if "code_hash" in provenance and (commit := provenance.get("commit")):
            edits = ", with uncommitted edits" * bool(provenance.get("dirty"))
            said.append(f"The code was that of commit {commit[:12]}{edits}.")
        yield from [Paragraph(" ".join(said), quiet=True)] * bool(said)
    elif files := training.reading.files:
        names = [file.replace("\\", "/").rpartition("/")[2] for file in files]
        yield Paragraph(f"Read from {some(names, 4)} ({training.reading.format}).")
