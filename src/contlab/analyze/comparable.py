"""Did two runs measure a thing the same way? If not, its change says nothing about a model."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from contlab.analyze.figures import Notice
from contlab.analyze.metrics import spec_of
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.pairing import Pairing
from contlab.analyze.scoring import outdated_verdict, scoring_change
from contlab.errors import InputError
from contlab.evaluation.plan import MetricSpec
from contlab.evaluation.records import Item
from contlab.execution.blocking import run_blocking
from contlab.registry import digest
from contlab.verifiers import build


class Comparability:
    def __init__(self, old: Outcomes, new: Outcomes) -> None:
        self._old, self._new = old, new
        self._plans = old.evaluation.plan, new.evaluation.plan
        self._found: dict[tuple[str, str], Notice | None] = {}

    def obstacle(self, pairing: Pairing) -> Notice | None:
        key = pairing.metric.name, pairing.after.model
        if key not in self._found:
            self._found[key] = self._obstacle(pairing)
        return self._found[key]

    def _obstacle(self, pairing: Pairing) -> Notice | None:
        metric = pairing.metric
        if not len(pairing):
            return _missing(pairing)
        if metric.is_usage:
            return None
        old, new = (spec_of(plan, metric.name) for plan in self._plans)
        if metric.is_verdict or not (_defines(old) or _defines(new)):
            return self._other_scoring or (_outdated(pairing) if metric.is_verdict else None)
        if not (change := self._metric_change(old, new)):
            return None
        return Notice(
            code="metric_differs",
            message=f"The metric {metric.name} differs between the runs: {change}. Measure both "
            "the same way with `contlab rescore --metric`, and compare those runs.",
        )

    @cached_property
    def _other_scoring(self) -> Notice | None:
        """Compares what applied to each shared item, so a default and its full spec are alike."""
        shared = np.isin(self._new.items["hash"], self._old.items["hash"])
        own = {
            key: item.verifier
            for item in self._old.evaluation.items
            if item.verifier is not None
            for key in (item.hash, _key(item))
        }
        for at, item in enumerate(self._new.evaluation.items):
            was = own.get(item.hash, own.get(_key(item)) if own else None)
            if not shared[at] and (was is None or item.target is not None):
                continue
            if change := scoring_change(self._plans, (was, item.verifier), item):
                return Notice(
                    code="verifier_differs",
                    message=f"The verifier differs between the runs: {change}. Score both the "
                    "same way with `contlab rescore`, and compare those runs.",
                )
        return None

    def _metric_change(self, old: MetricSpec | None, new: MetricSpec | None) -> str | None:
        if not (old and new and _defines(old) == _defines(new)):
            was, now = (_defines(spec) or "a built-in one" for spec in (old, new))
            return f"{was} in the baseline, and {now} in the newer run"
        if old.judge and new.judge and old.judge.rubric.split() != new.judge.rubric.split():
            return "the judge's rubric changed"
        if old.source != new.source:
            return "its function was edited"
        if not self._same_verifier(old.verifier, new.verifier):
            return (
                f"{old.verifier!s:.120} in the baseline, and {new.verifier!s:.120} in the newer run"
            )
        if old.direction != new.direction:
            return "higher is better in one, and lower in the other"
        return self._reference_change(old.target, new.target)

    def _same_verifier(self, old: Any, new: Any) -> bool:
        with suppress(InputError):
            return old == new or all(
                build(old, item.reference) == build(new, item.reference)
                for item in self._new.evaluation.items
            )
        return False

    def _reference_change(self, old: str | None, new: str | None) -> str | None:
        """An item's hash covers its target, but not a column that a metric reads in its place."""
        if not (old and new):
            return f"only one of them reads the column {old or new!r}" if old or new else None
        was: dict[str, set[str | None]] = {}
        for item in self._old.evaluation.labels():
            was.setdefault(item.hash, set()).add(item.value(old))
        for item in self._new.evaluation.labels():
            if item.value(new) not in was.get(item.hash, {item.value(new)}):
                return f"its reference for item {item.id!r}, in the column {new!r}, changed"
        return None


def _defines(spec: MetricSpec | None) -> str | None:
    """What kind of metric it is. None for one that the verifier, the suite or another tool gave."""
    if spec and spec.judge:
        return f"the judge {spec.judge.model}"
    if spec and spec.retrieval:
        return spec.retrieval + (f"@{spec.k}" if spec.k else "")
    if spec and spec.function:
        return f"the function {spec.function}"
    return "a verifier" if spec and spec.verifier is not None else None


def _missing(pairing: Pairing) -> Notice:
    metric = pairing.metric
    sides = {"the baseline": pairing.before, "the newer run": pairing.after}
    lacking = " or ".join(name for name, side in sides.items() if not len(side.readings))
    advice = metric.why_unknown or "`contlab rescore` can measure stored replies."
    return Notice(
        code="missing_metric",
        message=f"{pairing.after.model} has no {metric.name} in {lacking or 'both runs'} on the "
        f"items that they share, so that is not compared. {advice}",
    )


def _outdated(pairing: Pairing) -> Notice | None:
    """An earlier release's verdicts are comparable if today's verifier gives the same ones."""
    sides = pairing.shared.before, pairing.shared.after
    old, new = sorted(sides, key=lambda side: side.outcomes.evaluation.plan.verifier_version)
    earlier, later = old.outcomes.evaluation, new.outcomes.evaluation
    if earlier.plan.verifier_version == later.plan.verifier_version:
        return None
    if change := run_blocking(outdated_verdict(earlier, old.outcomes.keys(old.readings.rows))):
        message = (
            f"The verifier differs between the runs: {earlier.run.run_id} was scored by an "
            f"earlier contlab, and {change}. `contlab rescore` that run, or make it again."
        )
        return Notice(code="verifier_differs", message=message)
    return None


def _key(item: Item) -> str:
    """With no target, the hash covers the verifier, so an edit to it would go unseen."""
    return item.hash if item.target is not None else digest([item.id, item.input])
