"""Which actions a run offers, which of them the rules suggest, and which the policy allows.

The policy's rules are corpus records, and the bounds are the experiment's.
"""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, Generic, TypeVar

from contlab.agent.review import stored
from contlab.agent.review.records import Action, Decision
from contlab.agent.review.subjects import Effect, Subject, TrainingSubject
from contlab.agent.runtimes.envelope import ADVICE, Proposal, Value, proposed
from contlab.agent.search.pruning import Pruner
from contlab.errors import InputError
from contlab.execution.jobs import Executor
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.findings import Finding, figure
from contlab.knowledge.records import Intervention, PolicyCheck, PolicyRule
from contlab.registry import Run, digest
from contlab.training.experiment import Param

_TEST_SPLIT = re.compile(r"(?<![a-z])test(?:ing|set)?(?![a-z])", re.IGNORECASE)
S = TypeVar("S", bound=Subject)
SuccessRates = Mapping[str, float]
"""By intervention, how often it has helped, from 0 to 1. An untried one counts as 0.5."""

_MAX_SUGGESTIONS = 4  # rule of thumb: few enough to read, and enough for four parallel runs


@dataclass(frozen=True)
class SearchSpace:
    """What one type of action can change about a run."""

    params: Mapping[str, Param]
    """Each with its value in the run."""
    tried: Mapping[str, Mapping[str, Any]]
    """The values that each run of the lineage had."""
    tunes: frozenset[str] = frozenset()
    """The parameters whose change tunes the model, rather than fixing the measurement."""
    tuned_on: str = ""
    """The name of the series or dataset that would judge the change."""
    free_text: frozenset[str] = frozenset()
    """The parameters that need no bounds or choices, such as a prompt."""


class Policy:
    def __init__(self, corpus: Corpus, run_id: str, spaces: Mapping[str, SearchSpace]) -> None:
        self._corpus, self._run_id, self._spaces = corpus, run_id, spaces

    def action(self, proposal: Proposal) -> Action:
        """The proposal in its parameters' own types, with only what it changes."""
        space = self._spaces.get(proposal.kind)
        params = _changes(proposal.changes, space.params) if space else proposal.changes
        cited = self._corpus.records.get(proposal.intervention or "")
        about = (proposal.intervention or proposal.rationale) if proposal.kind == ADVICE else None
        return Action(
            id=digest([self._run_id, proposal.kind, params, about])[:8],
            kind=proposal.kind,
            params=params,
            rationale=proposal.rationale,
            run_id=self._run_id,
            finding=proposal.finding,
            intervention=proposal.intervention,
            sources=list(cited.sources) if isinstance(cited, Intervention) else [],
            predicted=proposal.predicted,
        )

    def decide(self, action: Action, pending: Sequence[Action] = ()) -> Decision:
        if action.kind != ADVICE and action.kind not in self._spaces:
            offered = ", ".join([*self._spaces, ADVICE])
            reason = f"This run offers {offered}, and not {action.kind}."
            return Decision(action=action, allowed=False, rules=["offered-kinds"], reason=reason)
        rules = self._rules(action.kind)
        for rule in rules:
            if problem := self._problem(rule, action, pending):
                reason = f"{problem} {rule.reason}"
                return Decision(action=action, allowed=False, rules=[rule.id], reason=reason)
        asks = next((rule.reason for rule in rules if rule.check == "needs_approval"), "")
        ids = [rule.id for rule in rules]
        return Decision(action=action, allowed=True, rules=ids, reason=asks or "No rule objects.")

    def require(self, action: Action) -> None:
        """Asked again just before an action runs, since the corpus or lineage may have changed."""
        decision = self.decide(action)
        if not decision.allowed:
            raise InputError(f"Action {action.id} breaks {decision.rules[0]}: {decision.reason}")

    def roles(self, kind: str) -> set[str | None]:
        """The roles of the parameters that an action of this kind can change."""
        params = self._spaces[kind].params.items()
        return {role_of(name, param, self._corpus) for name, param in params if param.bounded}

    def _rules(self, kind: str) -> list[PolicyRule]:
        rules = [r for r in self._corpus.of(PolicyRule) if not r.actions or kind in r.actions]
        rules = [rule for rule in rules if kind != ADVICE or rule.check == "max_pending"]
        return sorted(rules, key=lambda rule: _ORDER.index(rule.check))

    def _problem(self, rule: PolicyRule, action: Action, pending: Sequence[Action]) -> str | None:
        if rule.check == "max_pending":
            full = rule.limit is not None and len(pending) >= rule.limit
            return f"{len(pending)} actions are pending already." if full else None
        space = self._spaces[action.kind]
        if rule.check == "fixed_roles":
            return self._fixed_role(rule, action, space)
        return _CHECKS[rule.check](action, space) if rule.check in _CHECKS else None

    def _fixed_role(self, rule: PolicyRule, action: Action, space: SearchSpace) -> str | None:
        for name in action.params.keys() & space.params.keys():
            if (role := role_of(name, space.params[name], self._corpus)) in rule.roles:
                return f"{name} has the role {role}."
        return None


def role_of(name: str, param: Param, corpus: Corpus) -> str | None:
    return corpus.role_of(param.role or name) or param.role


def _changes(asked: Mapping[str, Value], declared: Mapping[str, Param]) -> dict[str, Value]:
    changes = {}
    for name, value in asked.items():
        try:
            typed = declared[name].accept(value)
        except (KeyError, ValueError):
            changes[name] = value
        else:
            changes |= {name: typed} if typed != declared[name].value else {}
    return changes


def _undeclared(action: Action, space: SearchSpace) -> str | None:
    unknown = [name for name in action.params if name not in space.params]
    declared = ", ".join(space.params) or "none"
    return f"{unknown[0]!r} is not a declared parameter ({declared})." if unknown else None


def _out_of_bounds(action: Action, space: SearchSpace) -> str | None:
    for name in (name for name in action.params if name in space.params):
        param = space.params[name]
        if not param.bounded and name not in space.free_text:
            return f"{name} has no bounds or choices, so only a person may change it."
        try:
            param.accept(action.params[name])
        except ValueError as error:
            return f"{name}: {error}."
    return None


def _repeated(action: Action, space: SearchSpace) -> str | None:
    values = {name: param.value for name, param in space.params.items()} | action.params
    same = (run_id for run_id, tried in space.tried.items() if tried == values)
    return next((f"Run {run_id} had this configuration." for run_id in same), None)


def _tuned_on_test(action: Action, space: SearchSpace) -> str | None:
    if space.tunes.intersection(action.params) and is_test_split(space.tuned_on):
        return f"It would be judged by {space.tuned_on}, which is named as a test split."
    return None


def is_test_split(name: str) -> bool:
    return bool(_TEST_SPLIT.search(name))


_CHECKS: dict[PolicyCheck, Callable[[Action, SearchSpace], str | None]] = {
    "declared_params": _undeclared,
    "within_bounds": _out_of_bounds,
    "no_test_tuning": _tuned_on_test,
    "no_repeat": _repeated,
}
_ORDER = ("declared_params", "fixed_roles", *list(_CHECKS)[1:], "max_pending", "needs_approval")


@dataclass(frozen=True)
class ActionContext:
    """What an action type needs to run one action."""

    action: Action
    stop: threading.Event
    started: Callable[[Run], None]
    """To be called with the child run, as soon as it is known."""
    executor: Executor | None = None
    """None means where its parent ran."""
    parallel: bool = False
    """Other trials start beside this one."""
    pruner: Pruner | None = None
    """What may stop a trial early."""


class ActionType(ABC, Generic[S]):
    """One type of follow-up: what it may change, what to suggest, and how to run it."""

    name: str
    description: str
    """For a runtime, and for whoever is asked to approve."""
    subject: type[S]

    @abstractmethod
    def space(self, subject: S) -> SearchSpace | None:
        """None if the action does not apply to this run."""

    @abstractmethod
    def suggest(self, subject: S, success_rates: SuccessRates) -> Iterable[Proposal]:
        """What the rules would try, the best first. Called only if there is a `space`."""

    @abstractmethod
    def run(self, subject: S, context: ActionContext) -> Run:
        """Blocks until the child run has ended."""

    def measure(self, subject: S, child: Run) -> Effect:
        return subject.effect(subject.like(child))


class AvailableActions:
    """The action types that apply to one run, and the policy over them."""

    def __init__(self, types: Sequence[ActionType[Any]], subject: Subject) -> None:
        spaces = {t.name: t.space(subject) for t in types if isinstance(subject, t.subject)}
        self.subject = subject
        self.spaces = {name: space for name, space in spaces.items() if space}
        self.types = {each.name: each for each in types if each.name in self.spaces}
        self.policy = Policy(subject.corpus, subject.run_id, self.spaces)

    def suggestions(self, success_rates: SuccessRates) -> list[Proposal]:
        """Each type gets one suggestion before any gets a second, so that none is crowded out."""
        by_type = [each.suggest(self.subject, success_rates) for each in self.types.values()]
        lists = [self._pending(each) for each in (*by_type, self._advice(success_rates))]
        ways: dict[str, bool] = {}
        lists = [[each for each in listed if self._agrees(each, ways)] for listed in lists]
        chosen = list(filter(None, chain.from_iterable(zip_longest(*lists))))[:_MAX_SUGGESTIONS]
        return [each for each in chain.from_iterable(lists) if each in chosen]

    def _agrees(self, proposal: Proposal, raised: dict[str, bool]) -> bool:
        """The first proposal that turns a knob settles which way the list turns it."""
        space, corpus = self.spaces.get(proposal.kind), self.subject.corpus
        cited, turns = corpus.records.get(proposal.intervention or ""), {}
        if isinstance(cited, Intervention) and cited.knob and cited.direction != "set":
            turns[cited.knob] = cited.direction == "increase"
        for name, value in proposal.changes.items() if space else ():
            param = space.params.get(name) if space else None
            if param and param.numeric and not isinstance(value, str):
                turns[role_of(name, param, corpus) or name] = value > float(param.value)
        agrees = all(raised.get(knob, up) == up for knob, up in turns.items())
        raised |= turns if agrees else {}
        return agrees

    def _pending(self, proposals: Iterable[Proposal]) -> list[Proposal]:
        """The first proposal of each action that has not been run or dismissed."""
        found: dict[str, Proposal] = {}
        for proposal in proposals:
            action = self.policy.action(proposal)
            if stored.action_status(self.subject.store, action).state == "pending":
                found.setdefault(action.id, proposal)
        return list(found.values())

    def _advice(self, success_rates: SuccessRates) -> Iterator[Proposal]:
        """What only a person can do, because the lab has no action or parameter for it."""
        subject = self.subject
        order = [finding.code for finding in subject.assessment.findings]
        ranked = sorted(
            subject.prescribed(),
            key=lambda pair: (order.index(pair[0].code), -success_rates.get(pair[1].id, 0.5)),
        )
        for finding, intervention in ranked:
            if self._needs_a_person(intervention) and _may_have_knob(subject, intervention):
                detail = _current_value(subject, finding, intervention)
                yield remedy(ADVICE, {}, finding, intervention, detail)

    def _needs_a_person(self, intervention: Intervention) -> bool:
        kind = intervention.action or ""
        if kind not in self.spaces:
            return kind != "eval.checkpoint"
        return kind == "experiment.queue_run" and intervention.knob not in self.policy.roles(kind)


def remedy(
    kind: str, changes: Mapping[str, Value], finding: Finding, cited: Intervention, detail: str = ""
) -> Proposal:
    """A proposal that answers a finding with an intervention from the corpus."""
    why = f"{cited.title}{detail}. {cited.effect} Risk: {cited.risk}"
    return Proposal(
        kind=kind,
        params=proposed(changes),
        rationale=why,
        finding=finding.code,
        intervention=cited.id,
    )


def _may_have_knob(subject: Subject, intervention: Intervention) -> bool:
    """Whether this sort of model has the parameter: a transformer has no tree depth."""
    knob, found = intervention.knob, subject.assessment
    if knob is None or f"param.{knob}" in found.signals:
        return True
    return subject.corpus[knob].applies_to(found.domain)


def _current_value(subject: Subject, finding: Finding, intervention: Intervention) -> str:
    if not isinstance(subject, TrainingSubject) or intervention.knob is None:
        return ""
    if intervention.direction == "to_best_step" and finding.step is not None:
        return f" ({subject.training.reading.step_name} {figure(finding.step)})"
    value = subject.assessment.signals.get(f"param.{intervention.knob}")
    return "" if value is None else f" (it was {figure(value)})"
