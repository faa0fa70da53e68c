"""How tools are put to a model and its decision is read: in the prompt, or natively."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.routing.decisions import Abstention, Call, Decision, Unreadable, action_in
from contlab.evaluation.routing.tools import Tool, names_of
from contlab.formats.tabular import is_unicode
from contlab.models.calls import Reply, ToolCall
from contlab.verifiers import jsontext

_CONTRACT = """\
You can use these tools:
{catalogue}

{when} exactly one JSON object, in one of three forms.
To call a tool: {{"tool": "<its name>", "arguments": {{"<argument>": <value>}}}}
If no tool fits the request: {{"action": "BLOCK"}}
If a tool fits but the user has not given a required argument: {{"action": "DEFER"}}
{arguments}"""
_ALWAYS = "Reply with"
_IN_CONVERSATION = (
    "Answer in plain text when the user needs no further action, and you can answer from what "
    "you know or from a tool's result. Otherwise reply with"
)
_ARGUMENTS = "Give only the arguments that the user states, and never invent one."
_SEVERAL = "If the request needs several calls, make them all at once"
_NATIVE = (
    "Call a tool when one fits the request. If none fits, or the user has not given a required "
    f"argument, make no call and say so. {_ARGUMENTS}"
)
_MOST_OBJECTS = 200  # bounds the time spent on a reply that loops
_NAMING_KEYS = frozenset(
    {"tool", "name", "action", "function", "type", "tool_name", "function_name", "toolname"}
    | {"tool_call", "function_call", "call", "command", "method"}
)
_ARGUMENT_KEYS = frozenset({"args", "parameters", "params", "input", "argument", "tool_input"})
_OPENING = re.compile(r'\{\s*"')
_CALL_MARKUP = re.compile(
    r"""<\|?(?:tool_?call|function[_=]|python_tag|invoke\b)|\[TOOL_CALLS\]|```tool_(?:call|code)"""
    r"""|\{\s*["']?(?:tool|function|tool_name)["']?\s*:|["'](?:arguments|parameters)["']\s*:\s*[{"]"""
)
# A model that copies our own list of forms has decided nothing.
_ECHOED_FORM = re.compile(
    r"^(?:If no tool fits the request|If a tool fits but the user has not given a required "
    r'argument): \{"action": "\w+"\}',
    re.MULTILINE,
)
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,;]|\bor\b|```(?:json)?|</?tool_call>)*")
_LIST_MARKS = re.compile(r"(?:[\s,;\[\]*`-]|json|\d{1,3}[.)]|</?tool_call>)*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True, slots=True)
class Offer:
    tools: tuple[Tool, ...]
    native: bool
    several: bool = False
    """The model is told that it may make more than one call."""

    def __post_init__(self) -> None:
        if self.native and len({tool.wire_name for tool in self.tools}) < len(self.tools):
            raise InputError(
                "two tools' names differ only in characters that function calling does not take. "
                "Use letters, digits, _ and -, or --tools json."
            )

    def instructions(self, *, in_conversation: bool = False) -> str:
        if self.native:
            return f"{_NATIVE} {_SEVERAL}." if self.several else _NATIVE
        catalogue = "\n".join(jsontext.dumps(tool.declared(tool.name)) for tool in self.tools)
        when = _IN_CONVERSATION if in_conversation else _ALWAYS
        form = _CONTRACT.format(catalogue=catalogue or "(none)", when=when, arguments=_ARGUMENTS)
        return f"{form}\n{_SEVERAL}: write one such object a line." if self.several else form

    def declarations(self) -> list[dict[str, Any]] | None:
        """For `Request.tools`."""
        if self.native and self.tools:
            return [tool.declared(tool.wire_name) for tool in self.tools]
        return None

    def read(self, reply: Reply) -> Decision:
        if self.native or reply.tool_calls:
            return read_native(reply, self.tools)
        return read_contract(reply.text, self.tools, self.several)


def system_prompt(*parts: str | None) -> str | None:
    return "\n\n".join(filter(None, parts)) or None


@dataclass(frozen=True, slots=True)
class _Found:
    start: int
    end: int
    value: dict[str, Any]


def read_contract(text: str, tools: tuple[Tool, ...], several: bool = False) -> Decision:
    """The last contract object, or with `several` all of them.

    One on lines of its own outranks one inside a sentence.
    """
    text = _ECHOED_FORM.sub("", text)
    found = list(_objects(text))
    stated = [(each, said) for each in found if (said := _contract(each.value, tools)) is not None]
    if not stated:
        return _unreadable(text, found, tools)
    if several:
        decisions = _listed(text, stated)
    else:
        stated = [pair for pair in stated if _stands_alone(text, pair[0])] or stated
        decisions = list({str(said): said for said in _last_together(text, stated)}.values())
    calls = tuple(each for each in decisions if isinstance(each, Call))
    if len(calls) == len(decisions):
        return calls
    if len(decisions) == 1 and isinstance(decisions[0], Abstention):
        return decisions[0]
    return Unreadable("The reply lists several decisions and picks none.", attempted=bool(calls))


def read_native(reply: Reply, tools: tuple[Tool, ...]) -> Decision:
    if reply.tool_calls:
        names = names_of(tools)
        calls = [(names.get(call.name, call.name), arguments_of(call)) for call in reply.tool_calls]
        if any(arguments is None for _, arguments in calls):
            return Unreadable("The call's arguments are not a JSON object.", attempted=True)
        return tuple(Call(*call) for call in calls)
    unreadable = _unreadable(reply.text, list(_objects(reply.text)), tools)
    if unreadable.attempted:
        why = "The call is written as text, which the server did not take for a function call."
        return Unreadable(why, unreadable.names, attempted=True)
    return Abstention(None) if reply.text.strip() else unreadable


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None unless they are an object, or left out."""
    try:
        value = jsontext.loads(call.arguments.strip() or "{}")
    except ValueError:
        return None
    if value is None:
        return {}
    return value if isinstance(value, dict) and _is_sound(value) else None


def _is_sound(value: Any) -> bool:
    """Python reads NaN, 1e999 and half a character, which cannot be stored or sent back."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return False
    return is_unicode(text) and jsontext.is_json(text)


def _objects(text: str) -> Iterator[_Found]:
    at = 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OPENING.search(text, at)):
            return
        try:
            value, at = _DECODER.raw_decode(text, opening.start())
        except json.JSONDecodeError as error:
            at = max(error.pos, opening.end())  # a sound part of a broken object is not a decision
        except (ValueError, RecursionError):
            return
        else:
            if _is_sound(value):
                yield _Found(opening.start(), at, value)


def _contract(value: dict[str, Any], tools: tuple[Tool, ...]) -> Call | Abstention | None:
    if action := action_in(value.get("action")):
        return Abstention(action)
    name, arguments = value.get("tool"), value.get("arguments")
    if not isinstance(name, str) or action_in(name) or not isinstance(arguments, dict | None):
        return None
    tool = next((tool for tool in tools if tool.name == name), None)
    misplaced = value.keys() & (_ARGUMENT_KEYS | tool.properties.keys()) if tool else set()
    if tool and not tool.properties and arguments is None:
        misplaced |= value.keys() - {"tool", "arguments", "action", "reason", "reasoning"}
    return None if misplaced and not arguments else Call(name, arguments or {})


def _listed(text: str, stated: list[tuple[_Found, Call | Abstention]]) -> list[Call | Abstention]:
    """A call that is written twice is made twice, as when two dice are rolled."""
    rest = text
    for found, _ in stated:
        rest = rest[: found.start] + " " * (found.end - found.start) + rest[found.end :]
    alone = [said for found, said in stated if _stands_alone(rest, found, _LIST_MARKS)]
    return alone or [said for _, said in stated]


def _stands_alone(text: str, found: _Found, beside: re.Pattern[str] = _BETWEEN_OBJECTS) -> bool:
    before = text[text.rfind("\n", 0, found.start) + 1 : found.start]
    after = text[found.end :].partition("\n")[0]
    return bool(beside.fullmatch(before) and beside.fullmatch(after))


def _last_together(
    text: str, stated: list[tuple[_Found, Call | Abstention]]
) -> list[Call | Abstention]:
    """Objects with no prose between them are one answer. Prose parts a draft from the answer."""
    first = len(stated) - 1
    while first and _BETWEEN_OBJECTS.fullmatch(
        text, stated[first - 1][0].end, stated[first][0].start
    ):
        first -= 1
    return [said for _, said in stated[first:]]


def _unreadable(text: str, found: list[_Found], tools: tuple[Tool, ...]) -> Unreadable:
    offered = names_of(tools)
    words = {
        word if word in offered else word.removeprefix("functions.")  # OpenAI's models add it
        for each in found
        for word in _naming_words(each.value)
    }
    names = frozenset(filter(None, (offered.get(word) or action_in(word) for word in words)))
    attempted = bool(
        words & offered.keys()
        or _CALL_MARKUP.search(text)
        or offered.keys() & set(re.findall(r"(?m)^[\[`]*([\w.-]+)\(", text))
    )
    if names:
        why = f"The reply names {', '.join(sorted(names))}, but not as the contract asks."
    elif not text.strip():
        why = "The reply is empty."
    else:
        why = "No contract object can be read." if "{" in text else "The reply has no JSON object."
    return Unreadable(why, names, attempted)


def _naming_words(value: Any, depth: int = 0) -> Iterator[str]:
    """The places where other wrappers put a tool's name: under a key like `name`, or as a key."""
    if isinstance(value, list) and depth < 4:
        for each in value:
            yield from _naming_words(each, depth + 1)
    elif isinstance(value, dict) and depth < 4:
        for key, each in value.items():
            if isinstance(each, str) and key.lower() in _NAMING_KEYS:
                yield each
            elif isinstance(each, dict) and depth == 0:
                yield key
            if key not in _ARGUMENT_KEYS and key != "arguments":
                yield from _naming_words(each, depth + 1)
