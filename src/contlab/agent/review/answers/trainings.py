"""Answers about training runs, from their records and curves."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean, stdev

from contlab.agent.review.answers.mentions import Mentions
from contlab.agent.review.records import SEED_CHECK
from contlab.agent.review.subjects import TrainingSubject
from contlab.errors import InputError
from contlab.knowledge.findings import figure
from contlab.registry import Run
from contlab.stats import student_t
from contlab.stats.leader import lead, pooled_spread
from contlab.training.diff import diff
from contlab.training.stored import was_pruned
from contlab.training.sweeps.parameters import Parameters, parameters
from contlab.training.sweeps.results import MEANINGS, Result, Results, results
from contlab.training.sweeps.table import RunTable, table_of

_MOST_LISTED = 5
_LAST_LINES = 4
_ENDINGS = {
    "crashed": "crashed",
    "out_of_memory": "ran out of memory",
    "timed_out": "reached its time limit (timeout)",
    "preempted": "lost its machine, which says nothing about the experiment",
    "lost": "was lost, as in a power cut, which says nothing about the experiment",
    "never_started": "never started",
    "nan": "failed with NaN",
    "traceback": "crashed",
    "killed": "was killed",
}


def label(run: Run) -> str:
    return f"{run.run_id} ({run.name})" if run.name else run.run_id


class TrainingAnswers:
    def __init__(self, subject: TrainingSubject, peers: Sequence[Run], named: Mentions) -> None:
        """`peers` are the runs that `subject` may be compared with, oldest first."""
        self.subject, self.peers, self.named = subject, peers, named

    @cached_property
    def _results(self) -> Results:
        subject, primary = self.subject, self.subject.primary
        metric = f"{primary.metric}:{primary.direction}" if primary else None
        asked = next((name for name in self.named.fields if name in subject.training.series), None)
        is_other = asked and not (primary and asked == primary.metric)
        return results(subject.store, subject.corpus, self.peers, asked if is_other else metric)

    @cached_property
    def _parameters(self) -> Parameters:
        return parameters(self._results.rows, self._results.trainings, self.subject.corpus)

    @cached_property
    def _table(self) -> RunTable:
        return table_of(self._results, self._parameters)

    def leader(self) -> Run | None:
        return next((run for run in self.peers if run.run_id == self._table.best_id), None)

    def stopped(self, runs: Sequence[Run]) -> str:
        """Asked of a run that finished, the question may be about another, so those follow."""
        if runs:
            return "\n".join(self._ending(self.subject.like(run)) for run in runs)
        lines = [self._ending(self.subject)]
        if self.subject.run.status == "done":
            others = [run for run in self.peers if run.status != "done"][-_MOST_LISTED:]
            lines += [self._ending(self.subject.like(run)) for run in others]
        return "\n".join(lines)

    def _ending(self, subject: TrainingSubject) -> str:
        training = subject.training
        steps = [series.steps[-1] for series in training.series.values() if len(series.steps)]
        reached = f"It got to {training.reading.step_name} {figure(max(steps))}." if steps else ""
        output = training.output_tail(_LAST_LINES) if subject.run.status == "failed" else ""
        said = [f"Run {label(subject.run)} {_how_it_ended(subject)}", reached, *_alarms(subject)]
        return " ".join(filter(None, said)) + (output and f"\nIts last lines:\n{output}")

    def ranking(self, runs: Sequence[Run], *, worst: bool) -> str:
        table = self._table
        wanted = {run.run_id for run in runs} if len(runs) > 1 else None
        rows = [row for row in table.rows if wanted is None or row.run_id in wanted]
        ranked = [row for row in rows if row.value is not None and SEED_CHECK not in row.tags]
        if not ranked:
            return "None of these runs ended with a value, so none can be ranked."
        worst = worst or ("highest" if table.direction == "min" else "lowest") in self.named.text
        ranked = ranked[::-1] if worst else ranked
        better = "lower" if table.direction == "min" else "higher"
        first, *others = ranked
        lines = [
            f"By {table.keep} {table.metric} ({better} is better), the "
            f"{'worst' if worst else 'best'} of {len(ranked)} is {self._row(first)}.",
            *(f"- Then {self._row(row)}" for row in others[: _MOST_LISTED - 1]),
        ]
        if unranked := [row for row in rows if row.value is None][:_MOST_LISTED]:
            left = (f"{row.run_id} ({MEANINGS[row.state]})" for row in unranked)
            lines.append(f"Not ranked: {', '.join(left)}.")
        if not worst and wanted is None and table.groups and first.group != 0:
            best = table.groups[0]
            lines.append(
                f"Averaged over seeds, {_settings(best.params) or best.name} leads instead, "
                f"with {figure(best.mean)}."
            )
        return "\n".join([*lines, *self._luck(first, others)])

    def _luck(self, first: Result, others: list[Result]) -> list[str]:
        rival = next((row for row in others if row.group != first.group), None)
        return [self._evidence(rival, first)] if rival else []

    def _row(self, row: Result) -> str:
        settings = _settings(row.params)
        name = label(self._results.trainings[row.run_id].run)
        return f"{name}, with {figure(row.value or 0)}" + (settings and f" ({settings})")

    def differences(self, before: Run, after: Run) -> str:
        found = diff(self.subject.store, before, after)
        changes = [f"- {each.name}: {each.before} → {each.after}" for each in found.params]
        lines = [f"From {label(before)} to {label(after)}:"]
        lines += changes[: 4 * _MOST_LISTED] or ["- No recorded parameter differs."]
        if changes[4 * _MOST_LISTED :]:
            lines.append(f"- and more: `contlab diff {before.run_id} {after.run_id}` lists them.")
        for each in found.metrics[:3]:
            sides = each.before, each.after
            last = " → ".join(_shown(side.last_value if side else None) for side in sides)
            best = " → ".join(_shown(side.best_value if side else None) for side in sides)
            lines.append(f"- {each.metric}: last {last}, best {best}")
        return "\n".join([*lines, *found.warnings])

    def rivals(self) -> tuple[Run, Run] | None:
        """The best run, and the start that it came from or else the next best."""
        rows = [row for row in self._table.rows if row.group is not None]
        best = next((row for row in rows if row.run_id == self._table.best_id), None)
        others = [row for row in rows if best and row.group != best.group] or rows[1:]
        if not (best and others):
            return None
        root = self.subject.store.root(self._results.trainings[best.run_id].run)
        rival = next((row for row in others if row.run_id == root.run_id), others[0])
        before, after = (self._results.trainings[row.run_id].run for row in (rival, best))
        return before, after

    def realness(self, before: Run, after: Run) -> str:
        rows = {row.run_id: row for row in self._table.rows}
        first, second = rows[before.run_id], rows[after.run_id]
        for row in (first, second):
            if row.value is None or row.group is None:
                return f"That cannot be told: run {row.run_id} is {MEANINGS[row.state]}."
        return (
            f"By {self._table.keep} {self._table.metric}, {label(before)} has "
            f"{_shown(first.value)} and {label(after)} has {_shown(second.value)}. "
            f"{self._evidence(first, second)}"
        )

    def _evidence(self, one: Result, other: Result) -> str:
        if one.group is None or other.group is None:
            return "They did not both finish, so the gap may mean nothing."
        if one.group == other.group:
            return "They have the same settings, so the gap is noise from seed to seed."
        groups = self._table.groups
        ours, theirs = groups[one.group], groups[other.group]
        if paired := self._paired(ours.run_ids, theirs.run_ids):
            gaps, seeds = paired
            half = student_t(len(gaps) - 1) * stdev(gaps) / math.sqrt(len(gaps))
            return self._verdict(one, other, fmean(gaps), half, f"On {len(gaps)} {seeds}")
        gap, margin = lead(theirs.values, ours.values)
        if margin and min(ours.n, theirs.n) > 1:
            return self._verdict(one, other, gap, margin, f"On {ours.n} and {theirs.n} seeds")
        if min(ours.n, theirs.n) > 1:
            return "Every seed gave the same values, so they cannot tell whether the gap is real."
        spread = pooled_spread(group.values for group in groups)
        known = (
            f" Seeds alone have moved other runs by up to about {figure(spread.between_two)}."
            if spread and spread.deviation
            else ""
        )
        return (
            "Whether the gap is real cannot be told yet: one seed is not evidence, and it may be "
            f"noise.{known} Repeat both on other seeds, as "
            "`contlab continue RUN --budget 0 --seeds 3` does."
        )

    def _paired(self, ours: list[str], theirs: list[str]) -> tuple[list[float], str] | None:
        """The gaps on the seeds that both have had. Fresh ones count alone, where there are any."""
        for fresh in (True, False):
            rows = [row for row in self._results.rows if not fresh or SEED_CHECK in row.tags]
            a, b = (
                {self._parameters.seed(row): row.value or 0 for row in rows if row.run_id in ids}
                for ids in (ours, theirs)
            )
            gaps = [b[seed] - a[seed] for seed in a if seed in b]
            if len(set(gaps)) > 1:
                return gaps, "fresh seeds" if fresh else "seeds that both had"
        return None

    def _verdict(self, one: Result, other: Result, gap: float, margin: float, basis: str) -> str:
        ahead, behind = (other, one) if gap * self._results.sign > 0 else (one, other)
        size = abs(gap)
        measured = (
            f"{basis}, the settings of {ahead.run_id} beat those of {behind.run_id} by "
            f"{figure(size)} (95% interval {figure(size - margin)} to {figure(size + margin)})"
        )
        if size > margin:
            return f"{measured}, so that gain is real: seeds do not explain it."
        return f"{measured}, so no gain is shown: it may be noise."

    def values(self, run: Run) -> str | None:
        subject = self.subject.like(run)
        training, primary = subject.training, subject.primary
        lines = []
        for name in self.named.fields or ([primary.metric] if primary else []):
            if name in training.params:
                lines.append(f"{name} was {training.params[name]}.")
            elif primary and name == primary.metric and primary.best_value is not None:
                lines.append(
                    f"The last {name} was {_shown(primary.last_value)}, and the best was "
                    f"{figure(primary.best_value)}, at {training.reading.step_name} "
                    f"{_shown(primary.best_step)}."
                )
            elif name in training.series and len(values := training.series[name].values):
                lines.append(f"The last {name} was {_shown(float(values[-1]))}.")
        return f"In run {label(run)}: {' '.join(lines)}" if lines else None


def _how_it_ended(subject: TrainingSubject) -> str:
    run, launch, outcome = subject.run, subject.training.launch, subject.training.reading.outcome
    error = f" {run.error}" if run.error else ""
    if launch is None:
        if outcome is None:
            return "was imported, and its log does not say how or why it ended."
        state = {"finished": "finished", "running": "is still running"}.get(outcome.state)
        how = state or _ENDINGS.get(outcome.cause or "", outcome.state)
        return f"{how}, by its log" + (f": {outcome.line}" if outcome.line else ".")
    if run.status in ("queued", "running"):
        return f"has not stopped: it is {run.status}."
    if was_pruned(run):
        return f"was stopped early, because it was behind the best run.{error}"
    if run.status == "done":
        return "did not fail: its command finished normally, with exit code 0."
    if launch.ending == "stopped" and run.status != "failed":
        by = "`contlab stop`" if run.status == "cancelled" else "Ctrl+C"
        return f"was stopped by {by}, so it is {run.status}."
    return f"{_ENDINGS.get(launch.ending or '', f'is {run.status}')}.{error}"


def _alarms(subject: TrainingSubject) -> list[str]:
    """What the curves add. How the job ended has been said."""
    try:
        findings = subject.assessment.findings
    except InputError:  # it stopped before it logged its metric
        return []
    return [
        f"Its curves show {each.code}: {each.summary}"
        for each in findings
        if each.code in ("diverged", "overfit", "plateau", "kl_runaway", "reward_collapse")
    ]


def _settings(params: dict[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in list(params.items())[:6])


def _shown(value: float | None) -> str:
    return figure(value) if value is not None and math.isfinite(value) else "none"
