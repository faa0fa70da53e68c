"""The write-up of one training run."""

from collections.abc import Iterator

from contlab.agent.review.subjects import TrainingSubject
from contlab.agent.review.writeup import sections
from contlab.analyze.exports.document import Block, Chart, Code, Document, Paragraph, Section
from contlab.analyze.tables import Table
from contlab.knowledge.findings import figure, said_once
from contlab.training.report import TrainingReport, report
from contlab.training.stored import was_pruned

_MOST_SERIES = 25
_OUTPUT_LINES = 12


def of_run(subject: TrainingSubject) -> Document:
    shown = report(subject.store, subject.run)
    return Document(
        title=subject.run.name or "Training run",
        about=sections.about(subject.run, f"Training run, {_state(subject)}"),
        summary=" ".join(_summary(subject)),
        sections=[
            Section("Curves", list(_charts(shown))),
            sections.findings(subject.assessment.findings),
            sections.advice(subject),
            Section("Metrics", list(_metrics(shown))),
            Section("What was run", list(_setup(subject))),
            sections.sources(subject.corpus, sections.cited_by(subject)),
        ],
    )


def _state(subject: TrainingSubject) -> str:
    """An import is `done` however its job ended."""
    outcome = None if subject.training.launch else subject.training.reading.outcome
    return outcome.state if outcome else subject.run.status


def _summary(subject: TrainingSubject) -> Iterator[str]:
    run, primary = subject.run, subject.primary
    if was_pruned(run):
        yield "The run was stopped early for being behind the best run, so its values do not count."
    elif run.status != "done":
        yield f"The run is {run.status}, so its values do not count. {run.error or ''}".strip()
    elif (state := _state(subject)) in ("failed", "stopped"):
        yield f"The run {state}, so its values do not count."
    elif subject.seen.early:
        yield "The run has not finished."
    if primary is None or primary.best_value is None:
        yield "It logged no metric to judge it by."
    else:
        better = "lower" if primary.direction == "min" else "higher"
        last = "not a number" if primary.last_value is None else figure(primary.last_value)
        yield (
            f"Its best {primary.metric} was {figure(primary.best_value)}, at "
            f"{subject.training.reading.step_name} {figure(primary.best_step or 0)}, and its last "
            f"was {last} ({better} is better)."
        )
    found = said_once(subject.assessment.findings)
    if alarms := [each.code for each in found if each.severity == "alarm"]:
        yield f"Found: {', '.join(alarms)}."
    yield "This is one run, on one seed."


def _charts(shown: TrainingReport) -> Iterator[Block]:
    primary = shown.primary
    for line in (line for line in shown.plot.lines if line.logged > 1):
        best = None
        if primary and primary.metric == line.name and primary.best_value is not None:
            best = float(primary.best_step or 0), primary.best_value
        notes = ["The best value is ringed."] * bool(best)
        notes += ["A gap is a value that is not a number."] * (None in line.values)
        traces = [sections.trace(line.name, line, best)]
        yield Chart(line.name, shown.reading.step_name, traces, " ".join(notes))


def _metrics(shown: TrainingReport) -> Iterator[Block]:
    measures = [row for row in shown.series if row.direction and row.best_value is not None]
    rows = [
        [
            row.name,
            "lower" if row.direction == "min" else "higher",
            f"{row.points:,}",
            figure(row.best_value or 0),
            figure(row.best_step or 0),
            "NaN" if row.last_value is None else figure(row.last_value),
        ]
        for row in measures[:_MOST_SERIES]
    ]
    if rows:
        headers = ["series", "better", "points", "best", f"at {shown.reading.step_name}", "last"]
        yield Table.of(headers, rows, text=2, note=shown.picked)


def _setup(subject: TrainingSubject) -> Iterator[Block]:
    yield from sections.origin(subject.training)
    if subject.params:
        yield Paragraph(f"Parameters: {sections.settings_text(subject.params)}")
    yield from (Paragraph(note, quiet=True) for note in subject.notes)
    if subject.run.status == "failed" and (tail := subject.training.output_tail(_OUTPUT_LINES)):
        yield Code(tail, title="The end of its output")
