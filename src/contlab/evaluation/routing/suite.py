"""Ask one request with a set of tools, and judge whether the decision is the one that was due."""

from collections.abc import Sequence

from contlab.errors import InputError
from contlab.evaluation.plan import Variant
from contlab.evaluation.prompts import messages, text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.routing.arguments import other_arguments
from contlab.evaluation.routing.bfcl.answers import PossibleAnswer
from contlab.evaluation.routing.bfcl.offer import BfclOffer
from contlab.evaluation.routing.contract import Offer, system_prompt
from contlab.evaluation.routing.decisions import (
    Abstention,
    Calls,
    Decision,
    Expectation,
    Failure,
    Unreadable,
    calls_in,
    other_tools,
    read_expectations,
    require_offered,
)
from contlab.evaluation.routing.tools import read_tools
from contlab.evaluation.suite import Ask, Explanation, Outcome
from contlab.models.calls import Reply
from contlab.models.finishes import UNFINISHED, failure_kind
from contlab.models.stored import stored_source
from contlab.verifiers.base import excerpt, failed

Due = Expectation | Calls | PossibleAnswer


class RoutingSuite:
    def __init__(self, native: bool) -> None:
        self._native = native

    def check(self, item: Item, variants: Sequence[Variant]) -> None:
        if "expect" not in item.script:
            raise InputError("this row has `tools` but no `expect`. Say which decision is due.")
        if "tools" not in item.script:
            raise InputError(
                "this row has `expect` but no `tools`. List the tools or, "
                "if `expect` holds a plain answer, add --target expect."
            )
        expected, tools = _due(item), self._offer(item).tools
        for call in () if isinstance(expected, PossibleAnswer) else calls_in(expected):
            require_offered(call.tool, tools)
        for prompt in {variant.prompt for variant in variants}:
            messages(item, prompt, None)

    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome:
        offer = self._offer(item, stored=bool(stored_source(variant.model)))
        system = system_prompt(variant.system, item.script.get("system"), offer.instructions())
        reply = await ask(messages(item, variant.prompt, system), offer.declarations())
        return judge(_due(item), offer.read(reply), reply)

    def explain(self, item: Item, variant: Variant, result: Result) -> Explanation:
        return Explanation(
            expected=str(_due(item)),
            asked=text_of(messages(item, variant.prompt, None)[-1]),
            got=result.replies[-1].shown if result.replies else result.error or "",
        )

    def _offer(self, item: Item, stored: bool = False) -> Offer | BfclOffer:
        tools, expect = item.script["tools"], item.script["expect"]
        if _is_bfcl(expect):
            return BfclOffer(tools, self._native, stored)
        return Offer(read_tools(tools), self._native, several=isinstance(expect, list))


def _is_bfcl(expect: object) -> bool:
    return isinstance(expect, dict) and expect.keys() == {"bfcl"}


def _due(item: Item) -> Due:
    if _is_bfcl(expect := item.script["expect"]):
        return PossibleAnswer.read(item.script["tools"], expect["bfcl"])
    return read_expectations(expect)


def failure(kind: str, message: str) -> Outcome:
    return Outcome(False, 0.0, kind, detail={"verdict": failed(kind, excerpt(message, 500))})


def judge(expected: Due, decision: Decision, reply: Reply) -> Outcome:
    ended = failure_kind(reply)
    found = (ended, UNFINISHED[ended]) if ended else _failure(expected, decision)
    outcome = failure(*found) if found else Outcome(True, 1.0)
    kind = outcome.kind
    measures = {"parsed": not (ended or isinstance(decision, Unreadable))}
    if isinstance(expected, PossibleAnswer):
        abstains, has_arguments = expected.due == "no call", isinstance(expected.due, list)
        names_tools = has_arguments
    else:
        abstains, names_tools = isinstance(expected, Abstention), True
        has_arguments = any(call.arguments is not None for call in calls_in(expected))
    if abstains:
        measures["abstention"] = kind is None
    elif names_tools:
        measures["tool_selected"] = kind in (None, "bad_arguments", "envelope")
        if kind in (None, "bad_arguments") and has_arguments:
            measures["arguments_exact"] = kind is None
    outcome.dimensions = {name: float(value) for name, value in measures.items()}
    return outcome


def _failure(expected: Due, decision: Decision) -> Failure | None:
    if isinstance(expected, PossibleAnswer):
        return expected.failure(decision)
    calls = calls_in(expected)
    tools = [call.tool for call in calls]
    due = [str(expected.action)] if isinstance(expected, Abstention) else tools
    if isinstance(decision, Unreadable):
        return "envelope" if decision.names == set(due) else "format", decision.why
    were_due = f"where {', '.join(due)} {'were' if due[1:] else 'was'} due."
    if isinstance(decision, Abstention):
        if isinstance(expected, Abstention) and decision.action in (None, expected.action):
            return None
        return "wrong_abstention", f"{decision.action or 'No call'} {were_due}"
    if isinstance(expected, Abstention):
        called = ", ".join(call.tool for call in decision)
        return "missed_abstention", f"Called {called} {were_due}"
    return other_tools(tools, decision) or other_arguments(calls, decision)
