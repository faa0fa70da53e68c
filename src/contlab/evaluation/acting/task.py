"""What an item gives an agent, and what it expects of it."""

from dataclasses import dataclass
from typing import Any

from contlab.errors import InputError, located
from contlab.evaluation.acting.plan import AgentPlan, Source, mcp_source
from contlab.evaluation.datasets.rows import parse_json
from contlab.evaluation.records import Item
from contlab.evaluation.routing.decisions import Call, action_in
from contlab.models.imports import is_reference

_CALL_COLUMNS = (
    "expected_calls",
    "expected_tool_calls",
    "expected_tools",
    "expected_tool",
    "expect",
)
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "kwargs", "input")


@dataclass(frozen=True, slots=True)
class Task:
    sources: list[Source]
    offered: list[str] | None
    """The names of the tools that this item offers, if not all."""
    system: str | None
    initial_state: dict[str, Any]
    expected_calls: list[Call] | None
    expected_state: dict[str, Any] | None


def read_task(item: Item, agent: AgentPlan) -> Task:
    script = item.script
    if "turns" in script:
        raise InputError("an agent is given one request, so `turns` cannot be played with tools.")
    calls = next((script[name] for name in _CALL_COLUMNS if name in script), None)
    with located("`expected_calls`"):
        expected_calls = None if calls is None else _calls(calls)
    tools = _items(script.get("tools", []))
    code = [*filter(names_code, tools), *_items(script.get("toolbox", []))]
    offered = [_call(each).tool for each in tools if not names_code(each)]
    return Task(
        sources=_own_sources(code, script.get("mcp"), agent.dataset_folder) or agent.sources,
        offered=offered if offered or script.get("tools") == [] else None,
        system=script.get("system"),
        initial_state=_state(script, "initial_state") or {},
        expected_calls=expected_calls,
        expected_state=_state(script, "expected_state") or None,
    )


def names_code(value: Any) -> bool:
    return isinstance(value, str) and (value.endswith(".py") or is_reference(value))


def _own_sources(code: list[Any], server: Any, folder: str) -> list[Source]:
    if not all(isinstance(each, str) for each in code):
        raise InputError("`toolbox` names Python tools, as in tools.py or tools.py:lookup.")
    sources = [Source(python=each, folder=folder) for each in code]
    return sources + ([mcp_source(server, folder)] if server else [])


def _items(value: Any) -> list[Any]:
    """A list as a file has it: itself, words with commas between, or one value."""
    if isinstance(value, str):
        return [word.strip() for word in value.replace(";", ",").split(",") if word.strip()]
    return value if isinstance(value, list) else [value]


def _calls(value: Any) -> list[Call]:
    abstains = action_in(value.get("action") if isinstance(value, dict) else value)
    calls = [] if abstains else _items(value)
    for each in calls:
        # Arguments under a key that is not read would go unchecked, and so pass.
        known = {"tool", "name", "function", "id", "type", *_ARGUMENT_KEYS}
        if isinstance(each, dict) and (unknown := each.keys() - known):
            raise InputError(f"a call has {min(unknown)!r}. Put arguments under 'arguments'.")
    return list(map(_call, calls))


def _call(value: Any) -> Call:
    """Its name alone, {tool, arguments}, or a call as OpenAI and others log them."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    name, arguments = value, None
    if isinstance(value, dict):
        name = value.get("tool") or value.get("name") or value.get("function")
        arguments = next((value[key] for key in _ARGUMENT_KEYS if value.get(key)), None)
        arguments = parse_json(arguments) if isinstance(arguments, str) else arguments
    if not (isinstance(name, str) and name and "(" not in name) or not isinstance(
        arguments, dict | None
    ):
        raise InputError('each must be a tool\'s name, or {"tool": NAME, "arguments": {…}}.')
    # Parquet gives each call a null for the arguments of every other.
    return Call(name, arguments and {k: v for k, v in arguments.items() if v is not None})


def _state(script: dict[str, Any], column: str) -> dict[str, Any] | None:
    if not isinstance(state := script.get(column), dict | None):
        raise InputError(f'`{column}` must be a JSON object, such as {{"balance": 20}}.')
    return state
