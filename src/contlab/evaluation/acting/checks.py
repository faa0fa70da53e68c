"""Hold an agent's calls and end state to those that were due, and say where they part."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

from contlab.evaluation.acting.plan import Matching
from contlab.evaluation.acting.trajectory import NOT_JSON, ToolUse, written
from contlab.evaluation.routing.decisions import Call
from contlab.evaluation.routing.matching import assigned
from contlab.evaluation.routing.tools import Tool
from contlab.verifiers import VerifierError, jsontext
from contlab.verifiers.base import excerpt


class Fault(NamedTuple):
    kind: str
    message: str
    step: int | None = None


Made = Sequence[tuple[int, ToolUse]]
"""Each call after the number of its step."""


def calls_fault(
    due: Sequence[Call], made: Made, tools: Sequence[Tool], matching: Matching
) -> Fault | None:
    """A call that never reached its tool stands for none that was due, and counts as extra."""
    defaults = {tool.name: _defaults(tool) for tool in tools}

    def differences(call: Call, use: ToolUse) -> list[str]:
        given = defaults.get(use.tool, {}) | (use.arguments or {})
        wanted = (call.arguments or {}).items()
        return [each for name, value in wanted for each in _apart(name, value, given.get(name))]

    fits = [
        [
            at
            for at, (_, use) in enumerate(made)
            if use.tool == call.tool and use.status != "invalid" and not differences(call, use)
        ]
        for call in due
    ]
    taken = assigned(fits)
    spare = [each for at, each in enumerate(made) if at not in taken]
    for call in (call for number, call in enumerate(due) if number not in taken.values()):
        shown = written(call.tool, call.arguments)
        if near := [(step, use) for step, use in spare if use.tool == call.tool]:
            step, use = min(near, key=lambda each: len(differences(call, each[1])))
            why = use.result if use.status == "invalid" else "; ".join(differences(call, use))
            return Fault("bad_arguments", f"Called {use} where {shown} was due: {why}", step)
        if other := [each for each in spare if each[1].tool not in ("", *(c.tool for c in due))]:
            step, use = other[0]
            return Fault("wrong_tool", f"Called {use}, and never {shown}", step)
        if unread := [each for each in spare if not each[1].tool]:
            step, use = unread[0]
            return Fault("format", f"{shown} was due, and no call could be read", step)
        return Fault("missing_call", f"{shown} was due, and was never called")
    if spare and (matching in ("only", "exact") or not due):
        return Fault("extra_call", f"Called {spare[0][1]}, which was not due", spare[0][0])
    return _out_of_order(due, made, fits) if matching in ("ordered", "exact") else None


def _defaults(tool: Tool) -> dict[str, Any]:
    schemas = tool.parameters.get("properties", {}).items()
    return {name: each.get("default") for name, each in schemas if isinstance(each, dict)}


def _out_of_order(due: Sequence[Call], made: Made, fits: list[list[int]]) -> Fault | None:
    last = -1
    for number, places in enumerate(fits):
        if places[-1] <= last:
            step, use = made[places[-1]]
            before = written(due[number - 1].tool, due[number - 1].arguments)
            return Fault("wrong_order", f"Called {use}, which was due after {before}", step)
        last = next(at for at in places if at > last)
    return None


def state_differences(
    due: dict[str, Any], state: dict[str, Any], *, whole: bool = True
) -> list[str]:
    """Only the keys of `due` are looked at. With dots, a key reaches into the state."""
    return [
        each
        for path, value in due.items()
        for each in _apart(path, value, _at(state, path), whole=whole)
    ]


def _at(value: Any, path: str) -> Any:
    """A key may hold dots of its own, as a file's name does."""
    if value == NOT_JSON:
        return value
    if isinstance(value, list):
        value = {str(at): each for at, each in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    heads = (path[:at] for at in reversed(range(len(path))) if path[at] == ".")
    head = next((each for each in heads if each in value), None)
    return None if head is None else _at(value[head], path[len(head) + 1 :])


def _apart(path: str, due: Any, found: Any, *, whole: bool = True) -> Iterator[str]:
    """Null and absent are alike, since formats with fixed columns cannot tell them apart."""
    if found == NOT_JSON:
        raise VerifierError(
            f"The end state's {path} is not a JSON value, so it cannot be compared. "
            "Give the class a method `state` that returns plain values."
        )
    if isinstance(due, dict) and isinstance(found, dict):
        for key in due | found if whole else due:
            yield from _apart(f"{path}.{key}", due.get(key), found.get(key), whole=whole)
    elif isinstance(due, list) and isinstance(found, list) and len(due) == len(found):
        for at, (one, other) in enumerate(zip(due, found, strict=True)):
            yield from _apart(f"{path}.{at}", one, other, whole=whole)
    elif not _is_same(due, found):
        yield f"{path} is {_shown(found)}, not {_shown(due)}"


def _is_same(due: Any, found: Any) -> bool:
    if isinstance(due, str) and isinstance(found, str):
        return normalize("NFC", due) == normalize("NFC", found)
    if {type(due), type(found)} in ({float}, {float, int}):
        # A balance that was summed in floats is off in its last digits.
        return math.isclose(due, found, rel_tol=1e-12, abs_tol=1e-12 if 0 in (due, found) else 0)
    return bool(jsontext.canonical(due) == jsontext.canonical(found))


def _shown(value: Any) -> str:
    return "absent" if value is None else excerpt(jsontext.dumps(value), 200)
