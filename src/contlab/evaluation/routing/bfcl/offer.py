"""How BFCL's functions are put to a model, and its calls are read."""

import re
from dataclasses import dataclass, replace
from typing import Any

from contlab.evaluation.routing.bfcl.syntax import json_calls, python_calls
from contlab.evaluation.routing.contract import read_native
from contlab.evaluation.routing.decisions import Decision, Unreadable
from contlab.evaluation.routing.tools import Tool, names_of, read_tools
from contlab.models.calls import Reply
from contlab.verifiers import jsontext

_PROMPT = """\
Answer the request by calling one or more of these Python 3 functions:
{catalogue}

Write the calls as one Python list, with every argument named, and write nothing else:
[function_one(argument=value, other=value), function_two(argument=value)]
If no function fits, or the request lacks a required argument, make no call and say so."""
_CALL_TAG = re.compile(
    r"(?:<\|?tool_call\|?>|<\|python_tag\|>|\[TOOL_CALLS\])\s*+[\[{<]|<function=\w"
)


@dataclass(frozen=True, slots=True)
class BfclOffer:
    functions: list[dict[str, Any]]
    """As BFCL declares them, with Python's names for types."""
    native: bool
    stored: bool = False
    """The reply was made elsewhere, so its native calls are written down as JSON."""

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(
            read_tools([each | {"parameters": _typed(each.get("parameters"))}])[0]
            for each in self.functions
        )

    def instructions(self) -> str | None:
        return None if self.native else _PROMPT.format(catalogue=jsontext.dumps(self.functions))

    def declarations(self) -> list[dict[str, Any]] | None:
        named = {tool.wire_name: tool for tool in reversed(self.tools)} if self.native else {}
        return [tool.declared(name) for name, tool in reversed(named.items())] or None

    def read(self, reply: Reply) -> Decision:
        tools, text = self.tools, reply.text
        if not reply.tool_calls and (self.stored or not self.native):
            reply = replace(reply, tool_calls=json_calls(text) or ())
        if not reply.tool_calls and _CALL_TAG.search(text):
            why = "The reply has a call in the model's own markup, which was not taken for one."
            return Unreadable(why, attempted=True, marked=True)
        if reply.tool_calls or self.native:
            return read_native(reply, tools)
        if calls := python_calls(text):
            names = names_of(tools)
            return tuple(replace(call, tool=names.get(call.tool, call.tool)) for call in calls)
        otherwise = read_native(reply, tools)
        is_tried = isinstance(otherwise, Unreadable) and otherwise.attempted
        if is_tried or any(f"{tool.name}(" in text for tool in tools):
            return Unreadable("The reply tries a call, but is not a list of calls alone.")
        return otherwise


def _typed(schema: Any) -> Any:
    """Say what JSON Schema's types would hide from a model, and the checker holds against it."""
    if not isinstance(schema, dict):
        return schema
    typed = {key: value for key, value in schema.items() if key != "optional"}
    if typed.get("type") == "any":
        typed["type"] = "string"
    if typed.get("type") == "float":
        typed["description"] = f"{typed.get('description', '')} The type is float.".lstrip()
    if "items" in typed:
        typed["items"] = _typed(typed["items"])
    if isinstance(properties := typed.get("properties"), dict):
        typed["properties"] = {name: _typed(each) for name, each in properties.items()}
    return typed
