"""What the columns mean: one row becomes one item."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any
from unicodedata import normalize

from contlab.errors import InputError, located, suggest
from contlab.evaluation.datasets.rows import (
    Cells,
    as_json,
    as_text,
    lone_surrogate,
    parse_json,
)
from contlab.evaluation.records import AGENT_COLUMNS, AS_TYPED, Item
from contlab.formats.tabular import NumberText, is_unicode
from contlab.models.calls import Message
from contlab.verifiers.jsontext import is_json
from contlab.verifiers.targets import elements

INPUT_NAMES = ("input", "prompt", "question", "messages")
TARGET_NAMES = ("target", "answer", "expected", "gold")

_OTHER_NAMES = ("id", "verifier", "cluster", "tools", "expect", "turns", *AGENT_COLUMNS)
_ROLES = ("system", "developer", "user", "assistant", "tool")
_LONGEST_LABEL = 64  # characters; a longer tag is prose for a prompt, and stays as typed
_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


class ColumnError(InputError):
    """A column is not there at all."""


@dataclass(slots=True)
class Columns:
    input: str | None = None
    target: str | None = None
    """One column or, for an object with a field from each, several with commas between."""
    replies: tuple[str, ...] = ()
    """The lower-case names of the columns that hold replies made elsewhere."""
    acts: bool = False
    """The run has tools to run, so an agent's columns are no tags."""
    asks_nothing: bool = False
    """Every reply exists already, so an item needs no input."""
    _inputs: tuple[str, ...] = field(init=False)
    _targets: tuple[str, ...] = field(init=False)
    _fields: list[str] = field(init=False)

    def __post_init__(self) -> None:
        chosen = [name.strip().lower() if name else None for name in (self.input, self.target)]
        if chosen[0] and chosen[0] == chosen[1]:
            raise InputError(f"--input and --target both name {self.input!r}. Choose two columns.")
        self._inputs, self._targets = (
            (own,) if own else tuple(name for name in usual if name not in chosen)
            for own, usual in zip(chosen, (INPUT_NAMES, TARGET_NAMES), strict=True)
        )
        self._fields = [name.strip() for name in self._targets[0].split(",")] if self.target else []

    def knows(self, name: str) -> bool:
        return name in (*self._inputs, *self._targets, *_OTHER_NAMES, *self.replies, *self._fields)

    def item(self, row: Mapping[Any, Any], number: int, needs_input: bool) -> Item:
        values = {str(name).strip().lower(): value for name, value in row.items()}
        if len(values) < len(row):
            raise InputError(f"two columns have one name, among {_listed(row)}. Rename one.")
        given = self._take_replies(values) if self.replies else {}
        if len(self._fields) > 1 and values.keys() >= {*self._fields}:
            values[self._targets[0]] = {
                name: values.pop(name) for name in dict.fromkeys(self._fields)
            }
        roles = self._roles(values, row, needs_input and not self.asks_nothing)
        item = Item(label(as_text(values.get("id"))), "", None, columns=roles, given=given)
        roles |= {"id": "id"} if item.id else {}
        item.id = item.id or str(number)
        item.cluster = label(as_text(values.get("cluster"))) or None
        if "input" in roles:
            item.input = _input(values[roles["input"]], in_cell=isinstance(row, Cells))
        if "target" in roles and (target := as_text(values[roles["target"]])).strip():
            item.target = target
            if not isinstance(value := values[roles["target"]], str) or isinstance(
                value, NumberText
            ):
                item.decimal_mark = "." if "." in target and '"' not in target else None
                item.listed = "value" if target.startswith("[") else None
            elif isinstance(row, Cells) and elements(target):
                item.listed = "cell"
        for name in (*roles.values(), "id", "cluster"):
            values.pop(name, None)
        item.verifier = _structure("verifier", values.pop("verifier", None))
        item.script = _take_script(values, self.acts)
        if needs_input and item.input is None and "turns" not in item.script:
            if not self.asks_nothing:
                empty = roles.get("input", "turns")
                raise InputError(f"{empty!r} is empty. Fill or remove the row.")
            item.input = f"(item {item.id})"
        item.hash = _content_hash(item, _tag(item, values))
        return item

    def _take_replies(self, values: dict[str, Any]) -> dict[str, Any]:
        if self.input and self._inputs[0] in self.replies:
            raise InputError(f"--input names {self.input!r}, which holds the replies.")
        given = {name: as_json(values[name]) for name in self.replies if name in values}
        for name in given.keys() - {*self._fields}:
            del values[name]
        digest(given)  # refuses what cannot be stored
        return given

    def _roles(
        self, values: dict[str, Any], row: Mapping[Any, Any], needs_input: bool
    ) -> dict[str, str]:
        roles = {}
        for role, names, chosen in (
            ("input", self._inputs, self.input),
            ("target", self._targets, self.target),
        ):
            for name in names:
                if name in values:
                    roles[role] = name
                    break
            else:
                if chosen:
                    raise ColumnError(
                        f"no column {chosen!r}; the columns are {_listed(row)}."
                        f"{suggest(names[0], values)} Name one of them with --{role}."
                    )
        if needs_input and "input" not in roles and "turns" not in values:
            raise ColumnError(
                f"no column input, prompt or question; the columns are {_listed(row)}. "
                "Name the one to ask with --input, or build it from several with --prompt."
            )
        return roles


def digest(value: Any) -> str:
    try:
        return blake2b(_canonical(value).encode(), digest_size=8).hexdigest()
    except UnicodeEncodeError as error:
        raise lone_surrogate() from error


def _content_hash(item: Item, tags: dict[str, str]) -> str:
    """An id, a further tag or another verifier leaves an item the same item."""
    asked = item.input
    script = {name: value for name, value in item.script.items() if name != AS_TYPED}
    if asked is None and "turns" not in script:
        script = {name: value for name, value in tags.items() if value}
    return digest([asked, item.verifier if item.target is None else item.target, script])


def _listed(row: Mapping[Any, Any]) -> str:
    return ", ".join(str(name)[:60] for name in list(row)[:40]) or "none"


def label(text: str) -> str:
    """Stray spaces, or accents stored another way, do not make a second id or slice."""
    if text.isascii():
        return text.strip()
    if not is_unicode(text):
        raise lone_surrogate()
    return normalize("NFC", text.strip())


def _tag(item: Item, values: dict[str, Any]) -> dict[str, str]:
    for name, value in values.items():
        text = as_text(value)
        tidy, tag = label(text), label(name)
        item.tags[tag] = tidy if len(tidy) <= _LONGEST_LABEL else text
        if isinstance(value, NumberText) or not isinstance(as_json(value), str | None):
            item.structured += (tag,) * is_json(tidy)
        if tidy != text and len(tidy) <= _LONGEST_LABEL:
            item.script.setdefault(AS_TYPED, {})[tag] = text
    return item.tags


def _input(value: Any, in_cell: bool) -> str | list[Message] | None:
    if not isinstance(value, str):
        value = as_json(value)
    elif in_cell and value.lstrip().startswith("[") and '"role"' in value:
        value = _messages_in_cell(value)
    if isinstance(value, list):
        return _messages(value) or None
    text = as_text(value)
    return text if text.strip() else None


def _messages_in_cell(text: str) -> Any:
    try:
        value = as_json(parse_json(text))
    except InputError:
        return text
    is_chat = all(isinstance(one, dict) and "role" in one and "content" in one for one in value)
    return value if is_chat else text


def _messages(messages: list[Any]) -> list[Message]:
    for number, message in enumerate(messages, 1):
        if not (isinstance(message, dict) and message.get("role") in _ROLES and _says(message)):
            raise InputError(
                f"message {number} of the input needs a role ({', '.join(_ROLES)}) and content, "
                'as in {"role": "user", "content": "…"}.'
            )
    return messages


def _says(message: dict[str, Any]) -> bool:
    """Its content is text or a list of parts. A message that calls a tool needs none."""
    content, calls = message.get("content"), message.get("tool_calls")
    if calls and not (isinstance(calls, list) and all(isinstance(each, dict) for each in calls)):
        return False
    if isinstance(content, list):
        return all(isinstance(p, dict) and isinstance(p.get("text"), str | None) for p in content)
    return isinstance(content, str) or bool(calls and not content)


def _structure(name: str, value: Any) -> Any:
    """A column that holds JSON, as a value or as text. A bare word stays a word."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with located(f"column {name!r}"):
            value = parse_json(value)
    if value is None:
        return None
    value = as_json(value)
    return label(value) or None if isinstance(value, str) else value


def _take_script(values: dict[str, Any], acts: bool) -> dict[str, Any]:
    """Outside a conversation, routing or an agent's run, `system` and `tools` are ordinary tags."""
    if not values:
        return {}
    routes = "expect" in values or '"name"' in as_text(values.get("tools"))
    if not (acts or routes or "turns" in values):
        return {}
    for name in list(values) if acts else ():
        if (joined := "_".join(name.replace("-", " ").split())) in AGENT_COLUMNS:
            values[joined] = values.pop(name)
    if acts and as_text(values.get("state")).lstrip().startswith("{"):
        values.setdefault("initial_state", values.pop("state"))
    names = ("tools", "expect", "turns", *(AGENT_COLUMNS if acts else ()))
    script = {name: _structure(name, values.pop(name, None)) for name in names}
    script["system"] = as_text(values.pop("system", None)) or None
    return {name: value for name, value in script.items() if value is not None}
