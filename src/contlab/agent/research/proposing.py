"""The next idea: from the agent, which changes the code, or from the search of the parameters."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from contlab.agent import runtimes
from contlab.agent.referee.lines import Line
from contlab.agent.referee.records import Notebook
from contlab.agent.referee.trying import tried
from contlab.agent.research.brief import INSTRUCTIONS, TOOLS, Brief, tunable
from contlab.agent.research.copies import copy_of
from contlab.agent.research.records import Idea, Source
from contlab.agent.research.replies import read_reply
from contlab.agent.review.tools import Tools
from contlab.agent.runtimes.base import CutOffError, Question, Runtime, RuntimeEvent
from contlab.agent.search.plain import Result, next_params
from contlab.errors import InputError
from contlab.formats.tabular import is_unicode
from contlab.settings import without_secrets
from contlab.training.experiment import Value


@dataclass(frozen=True)
class Proposer:
    line: Line
    notebook: Notebook
    ideas: Sequence[Idea]
    """The night's so far."""

    def from_agent(
        self,
        runtime: Runtime,
        goal: str,
        max_cost: float | None,
        emit: Callable[[RuntimeEvent], None],
        stop: threading.Event,
    ) -> Idea:
        """Raises RuntimeFailure where no answer came, which is no idea at all."""
        store, idea = self.line.store, self._new("agent")
        with copy_of(self.line) as copy:
            brief = Brief(self.line, self.notebook, self.ideas, goal, copy)
            tools = Tools(store).named(TOOLS)
            question = Question(
                INSTRUCTIONS,
                brief.prompt(),
                brief.within,
                store,
                tools,
                emit,
                copy=copy,
                max_cost=max_cost,
            )
            emit(RuntimeEvent(kind="prompt", text=question.prompt))
            try:
                answer = runtimes.ask(runtime, question, runtimes.time_limit(), stop).text
            except CutOffError as error:
                return _unusable(idea, f"{error} Give a shorter edit.")
            emit(RuntimeEvent(kind="answer", text=answer))
            try:
                said, diff = copy.proposal(answer)
                if not is_unicode(diff):
                    raise InputError("It changes a file that is not UTF-8 text.")
                idea.diff = diff
                idea.params = self._changes(said.params)
            except InputError as error:
                idea.message = without_secrets(read_reply(answer, ()).message)
                return _unusable(idea, str(error))
        idea.message = without_secrets(said.message or _described(idea))
        return self._checked(idea)

    def from_search(self, runs_left: int) -> Idea | None:
        """None where it has nothing left to try."""
        book, params = self.notebook, self.line.experiment.params
        if not tunable(self.line) or book.direction is None:
            return None
        results = self._results()
        while step := next_params(params, results, book.direction, runs_left):
            idea = self._new("search")
            idea.params = self._changes(step.changes)
            idea.message, idea.rationale = _described(idea), step.rationale
            if self._checked(idea).state != "unusable":
                return idea
            if (point := self.line.experiment.values | step.changes) in (r.params for r in results):
                break
            results.append(Result(point, book.best))
        return None

    def _results(self) -> list[Result]:
        """Each set of parameters that has run, valued as if it had had today's code.

        Only gains over the head of the time are used, so that a change of code or seed between
        two runs is credited to no parameter.
        """
        book, values = self.notebook, self.line.experiment.values
        level, sign = book.best or 0, 1 if book.direction == "max" else -1
        found = [Result(values, book.best)]
        before = {idea.entry.number: idea.before for idea in self.ideas if idea.entry}
        removed = self.line.removed_numbers
        for entry in reversed([e for e in book.entries if e.params and e.is_evidence]):
            if entry.verdict == "kept":
                if entry.number not in before or entry.number in removed:
                    break  # it is an earlier night's, or today's values do not follow from it
                values, level = values | before[entry.number], level - sign * (entry.gain or 0)
                found.append(Result(values, level))
            elif entry.verdict != "refused":
                value = None if entry.gain is None else level + sign * entry.gain
                found.append(Result(values | entry.params, value))
        return found[::-1]

    def _new(self, source: Source) -> Idea:
        number, now = len(self.ideas) + 1, datetime.now(UTC)
        return Idea(number=number, created=now, source=source, state="waiting", message="")

    def _changes(self, asked: Mapping[str, Value]) -> dict[str, Value]:
        """A name that is no parameter is passed over: the agent may be describing its edit."""
        experiment, allowed = self.line.experiment, tunable(self.line)
        declared = {name: value for name, value in asked.items() if name in experiment.params}
        values = experiment.with_values(declared).values
        changes = {
            name: value for name, value in values.items() if value != experiment.values[name]
        }
        if fixed := changes.keys() - allowed.keys():
            raise InputError(f"Only a person may change {', '.join(sorted(fixed))}.")
        return changes

    def _checked(self, idea: Idea) -> Idea:
        if not (idea.diff or idea.params):
            return _unusable(idea, "It changes nothing.")
        if earlier := tried(self.line, idea.diff, idea.params):
            verdict = "removed" if earlier.number in self.line.removed_numbers else earlier.verdict
            return _unusable(idea, f"It repeats idea {earlier.number}, which was {verdict}.")
        turned_down = (each for each in self.ideas if each.state == "rejected" or each.entry)
        if any((each.diff, each.params) == (idea.diff, idea.params) for each in turned_down):
            return _unusable(idea, "It repeats a change that was turned down.")
        idea.before = {name: self.line.experiment.values[name] for name in idea.params}
        return idea


def _unusable(idea: Idea, why: str) -> Idea:
    idea.state, idea.note = "unusable", without_secrets(why)
    return idea


def _described(idea: Idea) -> str:
    if not idea.diff:
        shown = (
            f"{n}={v:.4g}" if isinstance(v, float) else f"{n}={v}" for n, v in idea.params.items()
        )
        return f"Set {', '.join(shown)}"
    changed = [line for line in idea.diff.splitlines() if line[:3] not in ("+++", "---")]
    for sign, verb in (("+", "Write"), ("-", "Remove")):
        if lines := [line[1:].strip() for line in changed if line[:1] == sign and line[1:].strip()]:
            return f"{verb} `{max(lines, key=len)[:100]}`"
    return "Change the code"
