"""Tool calls in a model's own text, as JSON, which is how Qwen 3 and Llama 3 write them."""

import hashlib
import json
import re
from typing import Any

from contlab.models.calls import Message, Reply, ToolCall

# A marker that is a special token is gone from the text, which then starts with the JSON.
_OPENING = re.compile(r"(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|\A)\s*+(?=[\[{])")
_CLOSING = re.compile(r"\s*+(?:</tool_call>|;)?")
_THOUGHT_END = "</think>"


def read_calls(reply: Reply) -> None:
    """Move the calls out of the text. One that does not parse stays there, for the suite to see."""
    thought, end, rest = reply.text.rpartition(_THOUGHT_END)
    kept, found = [thought, end], []
    while opening := _OPENING.search(rest):
        try:
            value, stop = json.JSONDecoder().raw_decode(rest, opening.end())
        except (ValueError, RecursionError):
            value, stop = None, opening.end() + 1
        calls = value if isinstance(value, list) else [value]
        if not (calls and all(map(_is_call, calls))):
            break
        found += calls
        kept.append(rest[: opening.start()])
        rest = _CLOSING.sub("", rest[stop:], count=1)
    if found:
        set_calls(reply, found, "".join([*kept, rest]))


def set_calls(reply: Reply, calls: list[dict[str, Any]], rest: str) -> None:
    reply.tool_calls = tuple(_call(each, f"{n} {reply.text}") for n, each in enumerate(calls))
    reply.text = rest.strip()


def for_template(message: Message) -> Message:
    """Templates take a call's arguments as an object, where the wire has JSON text."""
    calls = [
        call
        | {"function": call["function"] | {"arguments": _object(call["function"]["arguments"])}}
        for call in message.get("tool_calls") or ()
    ]
    return message | {"tool_calls": calls} if calls else message


def _object(arguments: Any) -> Any:
    try:
        return json.loads(arguments)
    except (ValueError, TypeError):
        return arguments


def _is_call(value: Any) -> bool:
    named = isinstance(value, dict) and isinstance(value.get("name"), str)
    return named and ("arguments" in value or "parameters" in value)


def _call(value: dict[str, Any], seed: str) -> ToolCall:
    arguments = value.get("arguments", value.get("parameters"))
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    # Mistral's template takes only ids of nine letters and digits.
    id = hashlib.sha256(ascii(seed).encode()).hexdigest()[:9]
    name, text = (each.encode(errors="replace").decode() for each in (value["name"], text))
    return ToolCall(id, name, text)
