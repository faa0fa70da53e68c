"""What an agent is told and how its calls are read: in the prompt, or natively."""

import re
from collections.abc import Sequence
from typing import Any

from contlab.errors import suggest
from contlab.evaluation.acting.trajectory import Step, ToolUse
from contlab.evaluation.routing.contract import Offer, arguments_of
from contlab.evaluation.routing.tools import Tool, names_of
from contlab.models.calls import Message, Reply, ToolCall
from contlab.verifiers import jsontext
from contlab.verifiers.base import excerpt

_FORM = '{"tool": "<its name>", "arguments": {"<argument>": <value>}}'
_CONTRACT = """\
You can use these tools:
{catalogue}

To call a tool, reply with a JSON object and nothing else: {form}
For several calls at once, put each on a line of its own. You will be sent the results.
When you need no more calls, give your answer in plain text."""
_ARGUMENT_KEYS = ("arguments", "args", "parameters")
_BROKEN_CALL = re.compile(
    r"""\{\s*["']?tool["']?\s*:|["']arguments["']\s*:\s*\{|<function=|<\|python_tag\|>"""
)
_CALL_TAG = re.compile(r"<\|?tool_?call|\[TOOL_CALLS\]|```tool_(?:call|code)")


def instructions(offer: Offer) -> str | None:
    if offer.native:
        return None
    catalogue = "\n".join(jsontext.dumps(tool.declared(tool.name)) for tool in offer.tools)
    return _CONTRACT.format(catalogue=catalogue or "(none)", form=_FORM)


def calls_in(reply: Reply, offer: Offer, earlier: Sequence[ToolUse]) -> list[ToolUse]:
    """None for a final answer. One that cannot be run has its error already."""
    if reply.finish == "malformed":
        return [_invalid("", None, "The provider could not read the call.")]
    if reply.tool_calls:
        return [_named(call.name, arguments_of(call), offer.tools) for call in reply.tool_calls]
    calls, rest = _written_calls(reply.text, offer.tools)
    made = [(each.tool, each.arguments) for each in earlier if each.status == "ok"]
    if calls and all((c.tool, c.arguments) in made for c in calls) and _quotes(reply.text):
        return []
    is_broken = _BROKEN_CALL.search(rest) or (not calls and _CALL_TAG.search(rest))
    if offer.native and (calls or is_broken):
        return [_invalid("", None, "The call is written as text. Make it as a function call.")]
    if is_broken:
        calls.append(_invalid("", None, f"The call is not valid JSON of the form {_FORM}."))
    return calls


def _written_calls(text: str, tools: Sequence[Tool]) -> tuple[list[ToolUse], str]:
    """The calls in a text, and what else in it might be a try at one."""
    calls, rest = list[ToolUse](), list[str]()
    for piece in jsontext.embedded(text):
        value = jsontext.loads(piece) if jsontext.is_json(piece) else None
        found = [_written(each, tools) for each in (value if isinstance(value, list) else [value])]
        calls += filter(None, found)
        before, _, text = text.partition(piece)
        rest += [before, piece] if not all(found) and '"arguments"' in piece else [before]
    return calls, "".join([*rest, text])


def _written(value: Any, tools: Sequence[Tool]) -> ToolUse | None:
    """Ours, or the {name, arguments} that many models are trained to write."""
    if not isinstance(value, dict):
        return None
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    name, offered = value.get("tool"), [tool.name for tool in tools]
    if name is None and key and "description" not in value and value.get("name") in offered:
        name = value["name"]
    if not isinstance(name, str) or not (key or name in offered or len(value) == 1):
        return None
    given = value[key] if key else {k: v for k, v in value.items() if k != "tool"}
    text = given if isinstance(given, str) else jsontext.dumps(given)
    return _named(name, arguments_of(ToolCall("", name, text)), tools)


def _quotes(text: str) -> bool:
    """Whether each object stands inside a sentence, as in a report of what was done."""
    lines = [line.strip() for line in text.splitlines()]
    return not any(line.startswith(("{", "[", "<")) or line.endswith("}") for line in lines)


def _named(name: str, arguments: dict[str, Any] | None, tools: Sequence[Tool]) -> ToolUse:
    names = names_of(tools)
    if name not in names:
        name, known = excerpt(name), [tool.name for tool in tools]
        hint = suggest(name, known) or f" The tools are: {', '.join(known) or 'none'}."
        return _invalid(name, arguments, f"There is no tool {name!r}.{hint}")
    if arguments is None:
        return _invalid(names[name], None, "The arguments are not a JSON object.")
    return ToolUse(names[name], arguments)


def _invalid(tool: str, arguments: dict[str, Any] | None, why: str) -> ToolUse:
    return ToolUse(tool, arguments, f"Error: {why}", "invalid")


def told(step: Step) -> str:
    """A step's results, as one text."""
    return "\n\n".join(
        f"Result of {call.tool}: {call.result}" if call.tool else call.result for call in step.calls
    )


def exchange(reply: Reply, step: Step, offer: Offer, history: Sequence[Message]) -> list[Message]:
    """A reply and its results. A bad call must not make the next request invalid."""
    carried = (reply.finish == "stop" and reply.carried) or {}
    if not (offer.native and reply.tool_calls and reply.finish == "stop"):
        said = reply.shown if reply.shown.strip() else "(no reply)"
        return [
            {"role": "assistant", "content": said, **({} if reply.tool_calls else carried)},
            {"role": "user", "content": told(step)},
        ]
    used = {message.get("tool_call_id") for message in history}
    made, results = [], []
    for call, use in zip(reply.tool_calls, step.calls, strict=True):
        used.add(call_id := call.id if call.id and call.id not in used else f"call{len(used):05}")
        name = Tool(use.tool or "unnamed", "", {}).wire_name
        function = {"name": name, "arguments": jsontext.dumps(use.arguments or {})}
        signed = {"extra_content": call.extra_content} if call.extra_content else {}
        made.append({"id": call_id, "type": "function", "function": function, **signed})
        content = use.result or "(no output)"
        results.append({"role": "tool", "tool_call_id": call_id, "content": content})
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": made, **carried}
    return [message, *results]
