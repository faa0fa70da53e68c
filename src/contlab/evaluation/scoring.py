"""The one path from a reply to its verdict and, for a failure, its kind."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item
from contlab.evaluation.suite import Outcome
from contlab.models.calls import Reply
from contlab.models.finishes import failure_kind
from contlab.models.function import call
from contlab.verifiers import Verifier, VerifierError, build, classify, failed
from contlab.verifiers.extract import is_settled
from contlab.verifiers.labels import MAX_CLASSES, Label
from contlab.verifiers.lists import AllOf, AnyOf
from contlab.verifiers.targets import Target

VerifierFunction = Callable[[str, str | None], Any]
"""From a reply and the target to True or False, or to a score from 0 to 1."""


class Scoring:
    def __init__(
        self,
        plan: Plan,
        function: VerifierFunction | None = None,
        *,
        allow_code: bool | None = None,
    ) -> None:
        """`allow_code` is given where items are checked before a run."""
        self._plan, self._function, self._allow_code = plan, function, allow_code

    def verifier(
        self, own: Any, target: Target | None, *, keep_own: bool = False
    ) -> Verifier | None:
        """The verifier for an item or turn whose own spec is `own`, if a spec applies."""
        plan = self._plan
        if plan.judge:
            return None
        keep_own = keep_own or not plan.overrides_row_verifiers
        spec = own if own is not None and keep_own else plan.verifier
        if spec is None and (target is None or plan.verifier_function):
            return None
        return self.built(spec or "exact", target)

    def built(self, spec: Any, target: Target | None, column: str | None = None) -> Verifier:
        """`column` is where the target is from, if not from the item's own."""
        verifier = build(spec, target if column else self._plan.in_column(target))
        if self._allow_code is not None:
            verifier.refuse_unless(self._allow_code)
        return self._with_classes(verifier, column)

    def _with_classes(self, verifier: Verifier, column: str | None) -> Verifier:
        """The plan learns the classes as its items are checked, and so has all before any reply."""
        if isinstance(verifier, AllOf):
            elements = tuple(self._with_classes(each, column) for each in verifier.elements)
            return verifier.model_copy(update={"elements": elements})
        if not isinstance(verifier, Label) or verifier.classes:
            return verifier
        known = self._plan.classes.setdefault(f"{column or ''}/{verifier.field or ''}", [])
        known += [each for each in verifier.accepted if each not in known]
        if len(known) > MAX_CLASSES:
            raise InputError(
                f"`label` takes at most {MAX_CLASSES:,} classes, and the targets have more. "
                "For free answers, use `qa` or `exact`."
            )
        return verifier.model_copy(update={"classes": known})

    def example(self, item: Item) -> str | None:
        """A right reply to show a model: of several right answers, the first."""
        verifier = self.verifier(item.verifier, item.reference) if item.listed else None
        if isinstance(verifier, Label):
            return verifier.accepted[0]
        return verifier.expected[0] if isinstance(verifier, AnyOf) else item.target

    def ended(self, reply: Reply) -> Reply:
        """Up to the protocol's first stop word. What ran on past it was not cut off."""
        if (protocol := self._plan.protocol) is None:
            return reply
        if protocol.blank and reply.finish == "stop" and not reply.text.strip():
            return replace(reply, text=protocol.blank)
        # A chat model may open by repeating "Question:", which is no running on.
        start = first.end() if (first := re.search(r"\w", reply.text)) else 0
        if not (
            ends := [at for stop in protocol.stop if (at := reply.text.find(stop, start)) >= 0]
        ):
            return reply
        finish = "stop" if reply.finish in ("length", "repetition") else reply.finish
        return replace(reply, text=reply.text[: min(ends)], finish=finish)

    async def score(self, item: Item, reply: Reply) -> Outcome:
        reply = self.ended(reply)
        if verifier := self.verifier(item.verifier, item.reference):
            return await judged(verifier, reply)
        if self._function:
            return await _judged_by_function(self._function, item.target, reply)
        return Outcome(kind=unanswered(reply))


def unanswered(reply: Reply) -> str | None:
    """The failure kind of a reply that holds no finished answer, whatever its text."""
    return failure_kind(reply) or (None if reply.text.strip() else "empty_response")


async def judged(verifier: Verifier, reply: Reply) -> Outcome:
    is_cut = reply.finish in ("length", "repetition")
    if is_cut and is_settled(verifier.extract, reply.text):  # it answered, and then ran on
        reply = replace(reply, finish="stop")
    elif is_cut and verifier.reads_unfinished:
        outcome = await asyncio.to_thread(_outcome, verifier, reply.text)
        if outcome.passed:
            return outcome
    if kind := unanswered(reply):
        blank = failed("mismatch", "") if verifier.executable else verifier.check("")
        zeros = {name: _zeros(value) for name, value in blank.measures.items()}
        passed = None if blank.passed is None else False
        return Outcome(passed, 0.0, kind, metrics=dict(zeros), label=blank.label)
    if verifier.slow:
        return await asyncio.to_thread(_outcome, verifier, reply.text)
    return _outcome(verifier, reply.text)


def _zeros(measure: float | list[float]) -> float | list[float]:
    return [0.0] * len(measure) if isinstance(measure, list) else 0.0


def _outcome(verifier: Verifier, text: str) -> Outcome:
    verdict = verifier.check(text)
    kind = classify(verifier, text, verdict) if verdict.passed is False else None
    # A plain pass has nothing to add, and most results are plain passes.
    detail = {} if verdict.passed and not verdict.detail else {"verdict": verdict}
    measures, label = verdict.measures, verdict.label
    return Outcome(verdict.passed, verdict.score, kind, {}, detail, dict(measures), label)


async def _judged_by_function(
    function: VerifierFunction, target: str | None, reply: Reply
) -> Outcome:
    if kind := unanswered(reply):
        try:
            only_scores = isinstance(await call(function, "", target), float)
        except Exception:
            only_scores = False
        return Outcome(None if only_scores else False, 0.0, kind)
    try:
        value = await call(function, reply.text, target)
    except Exception as error:
        raise VerifierError(f"The verifier raised {type(error).__name__}: {error}") from error
    value = value.item() if hasattr(value, "item") else value  # a NumPy scalar
    if isinstance(value, Integral) and value in (0, 1):
        return Outcome(bool(value), float(value), None if value else "wrong_answer")
    if isinstance(value, float) and 0 <= value <= 1:
        return Outcome(None, value)
    raise VerifierError(f"The verifier returned {value!r}, not True, False or a score from 0 to 1.")
