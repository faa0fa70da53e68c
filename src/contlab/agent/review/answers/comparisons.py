"""Answers about comparisons of models, from their reports."""

from collections.abc import Sequence

from contlab.agent.review.answers.mentions import Mentions
from contlab.agent.review.answers.trainings import label
from contlab.agent.review.subjects.evaluation import EvaluationSubject
from contlab.analyze.changes import changes
from contlab.analyze.figures import ModelReport, Pair
from contlab.knowledge.findings import figure
from contlab.registry import Run

_MOST_LISTED = 8


class ComparisonAnswers:
    def __init__(self, subject: EvaluationSubject, peers: Sequence[Run], named: Mentions) -> None:
        """`peers` are the comparisons on the same dataset, oldest first."""
        self.subject, self.peers, self.named = subject, peers, named

    def leader(self) -> Run | None:
        return next((run for run, _ in self._ranked(self.peers)), None)

    def stopped(self, runs: Sequence[Run]) -> str:
        return "\n".join(self._ending(self.subject.like(run)) for run in runs or [self.subject.run])

    def _ending(self, subject: EvaluationSubject) -> str:
        run, report = subject.run, subject.report
        said = [f"Run {label(run)} is {run.status}.", run.error or ""]
        if report.stopping and report.stopping.calls_saved:
            said.append(f"It stopped early, once it was decided. {report.verdict}")
        elif report.unfinished:
            said += [each.message for each in report.warnings if each.code == "provider_errors"]
            said.append(
                f"{report.unfinished} results are missing, which `contlab resume` asks for."
            )
        elif run.status == "done":
            said.append("It asked every item, and met no error.")
        for model in (model for model in self._models(subject) if model.kinds):
            kinds = ", ".join(f"{count} {kind}" for kind, count in model.kinds.items())
            said.append(f"The replies of {model.model} that failed: {kinds}.")
        return " ".join(filter(None, said))

    def _models(self, subject: EvaluationSubject) -> list[ModelReport]:
        models = subject.report.models
        return [each for each in models if each.model in self.named.models] or models

    def ranking(self, runs: Sequence[Run], *, worst: bool) -> str:
        subject = self.subject.like(runs[0]) if len(runs) == 1 else self.subject
        by_run = len(subject.report.models) == 1 or " run" in self.named.text
        among = runs if len(runs) > 1 else self.peers if by_run else [subject.run]
        if not (ranked := self._ranked(among)):
            return subject.report.verdict
        ranked = ranked[::-1] if worst else ranked
        rows = [f"{_rate(model)} in run {run.run_id}" for run, model in ranked[:_MOST_LISTED]]
        lines = [f"The {'lowest' if worst else 'highest'} is {rows[0]}."]
        lines += [f"- Then {row}" for row in rows[1:]]
        rival = next((run for run, _ in ranked[1:2] if run != ranked[0][0]), None)
        if rival is None:
            return "\n".join([*lines, subject.like(ranked[0][0]).report.verdict])
        older, newer = sorted([rival, ranked[0][0]], key=lambda run: run.run_id)
        return "\n".join([*lines, self.realness(older, newer)])

    def _ranked(self, runs: Sequence[Run]) -> list[tuple[Run, ModelReport]]:
        """A run on items that were selected on failure has no rate to rank."""
        reports = [(run, self.subject.like(run).report) for run in runs[-2 * _MOST_LISTED :]]
        rows = [
            (run, model)
            for run, report in reports
            for model in report.models
            if model.value is not None and not report.selected_on_failure
        ]
        return sorted(rows, key=lambda row: -(row[1].value or 0))

    def rivals(self) -> tuple[Run, Run] | None:
        earlier = [run for run in self.peers if run.run_id < self.subject.run_id]
        return (earlier[-1], self.subject.run) if earlier else None

    def between_models(self) -> str | None:
        """None for a run of one model."""
        report, named = self.subject.report, set(self.named.models)
        if len(report.models) < 2:
            return None
        pairs = [p for p in report.pairs if named <= {p.a, p.b} or {p.a, p.b} <= named]
        rates = "; ".join(_rate(model) for model in self._models(self.subject))
        return "\n".join([f"{rates}.", *map(_paired, pairs[:_MOST_LISTED]), report.verdict])

    def differences(self, before: Run, after: Run) -> str:
        old, new = self.subject.like(before), self.subject.like(after)
        first, second = ({"models": ", ".join(s.run.models), **s.params} for s in (old, new))
        changed = [f"- {k}: {first[k]!r} → {second[k]!r}" for k in first if first[k] != second[k]]
        heading = f"From {label(before)} to {label(after)}:"
        settings = changed or ["- The models and settings are the same."]
        return "\n".join([heading, *settings, self.realness(before, after)])

    def realness(self, before: Run, after: Run) -> str:
        found = changes(self.subject.like(before).evaluation, self.subject.like(after).evaluation)
        lines = [
            f"{each.model} in {after.run_id}, against {before.run_id}: {each.metric} "
            f"{figure(each.before)} → {figure(each.after)}, with {each.fixed} items fixed and "
            f"{each.broke} broken. {each.verdict}"
            for each in found.models
        ]
        return "\n".join([*lines, *(warning.message for warning in found.warnings)])

    def values(self, run: Run) -> str | None:
        rates = "; ".join(map(_rate, self._models(self.subject.like(run))))
        return f"In run {label(run)}: {rates}."


def _rate(model: ModelReport) -> str:
    if model.value is None:
        return f"{model.model}, with no score"
    low, high = model.interval or (model.value, model.value)
    interval = f", 95% interval {figure(low)} to {figure(high)}" if model.interval else ""
    count = f"{model.passed} of {model.n}" if model.value == model.accuracy else f"of {model.n}"
    return f"{model.model}, with {figure(model.value)} ({count}{interval})"


def _paired(pair: Pair) -> str:
    verdict = (
        "real, and unlikely to be chance" if pair.significant else "one that chance could make"
    )
    return (
        f"Only {pair.a} passed {pair.a_only} of {pair.n} items, and only {pair.b} passed "
        f"{pair.b_only}. The gap is {verdict} (p = {figure(pair.p_holm)})."
    )
