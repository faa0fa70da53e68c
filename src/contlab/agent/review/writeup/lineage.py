"""The write-up of a training run and its follow-ups."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal

from contlab.agent.review import stored
from contlab.agent.review.effects import Effect
from contlab.agent.review.records import SEED_CHECK, Action
from contlab.agent.review.subjects import TrainingSubject
from contlab.agent.review.writeup import sections
from contlab.analyze.exports.document import (
    Block,
    Chart,
    Code,
    Document,
    Item,
    Items,
    Paragraph,
    Section,
    Trace,
)
from contlab.analyze.tables import Table
from contlab.analyze.wording import count
from contlab.knowledge.findings import figure
from contlab.registry import Run
from contlab.training.sources import code_changes
from contlab.training.sweeps.results import MEANINGS, Result, results

_MOST_RUNS = 100
_MOST_FILES = 5
_VERDICTS: dict[bool | None, tuple[str, Literal["plain", "good", "bad"]]] = {
    True: ("helped", "good"),
    False: ("did not help", "bad"),
    None: ("did better, unconfirmed", "plain"),
}


def of_lineage(named: TrainingSubject, family: Sequence[Run]) -> Document:
    made = _Lineage(named, family)
    start, best = made.start, made.best
    judged = [start, *[best] * (best is not start)]
    cited = [id for each in judged for id in sections.cited_by(each)]
    cited += [id for action in made.actions.values() for id in action.sources]
    return Document(
        title=start.run.name or "Training runs",
        about=sections.about(start.run, f"Lineage of {count(len(family), 'training run')}"),
        summary=made.summary(),
        sections=[
            Section("What was tried", list(made.tried())),
            Section("Curves", list(made.charts())),
            Section("What helped, and how surely", list(made.helped())),
            sections.findings(start.assessment.findings, "Findings of the start"),
            *(
                sections.findings(s.assessment.findings, "Findings of the best run")
                for s in judged[1:]
            ),
            sections.advice(
                best, {a.intervention for a in made.actions.values() if a.run_id == best.run_id}
            ),
            Section("The best run", list(made.setup())),
            sections.sources(start.corpus, [*cited, "tuning-playbook-variance"]),
        ],
    )


class _Lineage:
    def __init__(self, named: TrainingSubject, family: Sequence[Run]) -> None:
        store, corpus = named.store, named.corpus
        self.results = results(store, corpus, family)
        first, *later = self.results.rows
        self.rows = [first, *(row for row in later if SEED_CHECK not in row.tags)]
        self.names = {row.run_id: f"#{at}" if at else "start" for at, row in enumerate(self.rows)}
        self.subjects = {row.run_id: named.like(store.get(row.run_id)) for row in self.rows}
        self.actions: dict[str | None, Action] = {
            entry.child_id: entry.action
            for entry in stored.recall(store, *(run.run_id for run in family))
            if entry.action and entry.child_id in self.names
        }
        ended = [self.subjects[row.run_id] for row in self.rows if row.state == "finished"]
        self.start = self.subjects[self.rows[0].run_id]
        self.best = TrainingSubject.best(ended) if ended else self.start
        self.measure = f"{self.results.keep} {self.results.metric or 'value'}"

    def summary(self) -> str:
        start, best = self.start, self.best
        follow_ups = count(len(self.rows) - 1, "follow-up")
        was = "no value" if start.value is None else figure(start.value)
        if best is start or best.value is None:
            return f"After {follow_ups}, the start is still the best. Its {self.measure}: {was}."
        return (
            f"Of {follow_ups}, {self.names[best.run_id]} did best, with "
            f"{self._changes(start, best) or 'the same parameters'}: {self.measure} went from "
            f"{was} to {figure(best.value)}. {self._on_fresh_seeds()}"
        )

    def tried(self) -> Iterator[Block]:
        headers = ["run", "from", "change", "for", "state", "best", "last"]
        better = "lower" if self.results.direction == "min" else "higher"
        rest = f" And {len(self.rows) - _MOST_RUNS:,} more." * (len(self.rows) > _MOST_RUNS)
        note = f"Runs are judged by their {self.measure} ({better} is better).{rest}"
        yield Table.of(headers, [self._cells(row) for row in self.rows[:_MOST_RUNS]], 5, note)

    def _cells(self, row: Result) -> list[str]:
        parent, action = self.subjects.get(row.parent_id or ""), self.actions.get(row.run_id)
        return [
            self.names[row.run_id] + " ★" * (row.run_id == self.best.run_id),
            self.names.get(row.parent_id or "", ""),
            self._changes(parent, self.subjects[row.run_id]) if parent else "",
            (action.finding or "exploration") if action else "",
            MEANINGS[row.state],
            *("" if value is None else figure(value) for value in (row.best_value, row.last_value)),
        ]

    def charts(self) -> Iterator[Block]:
        sign = self.results.sign
        finished = [row for row in self.rows if row.value is not None]
        ranked = [row.run_id for row in sorted(finished, key=lambda row: -sign * (row.value or 0))]
        shown = dict.fromkeys(
            [self.best.run_id, self.start.run_id, *ranked][: sections.MOST_CURVES]
        )
        labelled = {self._label(id): self.results.trainings[id] for id in shown}
        yield from sections.curves(labelled, self.results.metric).blocks
        if len(finished) > 3:
            places = [at for at, row in enumerate(self.rows) if row.value is not None]
            values = [row.value or 0 for row in finished]
            so_far = list(accumulate(values, max if sign > 0 else min))
            traces = [
                Trace("best so far", places, so_far, "steps"),
                Trace("run", places, values, "points"),
            ]
            yield Chart(f"{self.measure}, run by run", "follow-up", traces)

    def _label(self, run_id: str) -> str:
        changes = self._changes(self.start, self.subjects[run_id], 3)
        return f"{self.names[run_id]}: {changes}" if changes else self.names[run_id]

    def helped(self) -> Iterator[Block]:
        if self.best is not self.start:
            yield Paragraph(self._on_fresh_seeds())
        items, others = [], 0
        for row in self.rows[1:_MOST_RUNS]:
            parent, child = self.subjects.get(row.parent_id or ""), self.subjects[row.run_id]
            if parent and row.state in ("finished", "diverged"):
                effect = parent.effect(child)
                if effect.helped is None and not self._is_gain(effect):
                    others += 1
                else:
                    items.append(self._item(parent, child, effect))
        yield from [Items(items)] * bool(items)
        if others:
            said = f"{count(others, 'other follow-up')} did no better than the run before"
            yield Paragraph(f"{said}, by amounts that may be seed noise.", quiet=True)

    def _is_gain(self, effect: Effect) -> bool:
        before, after = effect.before, effect.after
        return before is not None and after is not None and self.results.sign * (after - before) > 0

    def _item(self, parent: TrainingSubject, child: TrainingSubject, effect: Effect) -> Item:
        before, after = ("no value" if each is None else figure(each) for each in effect[:2])
        why = f"{', '.join(effect.edited)} changed too" if effect.edited else effect.why
        verdict, tone = _VERDICTS[effect.helped]
        action = self.actions.get(child.run_id)
        return Item(
            f"With {self._changes(parent, child) or 'the same parameters'}, {self.measure} went "
            f"from {before} to {after}; {why}.",
            label=f"{self.names[child.run_id]} {verdict}.",
            detail=f"Why it was tried: {action.rationale}" if action else "",
            tone=tone,
        )

    def _on_fresh_seeds(self) -> str:
        """Picking the best run biases its value, so only runs made afterwards count."""
        if found := stored.seed_verdict(self.best.store, self.best.run_id):
            against = self.names.get(found.start_id, found.start_id)
            lead = "The gain" if against == "start" else f"The gain over {against}"
            return f"{lead} is {'confirmed' if found.confirmed else 'unconfirmed'}. {found.verdict}"
        return (
            "The gain is unconfirmed: no check on fresh seeds is on record, and the best of "
            "several runs may be luck."
        )

    def setup(self) -> Iterator[Block]:
        best = self.best.training
        yield from sections.origin(best)
        yield Paragraph(f"Run {best.run.run_id}: {sections.settings_text(best.params)}")
        for file in code_changes(self.start.training, best)[:_MOST_FILES]:
            title = f"{file.path} was {file.change} since the start"
            yield Code(file.diff, "diff", title) if file.diff else Paragraph(f"{title}.")

    @staticmethod
    def _changes(before: TrainingSubject, after: TrainingSubject, limit: int = 8) -> str:
        changed = {k: value for k, value in after.params.items() if before.params.get(k) != value}
        return sections.settings_text(changed, limit)
