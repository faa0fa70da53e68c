"""What one failure has that others may share, from what its result holds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.patterns.masks import masked, shared
from contlab.analyze.patterns.records import By, Group
from contlab.analyze.wording import excerpt
from contlab.evaluation.acting.trajectory import Step
from contlab.verifiers.labels import NO_CLASS

TEST_FAILS = "The code runs, and a test fails"

_FEW = 0.2  # of all results; so few are quicker to fetch one by one than to pass in a stream
_MASKED: tuple[By, ...] = ("tool", "error", "message")
_OF_CALLS = ("wrong_tool", "bad_arguments", "missing_call", "extra_call", "wrong_order")
_EXCEPTION = re.compile(r"\b[A-Z]\w{0,60}(?:Error|Exception): .*", re.DOTALL)
_ASSERT = re.compile(r"Line \d+ failed: (?:assert|self\.assert)|\d+ failed; the first: ")
_STEP = re.compile(r"\AStep \d+: ")
_LATER_FAULT = re.compile(r" (?:Step \d+: )?(?:In the end state,|The answer (?:fails|is empty))")
_STATE_KEY = re.compile(r"(?:In the end state,|;) ([^\s;]{1,200}) is ")
_STATE_INDEX = re.compile(r"(?<=\.)[^.\d]*+\d[^.]*+")
_SAYS_NO_MORE = ("The answer is not equal", "The JSON has another value")
_SHORT_REPLY = 20  # characters; many items may get a short answer by chance
_FEWEST_OF_A_SHORT_REPLY, _LEAST_SHARE_OF_A_SHORT_REPLY = 3, 0.4


@dataclass(slots=True)
class _Reply:
    """This and the classes below are the parts of a stored result that are read."""

    text: str = ""


@dataclass(slots=True)
class _Verdict:
    message: str = ""
    detail: dict[str, Any] | None = None
    measures: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class _Trajectory:
    steps: list[Step] = field(default_factory=list)


@dataclass(slots=True)
class _Turn:
    passed: bool | None = None
    capability: str | None = None


@dataclass(slots=True)
class _Detail:
    verdict: _Verdict | None = None
    message: str | None = None
    trajectory: _Trajectory | None = None
    turns: tuple[_Turn, ...] = ()


@dataclass(slots=True)
class _Result:
    detail: _Detail
    kind: str | None = None
    error: str | None = None
    replies: tuple[_Reply, ...] = ()
    label: tuple[str, str] | None = None


def groups(outcomes: Outcomes, rows: Rows) -> Iterator[Group]:
    members: dict[tuple[By, str], list[int]] = defaultdict(list)
    texts: dict[tuple[By, str], set[str]] = defaultdict(set)
    for row, result in _results(outcomes, rows):
        for by, text in dict.fromkeys(_traits(result)):
            key = by, masked(text) if by in _MASKED else text
            if not (found := members[key]) or found[-1] != row:
                found.append(row)
            if by in _MASKED:
                texts[key].add(text)
    most = np.bincount(outcomes.results["variant"][rows]).max(initial=0)
    for (by, text), found in members.items():
        if len(found) < 2:
            continue
        if by != "reply":
            yield Group(by, shared(texts[by, text]) if by in _MASKED else text, np.array(found))
        elif _is_telling(text, len(found), most):
            yield Group(by, f"The same reply: {excerpt(text, 150)}", np.array(found))


def _is_telling(reply: str, count: int, failures: int) -> bool:
    fewest = max(_FEWEST_OF_A_SHORT_REPLY, _LEAST_SHARE_OF_A_SHORT_REPLY * failures)
    return len(reply) > _SHORT_REPLY or count >= fewest


def _results(outcomes: Outcomes, rows: Rows) -> Iterator[tuple[int, _Result]]:
    store, run_id = outcomes.evaluation.store, outcomes.evaluation.run.run_id
    wanted = dict(zip(outcomes.keys(rows), rows.tolist(), strict=True))
    decode = TypeAdapter(_Result).validator.validate_json
    if len(rows) < _FEW * len(outcomes.results):
        stored = [(key, store.row(run_id, "results", key)) for key in wanted]
        return ((wanted[key], decode(value)) for key, value in stored if value)
    everything = store.rows(run_id, "results")
    return ((wanted[key], decode(value)) for key, value in everything if key in wanted)


def _traits(result: _Result) -> Iterator[tuple[By, str]]:
    detail = result.detail
    if result.error:
        yield "error", result.error
        return
    due, given = result.label or (None, None)
    if due != given:
        yield "label", f"{due!r} was due, and {given!r} was given"
    text = result.replies[-1].text.strip() if result.replies else ""
    if text and given in (due, NO_CLASS):
        yield "reply", text[:1000]
    if detail.trajectory:
        yield from _of_an_agent(result.kind, detail.message or "", detail.trajectory.steps)
    elif detail.verdict and not result.label:
        yield from _of_a_verdict(result.kind, detail.verdict)
    turn = next((each for each in detail.turns if each.passed is False), None)
    if turn and turn.capability:
        yield "message", f"The first turn to fail is a test of {turn.capability}"


def _of_a_verdict(kind: str | None, verdict: _Verdict) -> Iterator[tuple[By, str]]:
    detail, message = verdict.detail or {}, verdict.message
    if isinstance(broken := detail.get("broken"), list):
        yield from (("instruction", f"Breaks the instruction {each}") for each in broken)
    elif detail.get("found") is not None or not message or message.startswith(_SAYS_NO_MORE):
        return  # a plain mismatch, which the kind tells already
    elif any(name.startswith("field.") for name in verdict.measures) and "matched" in detail:
        return  # each field is a pattern of its own
    elif "isolated" in detail and message.startswith("The code stopped with AssertionError"):
        yield "message", "The code fails an assert of its own"
    elif "isolated" in detail and (raised := _EXCEPTION.search(message)):
        yield "error", f"The code raises {raised[0]}"
    elif "isolated" in detail and _ASSERT.match(message):
        yield "message", TEST_FAILS
    else:
        yield "tool" if kind in _OF_CALLS else "message", message


def _of_an_agent(kind: str | None, message: str, steps: list[Step]) -> Iterator[tuple[By, str]]:
    for call in (call for step in steps for call in step.calls):
        if call.status in ("failed", "invalid"):
            said = call.result.removeprefix("Error: ")
            what = "failed" if call.status == "failed" else "was called wrongly"
            yield "tool", f"The tool {call.tool or '?'} {what}: {said}"
    if kind == "step_limit" and steps and steps[-1].calls:
        yield "tool", f"The steps ran out, still calling {steps[-1].calls[-1].tool or '?'}"
    elif kind in _OF_CALLS:
        yield "tool", _LATER_FAULT.split(_STEP.sub("", message))[0]
    state = message[at:] if (at := message.find("In the end state, ")) >= 0 else ""
    for key in _STATE_KEY.findall(state):
        yield "state", f"In the end state, {_STATE_INDEX.sub('*', key)} is wrong"
    if state and not _STATE_KEY.match(state):
        yield "message", state
