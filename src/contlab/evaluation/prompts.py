"""From an item and a variant's templates to the messages that a model is sent."""

import re
from collections.abc import Callable

from contlab.errors import InputError, suggest
from contlab.evaluation.records import AS_TYPED, Item
from contlab.models.calls import Message

_FIELD = re.compile(r"\{\{([^{}\n]+)\}\}|\{([^{}\n]+)\}")
_NAME = re.compile(r"[^\W\d]\w*")
_LATEX_COMMAND = re.compile(r"\\[A-Za-z]+\Z")


def messages(item: Item, prompt: str | None, system: str | None) -> list[Message]:
    """`prompt` builds the last user message. `system` stands before any of the item's own."""
    chat = _asked(item, prompt)
    if not system:
        return chat
    if chat[0]["role"] == "system" and isinstance(chat[0].get("content"), str):
        return [{**chat[0], "content": f"{system}\n\n{chat[0]['content']}"}, *chat[1:]]
    return [{"role": "system", "content": system}, *chat]


def _asked(item: Item, prompt: str | None) -> list[Message]:
    if not isinstance(item.input, list):
        if not (text := fill(prompt, item, item.input) if prompt else item.input):
            raise InputError(f"Item {item.id!r} has no input. Use --input or --prompt.")
        return [{"role": "user", "content": text}]
    if not prompt:
        return list(item.input)
    *history, last = item.input
    if last["role"] != "user" or not isinstance(last.get("content"), str):
        raise InputError(
            f"--prompt rewrites a last message of text from the user; item {item.id!r} has none."
        )
    return [*history, {**last, "content": fill(prompt, item, last["content"])}]


def fill(template: str, item: Item, asked: str | None) -> str:
    values = column_values(item, asked)
    text, used = substitute(template, values, lambda name: _unknown(name, item, values))
    if not used:
        raise InputError(
            "The prompt names no column, so every item would be asked the same. "
            f"Put one of {listed(values)} in it, or give a fixed instruction with --system."
        )
    return text


def substitute(
    template: str, values: dict[str, str], unknown: Callable[[str], InputError] | None = None
) -> tuple[str, list[str]]:
    """The template with values in place of `{name}`, put in in one pass, and the names it used.

    `{{name}}` is a literal `{name}`. JSON and LaTeX braces stay text, and so, without `unknown`,
    does a name that has no value.
    """
    used = []

    def replace(match: re.Match[str]) -> str:
        name = (match[1] or match[2]).strip().lower()
        if match[1]:
            return match[0][1:-1] if name in values or _NAME.fullmatch(name) else match[0]
        if name in values:
            used.append(name)
            return values[name]
        before = template[max(0, match.start() - 32) : match.start()]
        if unknown and _NAME.fullmatch(name) and not _LATEX_COMMAND.search(before):
            raise unknown(match[2])
        return match[0]

    return _FIELD.sub(replace, template), used


def column_values(item: Item, asked: str | None) -> dict[str, str]:
    """What a prompt may quote, with `asked` as the input. The target is not among them."""
    values: dict[str, str] = item.tags | item.script.get(AS_TYPED, {})
    if asked is not None or "input" in item.columns:
        values = {"input": asked or ""} | values | {item.columns.get("input", "input"): asked or ""}
    return values | {"id": item.id} | ({"cluster": item.cluster} if item.cluster else {})


def _unknown(name: str, item: Item, values: dict[str, str]) -> InputError:
    hidden = (item.columns.get("target"), "target", "expect", "verifier")
    if name.strip().lower() in hidden and (item.target is not None or item.verifier or item.script):
        problem = f"{{{name}}} in the prompt would show the model the answer."
    else:
        problem = f"The prompt has {{{name}}}, but item {item.id!r} has no such column."
        problem += suggest(name.lower(), values)
    return InputError(
        f"{problem} A prompt can use {listed(values)}. For literal braces, write {{{{{name}}}}}."
    )


def listed(values: dict[str, str]) -> str:
    return ", ".join(f"{{{name}}}" for name in values)


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content)
