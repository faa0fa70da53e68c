"""The write-up of a sweep."""

from collections.abc import Iterator

from contlab.agent.review.subjects.sweep import SweepSubject
from contlab.agent.review.writeup import sections
from contlab.analyze.exports import run_tables
from contlab.analyze.exports.document import (
    Block,
    Chart,
    Document,
    Paragraph,
    Section,
    Shares,
    Trace,
)
from contlab.analyze.tables import Table
from contlab.analyze.wording import count, some
from contlab.knowledge.findings import figure
from contlab.training.sweeps.parameters import setting
from contlab.training.sweeps.table import RunTable

_MOST_ROWS = 40
_MOST_PARAMS = 6  # columns that fit a page
_MOST_PLOTTED = 2
_LOG_SCALE_FROM = 10  # highest over lowest


def of_sweep(subject: SweepSubject) -> Document:
    table, trainings = subject.table, subject.results.trainings
    leaders = {
        f"{at}. {_label(table, at - 1)}": trainings[group.run_ids[0]]
        for at, group in enumerate(table.groups[: sections.MOST_CURVES], 1)
    }
    own = [each for each in subject.assessment.findings if each.code != "clear_leader"]
    curves = sections.curves(leaders, table.metric)
    groups = run_tables.groups(table, _MOST_ROWS, _MOST_PARAMS)
    runs = run_tables.runs(table, _MOST_ROWS, _MOST_PARAMS, ids=False)
    return Document(
        title=subject.run.name or "Sweep",
        about=sections.about(subject.run, f"Sweep of {count(len(table.rows), 'training run')}"),
        summary=_summary(table),
        sections=[
            Section("What was tried", list(_tried(table, groups or runs))),
            Section("Curves of the leading configurations", curves.blocks),
            Section("What mattered, and how surely", list(_mattered(table))),
            sections.findings(own),
            sections.advice(subject),
            Section("The runs", [runs] if groups else []),
            Section("What all runs shared", list(_shared(table))),
            sections.sources(subject.corpus, sections.cited_by(subject)),
        ],
    )


def _label(table: RunTable, place: int) -> str:
    group = table.groups[place]
    is_brief = 0 < len(group.params) <= _MOST_PARAMS // 2
    return sections.settings_text(group.params) if is_brief else group.name


def _summary(table: RunTable) -> str:
    if not table.groups:
        return f"{run_tables.heading(table)} None of them finished with a value."
    first = table.groups[0]
    over = f", as a mean of {first.n} seeds" * (first.n > 1)
    return (
        f"{_label(table, 0)} came first, with a {table.keep} {table.metric} of "
        f"{figure(first.mean)}{over}. {table.leader.summary if table.leader else ''}"
    ).strip()


def _tried(table: RunTable, overview: Table) -> Iterator[Block]:
    yield Paragraph(run_tables.heading(table))
    yield overview
    yield from (Paragraph(note, quiet=True) for note in table.notes)


def _mattered(table: RunTable) -> Iterator[Block]:
    if table.importance and table.explained is not None:
        yield Shares(dict(list(table.importance.items())[:_MOST_ROWS]))
    if table.importance_note:
        yield Paragraph(table.importance_note)
    for name in list(table.importance)[:_MOST_PLOTTED]:
        finished = (row for row in table.rows if row.state == "finished")
        pairs = ((setting(row.params.get(name)), row.value) for row in finished)
        points = [(x, y) for x, y in pairs if isinstance(x, int | float)]
        xs = [x for x, _ in points]
        if len(set(xs)) > 2:
            runs = Trace("runs", xs, [y for _, y in points], "points")
            title = f"{table.keep} {table.metric} by {name}"
            is_wide = 0 < min(xs) * _LOG_SCALE_FROM <= max(xs)
            yield Chart(title, name, [runs], "A point for each finished run.", log_x=is_wide)


def _shared(table: RunTable) -> Iterator[Block]:
    if shared := {name: v for name, v in table.constant.items() if setting(v) is not None}:
        yield Paragraph(sections.settings_text(shared), quiet=True)
    if table.ignored:
        yield Paragraph(f"These differ, but only name a run: {some(table.ignored, 8)}.", quiet=True)
