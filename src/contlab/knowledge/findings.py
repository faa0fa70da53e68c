"""Signals in, findings out: ask a domain's rules in the order of its playbooks."""

import math
import re
from collections.abc import Sequence

from pydantic import BaseModel

from contlab.knowledge.conditions import Signals, holds, names_in
from contlab.knowledge.corpus import Corpus
from contlab.knowledge.records import (
    GENERAL,
    PLACEHOLDER,
    Basis,
    MetricRule,
    Playbook,
    Severity,
    Stage,
    StageRule,
)


class Evidence(BaseModel):
    """A point that a run logged. With no step, it is a figure about the whole run."""

    run: str
    series: str
    step: int | float | None
    value: float | None  # None where the log holds NaN or an infinity


class Finding(BaseModel):
    code: str
    summary: str
    severity: Severity = "alarm"
    basis: Basis = "observed"
    step: int | float | None = None
    evidence: list[Evidence] = []
    sources: list[str] = []
    rule: str | None = None
    interventions: list[str] = []  # best first


class NotAssessable(BaseModel):
    """A rule that the run's log cannot answer."""

    code: str
    rule: str
    missing: list[str]
    log: str


class Diagnosis(BaseModel):
    findings: list[Finding]
    not_assessable: list[NotAssessable]


def diagnose(
    corpus: Corpus, signals: Signals, *, run: str, domain: str, stage: Stage = "first_run_review"
) -> Diagnosis:
    """Each code is found at most once, by the first of its rules that holds."""
    found: dict[str, Finding] = {}
    unanswered: dict[str, NotAssessable] = {}
    for rule in corpus.rules(domain, stage):
        if any(code in found for code in (rule.finding, *rule.unless_found)):
            continue
        if rule.if_found and found.keys().isdisjoint(rule.if_found):
            continue
        answer = ask(rule, signals)
        if answer:
            found[rule.finding] = _finding(corpus, rule, signals, run, domain)
        elif answer is None and rule.log:
            unanswered.setdefault(rule.finding, _not_assessable(rule, rule.log, signals))
    return Diagnosis(
        findings=_in_order(list(found.values()), corpus, domain, stage),
        not_assessable=[each for code, each in unanswered.items() if code not in found],
    )


def ask(rule: MetricRule, signals: Signals) -> bool | None:
    """Whether a rule holds, or None if that depends on a signal which is absent."""
    answers = []
    for condition in rule.when:
        answers.append(holds(condition, signals))
        if answers[-1] is False:
            return False
    if any(holds(condition, signals) for condition in rule.unless):
        return False
    return None if None in answers else True


def recognise(corpus: Corpus, signals: Signals) -> str:
    """The domain of a run that does not name its own. The most specific playbook is asked first."""
    for playbook in sorted(corpus.of(Playbook), key=lambda playbook: playbook.fallback):
        if any(holds(condition, signals) for condition in playbook.recognise):
            return playbook.domains[0]
    return GENERAL


def said_once(findings: Sequence[Finding]) -> Sequence[Finding]:
    """For a person. `run_failed` gives the cause, which scripts also get as a code of its own."""
    if all(finding.code != "run_failed" for finding in findings):
        return findings
    return [each for each in findings if each.code not in ("crashed", "out_of_memory", "timed_out")]


def figure(value: float | str) -> str:
    """A signal as it is written in a sentence."""
    if isinstance(value, str):
        return value
    whole = abs(value) < 1e15 and (value == int(value) or abs(value) >= 1e4)
    return f"{value:.0f}" if whole else f"{value:.4g}"


def as_step(value: float) -> int | float:
    return int(value) if float(value).is_integer() else float(value)


def _finding(corpus: Corpus, rule: MetricRule, signals: Signals, run: str, domain: str) -> Finding:
    step = signals.get(rule.step or "")
    points = [_evidence(name, signals, run) for name in rule.evidence if name in signals]
    return Finding(
        code=rule.finding,
        summary=PLACEHOLDER.sub(lambda match: _quote(match, signals), rule.summary).strip(),
        severity=rule.severity,
        basis=rule.basis,
        step=as_step(step) if isinstance(step, int | float) else None,
        evidence=[point for at, point in enumerate(points) if point not in points[:at]],
        sources=list(rule.sources),
        rule=rule.id,
        interventions=[
            each.id for each in corpus.interventions_for(rule, domain) if each.suits(signals)
        ],
    )


def _quote(placeholder: re.Match[str], signals: Signals) -> str:
    value = signals.get(placeholder[1], "(not logged)")
    if placeholder[2] and not isinstance(value, str):
        return f"{value:.1%}" if abs(value) < 0.1 else f"{value:.0%}"
    return figure(value)


def _evidence(name: str, signals: Signals, run: str) -> Evidence:
    """`primary.best` is a point of the series `primary.name`, at `primary.best_step`."""
    value, step = signals[name], signals.get(f"{name}_step")
    has_step = isinstance(step, int | float)
    return Evidence(
        run=str(signals["parent.run"]) if name.startswith("parent.") else run,
        series=str(signals.get(f"{name.rpartition('.')[0]}.name", name)) if has_step else name,
        step=as_step(step) if isinstance(step, int | float) else None,
        value=value if isinstance(value, int | float) and math.isfinite(value) else None,
    )


def _not_assessable(rule: MetricRule, log: str, signals: Signals) -> NotAssessable:
    open_conditions = (text for text in rule.when if holds(text, signals) is None)
    needed = dict.fromkeys(name for text in open_conditions for name in names_in(text))
    missing = [name for name in needed if name not in signals]
    return NotAssessable(code=rule.finding, rule=rule.id, missing=missing, log=log)


def _in_order(findings: list[Finding], corpus: Corpus, domain: str, stage: Stage) -> list[Finding]:
    """What the stage puts first, then alarms, then notes."""
    rules = [rule for rule in corpus.of(StageRule) if rule.stage == stage]
    first = [code for rule in rules if rule.applies_to(domain) for code in rule.first]
    return sorted(
        findings,
        key=lambda finding: (
            first.index(finding.code) if finding.code in first else len(first),
            finding.severity == "note",
        ),
    )
