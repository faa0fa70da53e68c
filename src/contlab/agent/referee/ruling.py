"""Take an idea through the rule, and write the entry that says why it went as it did."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from contlab.agent.referee import cautions, changes, rule, values
from contlab.agent.referee.lines import Idea, Kept, Line, Purpose, Trial, locked
from contlab.agent.referee.records import Entry, Verdict
from contlab.agent.referee.trials import (
    CutShortError,
    StillRunningError,
    Trials,
    explaining_lines,
    findings_of,
)
from contlab.errors import NotFoundError
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.findings import figure
from contlab.knowledge.records import Intervention
from contlab.training.stored import Note

_SEEDING = re.compile(r"seed|random_?state|default_rng|prngkey|\bRandom\(|\.key\(", re.IGNORECASE)
_OUT_OF_REACH = re.compile(
    r"Permission denied|not permitted|Read-only file|No such file|not found|unreachable"
    r"|name resolution|No module named|KeyError: '[A-Z_]+'"
)
_CONFINED = (
    "A run is confined: it has no network and few variables, writes only in its copy and "
    "{run_dir}, and reads outside them only what `data` lists and `hidden` does not. Its copy "
    "lacks files that are named like secrets, unless `data` lists them."
)


def rule_on(line: Line, idea: Idea, *, may_launch: bool = True, may_wait: bool = True) -> Entry:
    """Its trials are run only once, so after a kill this comes to the same ruling."""
    judge = _Judge(line, idea, Trials(line, idea.number, may_launch, may_wait))
    try:
        entry = judge.run()
    except CutShortError as error:
        entry = entry_for(line, idea, "failed", f"{error} That says nothing about the idea.")
        entry.is_evidence = False
    with locked(line.store):
        if (stored := line.ideas.get(f"{idea.number:06d}")) and stored.entry:
            return stored.entry
        if entry.verdict == "kept":
            _advance(line, idea, entry)
        entry.runs = runs_of(line, idea)
        idea.entry = entry
        line.save(idea)
    return entry


def catch_up(line: Line, *, wait: bool) -> None:
    """Rule on the ideas whose process is gone. It starts no run."""
    for idea in list(line.ideas):
        if not (idea.entry or line.store.is_alive(idea.lease)):
            idea.is_unheard = True
            with suppress(StillRunningError):
                rule_on(line, idea, may_launch=False, may_wait=wait)


def entry_for(line: Line, idea: Idea, verdict: Verdict, reason: str) -> Entry:
    shared = {name: getattr(idea, name) for name in ("number", "message", "created", "diff")}
    first = next(iter(same_ideas(line, idea.identity)), None)
    return Entry(
        **shared,
        verdict=verdict,
        reason=reason,
        params=idea.params,
        best=(head := head_trial(line)) and head.value,
        noise=line.noise().sd,
        repeats=first and first.number,
        warnings=list(idea.warnings),
    )


def runs_of(line: Line, idea: Idea) -> int:
    return sum(trial.idea == idea.number for trial in line.trials)


def same_ideas(line: Line, identity: str) -> list[Idea]:
    """Those on which there is evidence."""
    same = (idea for idea in line.ideas if identity and idea.identity == identity)
    return [idea for idea in same if idea.entry and idea.entry.is_evidence]


def head_trial(line: Line, tree: str | None = None) -> Trial | None:
    """The run that the next idea is set against. A head that was merged may have none yet."""
    head = tree or line.head
    newest = [] if tree else line.ever_kept[-1:]
    trees = [head, *(idea.tree for idea, kept in newest if kept.after == head)]
    valued, seed = [trial for trial in line.trials if trial.result], current_seed(line)[0]
    found = [trial for tree in trees for trial in valued if trial.tree == tree]
    # An agent is shown this run, and a holdout may have scored one of `confirm`.
    found.sort(key=lambda trial: (trial.purpose == "confirm", not tree and trial.seed != seed))
    return found[0] if found else None


def current_seed(line: Line) -> tuple[int, int]:
    """The seed of the newest new idea, and how many in a row have lost on it."""
    seed = drops = 0
    for idea in line.ideas:
        if (entry := idea.entry) and entry.value is not None and idea.tree != idea.head:
            if not entry.repeats and idea.seed > seed:
                seed, drops = idea.seed, 0
            drops = 0 if idea.kept else drops + (not entry.repeats)
    return seed, drops


def _advance(line: Line, idea: Idea, entry: Entry) -> None:
    """Under the lock. Another change may have been kept, or removed, while this one ran."""
    kept, head = line.ever_kept, line.head
    other = f"idea {kept[-1][0].number}, which was kept" if kept else ""
    other = other if head == line.last_kept else "the code that `confirm` left"
    after = line.repository.carry(idea.head, idea.tree, head)
    if after in (None, head):
        how = "is already in" if after else "conflicts with"
        entry.verdict, entry.best = "dropped", best.value if (best := head_trial(line)) else None
        entry.reason += f" But it {how} {other} while it ran."
        return
    assert after
    gain, without = entry.gain or 0, line.removed_numbers
    idea.kept = Kept(place=len(kept), before=head, after=after, gain=gain, without=without)
    if head != idea.head:
        entry.reason += f" It was merged with {other} while it ran."


@dataclass
class _Judge:
    line: Line
    idea: Idea
    trials: Trials
    seen: dict[str, list[Trial]] = field(default_factory=dict)

    def run(self) -> Entry:
        line, idea = self.line, self.idea
        head = partial(self._result, idea.head, "start" if idea.head == line.start.tree else "try")
        if idea.tree == idea.head:
            head(idea.seed), head(idea.seed + 1)
            return self._baseline()
        same = [each for each in same_ideas(line, idea.identity) if each.gain is not None]
        ruling = rule.judge(
            head,
            partial(self._result, idea.tree, "try"),
            idea.seed,
            line.noise,
            earlier=[each.gain or 0 for each in same if each.head == idea.head],
            elsewhere=[each.gain or 0 for each in same if each.head != idea.head],
            touches_seed=self._touches_seed(),
        )
        if ruling.value is None:
            return self._without_value()
        more = rule.seed_to_learn(ruling, idea.seed, line.noise())
        may_learn = idea.allowance.learns_noise and self.trials.may_launch
        if more is not None and may_learn and runs_of(line, idea) == 1:
            head(more)
        return self._with_value(ruling)

    def _result(self, tree: str, purpose: Purpose, seed: int) -> rule.Result | None:
        line, most = self.line, self.idea.allowance.most_runs
        is_spare = tree == self.idea.head and seed > self.idea.seed + 1
        is_new = not any((each.tree, each.seed) == (tree, seed) for each in line.trials)
        if is_spare and is_new and most is not None and runs_of(line, self.idea) >= most:
            return None
        self.seen.setdefault(tree, []).append(trial := self.trials.get(tree, seed, purpose))
        return trial.result

    def _touches_seed(self) -> bool:
        line, idea = self.line, self.idea
        name = values.seed_of(line.layout.experiment) or "seed"
        text = "\n".join(
            each for _, old, new in changes.hunks(line, idea.head, idea.tree) for each in old + new
        )
        return bool(_SEEDING.search(text) or re.search(rf"\b{re.escape(name)}\b", text))

    def _entry(self, verdict: Verdict, trial: Trial, *reason: str) -> Entry:
        """With the diagnosis of its curve, where that is why it lost."""
        line, head = self.line, self.seen[self.idea.head][0]
        entry = entry_for(line, self.idea, verdict, "")
        entry.run_id, entry.seconds, entry.head_seconds = trial.run_id, trial.seconds, head.seconds
        if verdict == "kept":
            times = [each.seconds or 0 for each in line.trials if each.tree == head.tree]
            entry.warnings += cautions.of_time(max(times), trial.seconds)
        entry.warnings += cautions.of_line(line)
        diagnosis: list[str] = []
        try:
            entry.findings = findings_of(line, trial)
            entry.output = explaining_lines(line, trial) if trial.state == "failed" else ""
            diagnosis += self._diagnosis(entry, head) if verdict == "dropped" else ()
        except NotFoundError:
            pass  # its run was deleted
        entry.reason = " ".join(filter(None, (*reason, *diagnosis)))
        return entry

    def _diagnosis(self, entry: Entry, head: Trial) -> Iterator[str]:
        usual = {finding.code for finding in findings_of(self.line, head)}
        alarms = [finding for finding in entry.findings if finding.severity == "alarm"]
        others = [finding for finding in entry.findings if finding not in alarms]
        is_alone = head.run_id == entry.run_id or not head.result
        for finding in [each for each in alarms + others if is_alone or each.code not in usual][:2]:
            yield f"{finding.code}: {finding.summary}"
            for id in finding.interventions[:1]:
                yield f"To try: {load_corpus().get(Intervention, id).title.rstrip('.')}."

    def _baseline(self) -> Entry:
        trial = self.seen[self.idea.head][0]
        if trial.value is None:
            return self._failure(trial, "There is no change to try, and the start gives no value.")
        said = f"There is no change to try. The start's {trial.metric} is {figure(trial.value)}."
        entry = self._entry("dropped", trial, said)
        entry.value = entry.against = entry.best = trial.value
        return entry

    def _without_value(self) -> Entry:
        trial, heads = self.seen[self.idea.tree][-1], self.seen[self.idea.head]
        if not any(head.result for head in heads):
            said = f"The code gives no value without the change either, in run {heads[0].run_id}."
            entry = self._failure(trial, said)
            entry.is_evidence = False
            return entry
        if trial.state == "broke":
            return self._entry("dropped", trial, trial.problem)
        return self._failure(trial, "")

    def _failure(self, trial: Trial, more: str) -> Entry:
        # The advice for a plain snapshot would send the reader to open a hidden file.
        entry = self._entry(
            "failed", trial, trial.problem.partition(" It ran on a snapshot")[0], more
        )
        if "time-out" in trial.problem and not self.line.layout.experiment.timeout:
            entry.reason += " With no `timeout`, a change may take ten times the usual time."
        if _OUT_OF_REACH.search(trial.problem):
            entry.warnings.append(Note(code="confined", message=_CONFINED))
        if "\n" in entry.output:
            entry.reason += f"\n{entry.output}"
        return entry

    def _with_value(self, ruling: rule.Ruling) -> Entry:
        assert ruling.value is not None
        trial, head = self.seen[self.idea.tree][0], self.seen[self.idea.head][0]
        value = trial.sign * ruling.value
        against = None if ruling.against is None else trial.sign * ruling.against
        # Any code that meets the constraints beats a head that does not.
        keep = not trial.outside and (ruling.keep or bool(head.outside and not ruling.is_fixed))
        said = [f"{trial.metric} is {figure(value)}", "The code without it gave no value."]
        if against is not None:
            said = [f"{said[0]}, against {figure(against)}", *self._weighed(ruling)]
        said[0] += "."
        if trial.outside:
            said.append(f"It ended outside the constraints: {trial.outside}.")
        elif keep:
            said.append("Kept for now: `confirm` will say whether it is real.")
        if against is not None and not ruling.is_fixed:
            self.idea.gain = trial.sign * (value - against)
        entry = self._entry("kept" if keep else "dropped", trial, *said)
        entry.value, entry.against, entry.gain = value, against, ruling.gain
        entry.best = value if keep else entry.best if ruling.is_fixed else against
        if ruling.is_fixed:
            entry.warnings.append(Note(code="fixed_seed", message=said[1]))
        return entry

    def _weighed(self, ruling: rule.Ruling) -> Iterator[str]:
        gain, sd = ruling.gain or 0, self.line.noise().sd
        if ruling.is_fixed:
            yield (
                "With it the result does not vary with the seed, so it may have a lucky seed: "
                f"it must gain more than {figure(ruling.needed)}."
            )
        elif ruling.pooled > 1:
            yield (
                f"It is the same idea as before, so its {ruling.pooled} runs are pooled: they gain "
                f"{figure(gain)} on average, and must gain more than {figure(ruling.needed)}."
            )
        elif not rule.is_gain(abs(gain), ruling.value or 0):
            yield "It made no difference."
        elif sd:
            side = "better" if gain > 0 else "worse"
            said = f"That is {side} by {abs(gain) / sd:,.1f} times the seed noise of {figure(sd)}"
            yield said + (", a rough figure so far." if self.line.noise().is_rough else ".")
