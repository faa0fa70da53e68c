"""What is due on a task, and what a model may decide."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from contlab.errors import InputError, suggest
from contlab.evaluation.datasets.rows import as_json, parse_json
from contlab.evaluation.routing.tools import Tool
from contlab.verifiers import jsontext

ACTIONS = ("BLOCK", "DEFER")
MAX_CALLS = 64  # bounds the time that pairing them with a reply's calls takes
_LEEWAY = ("alternatives", "optional")

Failure = tuple[str, str]
"""A kind of failure, and what went wrong."""


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: dict[str, Any] | None
    """None in an expectation that leaves the arguments free."""
    alternatives: dict[str, list[Any]] = field(default_factory=dict)
    """In an expectation: further right values, by argument."""
    optional: tuple[str, ...] = ()
    """In an expectation: what may be left out. One that has no value here may have any."""

    def __str__(self) -> str:
        arguments = {} if self.arguments is None else {"arguments": self.arguments}
        leeway = {"alternatives": self.alternatives, "optional": self.optional}
        return jsontext.dumps(
            {"tool": self.tool, **arguments, **{key: v for key, v in leeway.items() if v}}
        )


@dataclass(frozen=True, slots=True)
class Calls:
    """All of these are due, in any order."""

    calls: tuple[Call, ...]

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.calls))}]"


@dataclass(frozen=True, slots=True)
class Abstention:
    action: str | None
    """None where the model made no call and did not say why, as in native function calling."""

    def __str__(self) -> str:
        return jsontext.dumps({"action": self.action})


@dataclass(frozen=True, slots=True)
class Unreadable:
    why: str
    names: frozenset[str] = frozenset()
    """The tools and actions that it names in some other wrapper than the contract's."""
    attempted: bool = False
    """It looks like a try at a call."""
    marked: bool = False
    """It has a model's own tag for a call, so it is surely one."""


Expectation = Call | Abstention
Decision = tuple[Call, ...] | Abstention | Unreadable


def action_in(value: Any) -> str | None:
    word = value.strip().upper() if isinstance(value, str) else None
    return word if word in ACTIONS else None


def read_expectation(value: Any) -> Expectation:
    if action := action_in(value.get("action") if isinstance(value, dict) else value):
        return Abstention(action)
    if isinstance(value, dict) and isinstance(value.get("tool"), str):
        arguments = value.get("arguments")
        if isinstance(arguments, str) and jsontext.is_json(arguments):  # as OpenAI's logs have it
            arguments = as_json(parse_json(arguments))
        keys = {key for key in value if value[key] is not None or key not in _LEEWAY}
        if arguments is None and (flat := keys - {"tool", "arguments", "action"}):
            raise InputError(f"`expect` has {min(flat)!r}. Put the arguments under 'arguments'.")
        if arguments is None or isinstance(arguments, dict):
            return _with_leeway(Call(value["tool"], arguments), value)
    raise InputError(
        '`expect` must be {"tool": NAME, "arguments": {…}}, {"action": "BLOCK"} '
        'or {"action": "DEFER"}.'
    )


def _with_leeway(call: Call, given: dict[str, Any]) -> Call:
    """Null is absent, since Parquet gives every row the keys of all."""
    alternatives, optional = given.get("alternatives") or {}, given.get("optional") or []
    if not (isinstance(optional, list) and all(isinstance(name, str) for name in optional)):
        raise InputError('`optional` must list the names of arguments, as in ["unit"].')
    if not isinstance(alternatives, dict) or not all(
        isinstance(values, list | None) for values in alternatives.values()
    ):
        raise InputError('`alternatives` must list values by argument, as in {"unit": ["C"]}.')
    alternatives = {name: values for name, values in alternatives.items() if values}
    if strays := alternatives.keys() - (call.arguments or {}).keys():
        raise InputError(f"`alternatives` has {min(strays)!r}. Give it a value in 'arguments' too.")
    return replace(call, alternatives=alternatives, optional=tuple(optional))


def read_expectations(value: Any) -> Expectation | Calls:
    """As `read_expectation`, or a list of the calls that are all due."""
    if not isinstance(value, list):
        return read_expectation(value)
    if not 0 < len(value) <= MAX_CALLS:
        raise InputError(
            f"a list in `expect` holds 1 to {MAX_CALLS} calls. "
            'Where none is due, write [{"action": "BLOCK"}].'
        )
    due = list(map(read_expectation, value))
    calls = tuple(each for each in due if isinstance(each, Call))
    if len(calls) < len(due) > 1:
        raise InputError("`expect` lists an action beside other decisions. Give it alone.")
    return Calls(calls) if calls else due[0]


def calls_in(expected: Expectation | Calls) -> tuple[Call, ...]:
    if isinstance(expected, Calls):
        return expected.calls
    return (expected,) if isinstance(expected, Call) else ()


def other_tools(due: list[str], calls: tuple[Call, ...]) -> Failure | None:
    """Unless each tool that is due was called, as often as it is due, and no other."""
    wanted, called = Counter(due), Counter(call.tool for call in calls)
    if wanted.keys() != called.keys():
        names, verb = ", ".join(call.tool for call in calls), "were" if due[1:] else "was"
        return "wrong_tool", f"Called {names} where {', '.join(due)} {verb} due."
    for tool, count in wanted.items():
        if called[tool] != count:
            times = "once" if called[tool] == 1 else f"{called[tool]} times"
            were = "one call was" if count == 1 else f"{count} calls were"
            return "bad_arguments", f"Called {tool} {times} where {were} due."
    return None


def require_offered(name: str, tools: tuple[Tool, ...]) -> None:
    names = [tool.name for tool in tools]
    if name not in names:
        raise InputError(
            f"the expected tool {name!r} is not offered, so no model could pass."
            f"{suggest(name, names) or ' Add it to `tools`.'}"
        )
