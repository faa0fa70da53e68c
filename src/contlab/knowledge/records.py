"""The kinds of record in the corpus. Their fields are the YAML keys."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, model_validator

from contlab.knowledge.conditions import Signals, holds, names_in

GENERAL = "general"
PLACEHOLDER = re.compile(r"\{([\w.]+)(:%)?\}")

Stage = Literal["first_run_review", "follow_up_review", "final_check"]
Direction = Literal["min", "max"]
Severity = Literal["alarm", "note"]
Basis = Literal["observed", "hypothesis"]
ActionKind = Literal[
    "experiment.queue_run",
    "eval.rescore",
    "eval.rerun",
    "eval.checkpoint",
    "eval.extend",
    "evolve.start",
]
RecordKind = Literal[
    "playbook",
    "metric_rule",
    "stage_rule",
    "intervention",
    "policy_rule",
    "trajectory",
    "source",
    "metric",
    "knob",
]
PolicyCheck = Literal[
    "declared_params",
    "within_bounds",
    "max_pending",
    "no_repeat",
    "no_test_tuning",
    "fixed_roles",
    "needs_approval",
]


CHECKED = object()
"""A context for validation: these records passed before, so nothing need be compiled now."""


def _condition(text: str, info: ValidationInfo) -> str:
    if info.context is not CHECKED:
        names_in(text)
    return text


def _pattern(text: str, info: ValidationInfo) -> str:
    try:
        if info.context is not CHECKED:
            re.compile(f"(?:{text})")
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from error
    return text


Id = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_.-]*$")]
Condition = Annotated[str, AfterValidator(_condition)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Cited = Annotated[tuple[Id, ...], Field(min_length=1)]
Link = tuple[RecordKind, str]


class _Frozen(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _Record(_Frozen):
    id: Id
    title: str = ""
    domains: tuple[Id, ...] = ()  # none means every domain
    sources: tuple[Id, ...] = ()

    def applies_to(self, domain: str) -> bool:
        return not self.domains or domain in self.domains

    def links(self) -> Iterator[Link]:
        """The records that this one names."""
        for source in self.sources:
            yield "source", source


class Source(_Record):
    kind: Literal["source"] = "source"
    title: str
    url: str
    claim: str


class Metric(_Record):
    """A quantity that logs hold under many names."""

    kind: Literal["metric"] = "metric"
    names: tuple[Pattern, ...]  # the preferred spelling first
    direction: Direction | None = None  # None: never a goal, as with a learning rate
    family: Literal["loss", "score"] = "score"
    held_out: bool = False  # is measured on validation data unless its name says otherwise
    in_training: bool = False  # is measured on training data unless its name says otherwise
    share: bool = False  # runs from 0 to 1, though a log may write it as a percentage


class Knob(_Record):
    """A role that a parameter can play. Its id is the `role:` of an experiment's parameter."""

    kind: Literal["knob"] = "knob"
    aliases: tuple[str, ...] = ()
    factor: float = Field(2, gt=1)  # an ordinary step multiplies or divides by this
    start: float | None = None  # where to go from zero
    bisect: bool = False  # no longer read; users' records may still have it
    levels: tuple[str, ...] = ()  # words that it may be set to, the least first

    def amount(self, value: object) -> float | None:
        """A setting as a number that grows with it, or None if it has no place in an order."""
        if isinstance(value, str) and value.lower() in self.levels:
            return self.levels.index(value.lower())
        return value if isinstance(value, int | float) else None


class MetricRule(_Record):
    kind: Literal["metric_rule"] = "metric_rule"
    title: str
    sources: Cited
    finding: Id
    refines: Id | None = None  # a broader rule, which this one is asked just before
    severity: Severity = "alarm"
    basis: Basis = "observed"
    when: Annotated[tuple[Condition, ...], Field(min_length=1)]
    unless: tuple[Condition, ...] = ()
    if_found: tuple[Id, ...] = ()  # finding codes, one of which an earlier rule must have found
    unless_found: tuple[Id, ...] = ()  # finding codes that explain the same signals better
    summary: str
    step: str | None = None
    evidence: Annotated[tuple[str, ...], Field(min_length=1)]
    log: str | None = None  # what to log when the rule cannot be assessed
    interventions: tuple[Id, ...] = ()  # best first; by default, all those for the finding

    def signals(self) -> list[str]:
        """Every signal that the rule reads."""
        asked = [name for text in (*self.when, *self.unless) for name in names_in(text)]
        quoted = [match[1] for match in PLACEHOLDER.finditer(self.summary)]
        return list(dict.fromkeys(filter(None, [*asked, *quoted, *self.evidence, self.step])))

    def links(self) -> Iterator[Link]:
        yield from super().links()
        if self.refines:
            yield "metric_rule", self.refines
        for intervention in self.interventions:
            yield "intervention", intervention


class Intervention(_Record):
    """A change to try. With no `action` it is advice, for a person to carry out."""

    kind: Literal["intervention"] = "intervention"
    title: str
    sources: Cited
    findings: Annotated[tuple[Id, ...], Field(min_length=1)]
    action: ActionKind | None = None
    knob: Id | None = None
    direction: Literal["increase", "decrease", "to_best_step", "set"] | None = None
    value: str | None = None  # what `set` sets the knob to
    when: tuple[Condition, ...] = ()  # it is advised only to a run of which these are known
    effect: str
    risk: str

    def suits(self, signals: Signals) -> bool:
        return all(holds(condition, signals) for condition in self.when)

    @model_validator(mode="after")
    def _says_what_to_turn(self) -> Self:
        if (self.knob is None) != (self.direction is None):
            raise ValueError("give `knob` and `direction` together")
        if self.action == "experiment.queue_run" and self.knob is None:
            raise ValueError("experiment.queue_run needs a `knob` and a `direction`")
        return self

    def links(self) -> Iterator[Link]:
        yield from super().links()
        if self.knob:
            yield "knob", self.knob


class Playbook(_Record):
    """Which rules to ask in a domain, in order. A domain exists once a playbook names it."""

    kind: Literal["playbook"] = "playbook"
    title: str
    domains: Annotated[tuple[Id, ...], Field(min_length=1)]
    stages: tuple[Stage, ...] = ()  # none means every stage
    recognise: tuple[Condition, ...] = ()  # any of these places a run in the domain
    fallback: bool = False  # is recognised only where no other domain is
    training: bool = True  # the general playbook is asked first, and lends its metrics
    primary: tuple[Id, ...] = ()  # metrics to judge a run by, the preferred first
    rules: tuple[Id, ...]

    def links(self) -> Iterator[Link]:
        yield from super().links()
        for rule in self.rules:
            yield "metric_rule", rule
        for metric in self.primary:
            yield "metric", metric


class StageRule(_Record):
    kind: Literal["stage_rule"] = "stage_rule"
    title: str
    sources: Cited
    stage: Stage
    guidance: str
    first: tuple[Id, ...] = ()  # finding codes that come before all others, in order


class PolicyRule(_Record):
    kind: Literal["policy_rule"] = "policy_rule"
    title: str
    sources: Cited
    check: PolicyCheck
    reason: str
    actions: tuple[ActionKind, ...] = ()  # none means every kind
    roles: tuple[Id, ...] = ()  # for fixed_roles: knobs that a follow-up may not turn
    limit: int | None = Field(None, ge=1)  # for max_pending

    def links(self) -> Iterator[Link]:
        yield from super().links()
        for role in self.roles:
            yield "knob", role


class MeasuredRun(_Frozen):
    params: dict[str, bool | int | float | str]
    value: float | None


class Trajectory(_Record):
    """A worked case, with measured values."""

    kind: Literal["trajectory"] = "trajectory"
    title: str
    experiment: str
    finding: Id
    intervention: Id
    metric: str
    before: MeasuredRun
    after: MeasuredRun
    lesson: str

    def links(self) -> Iterator[Link]:
        yield from super().links()
        yield "intervention", self.intervention


Record = Annotated[
    Playbook
    | MetricRule
    | StageRule
    | Intervention
    | PolicyRule
    | Trajectory
    | Source
    | Metric
    | Knob,
    Field(discriminator="kind"),
]


class CorpusFile(_Frozen):
    version: Literal[1] = 1
    credit: str = ""  # who wrote the records
    playbooks: tuple[Playbook, ...] = ()
    metric_rules: tuple[MetricRule, ...] = ()
    stage_rules: tuple[StageRule, ...] = ()
    interventions: tuple[Intervention, ...] = ()
    policy_rules: tuple[PolicyRule, ...] = ()
    trajectories: tuple[Trajectory, ...] = ()
    sources: tuple[Source, ...] = ()
    metrics: tuple[Metric, ...] = ()
    knobs: tuple[Knob, ...] = ()

    def records(self) -> Iterator[tuple[tuple[str, int], Record]]:
        """Each record, after its place in the file."""
        for section, records in self:
            if isinstance(records, tuple):
                yield from (((section, at), record) for at, record in enumerate(records))
