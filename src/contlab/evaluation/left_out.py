"""Warn of columns that belong to the question, and that a model would never see."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from contlab import regexes
from contlab.errors import InputError
from contlab.evaluation.datasets.rows import parse_json
from contlab.evaluation.plan import Notice, Plan, Variant
from contlab.evaluation.prompts import column_values, messages
from contlab.evaluation.records import CHOICE_COLUMNS, Item
from contlab.models.imports import is_reference
from contlab.models.stored import stored_source

# Both match a name without its spaces, hyphens and underscores.
_TEXT = regexes.lazy(
    r"(answer|mcq?|multiple)?(option|choice)s?([a-j]|\d+|texts?|list)?"
    r"|(op|answer)?[a-j]|answer\d|(ending|alternative|candidate)s|(ending|sol)\d|possibleanswers"
    r"|(retrieved|retrieval|reference|source|reading)?"
    r"(context|ctx|passage|paragraph|document|article)s?(\d+|text)?"
    r"|story|background|premise|hypothesis|table|instructions?|question"
)
_MEDIA = regexes.lazy(
    r"(question|input)?(image|img|picture|photo|figure|diagram|screenshot|audio|video)s?"
    r"(\d+|urls?|uri|paths?|file|filename|name|bytes|base64|b64|data)?"
)
_OPTION = regexes.lazy(r"(op|answer)?([a-j]|\d)")
_FILE = regexes.lazy(r"://|^data:|\.\w{3,4}\b|\(\d+ bytes\)|^[\w+/=]{64,}$")


def noting_left_out(items: Iterable[Item], plan: Plan) -> Iterator[Item]:
    """Pass the items through, and at their end set `plan.warnings`."""
    unseen: dict[str, dict[str, None]] = {variant.name: {} for variant in plan.variants}
    asked = [variant for variant in plan.variants if not _builds_its_own_prompt(variant)]
    files: dict[str, None] = {}
    for item in items:
        yield item
        if not (names := _question_columns(tuple(item.tags), item.columns.get("input"))):
            continue
        used = {spec.target for spec in plan.metrics.values()}
        used |= {*CHOICE_COLUMNS} if plan.suite == "loglikelihood" else set()
        names = [name for name in names if name not in used]
        values = column_values(item, None)
        attached = [name for name in names if _is_file(name, values[name])]
        if asked and plan.suite != "image" and not _has_attachment(item):
            files |= dict.fromkeys(attached)
        for variant in asked:
            known = unseen[variant.name]
            if open_names := [name for name in names if name not in (*known, *attached)]:
                sent = _sent(item, variant)
                known |= {name: None for name in open_names if not _holds(sent, values[name])}
    others = [each for each in plan.warnings if each.code != "column_left_out"]
    plan.warnings = [*others, *_unseen_text(unseen, plan), *_unseen_files(files)]


def _builds_its_own_prompt(variant: Variant) -> bool:
    """What an application or a reply made elsewhere was shown cannot be seen from here."""
    return bool(stored_source(variant.model)) or is_reference(variant.model)


@lru_cache(maxsize=64)  # the rows of a dataset have few different sets of columns
def _question_columns(tags: tuple[str, ...], asked: str | None) -> list[str]:
    bare = {_bare(name): name for name in tags}
    options = {name for name in bare if _OPTION.fullmatch(name)}
    if not any(name[-1] in "a1" and name[:-1] + chr(ord(name[-1]) + 1) in bare for name in options):
        # A letter names an option only in a series: A, B and so on.
        bare = {key: name for key, name in bare.items() if key not in options}
    if asked and asked not in ("input", "prompt") and not _TEXT.fullmatch(_bare(asked)):
        bare.pop("question", None)  # --input chose another wording of it
    return [name for key, name in bare.items() if _TEXT.fullmatch(key) or _MEDIA.fullmatch(key)]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _is_file(name: str, value: str) -> bool:
    return bool(_MEDIA.fullmatch(_bare(name)) and _FILE.search(value))


def _has_attachment(item: Item) -> bool:
    chat = item.input if isinstance(item.input, list) else []
    parts = (
        part for each in chat if isinstance(each.get("content"), list) for part in each["content"]
    )
    return any(isinstance(part, dict) and part.get("type") != "text" for part in parts)


def _sent(item: Item, variant: Variant) -> str:
    sent = [variant.system, item.script.get("system"), item.script.get("turns")]
    with suppress(InputError):  # a scenario has no input, and a bad prompt is reported elsewhere
        sent += [each.get("content") for each in messages(item, variant.prompt, None)]
    return " ".join(" ".join(_texts(sent)).split())


def _holds(sent: str, value: str) -> bool:
    """Whether the value is in the text: whole or, for a list or an object, piece by piece."""
    if " ".join(value.split()) in sent:
        return True
    with suppress(InputError):
        if value.startswith(("[", "{")):
            return all(" ".join(text.split()) in sent for text in _texts(parse_json(value)))
    return False


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif value is not None:
        yield str(value)


def _unseen_text(unseen: dict[str, dict[str, None]], plan: Plan) -> Iterator[Notice]:
    variants: dict[tuple[str, ...], list[str]] = {}
    for variant, names in unseen.items():
        if names:
            variants.setdefault(tuple(names), []).append(variant)
    for columns, blind in variants.items():
        whose = "" if len(blind) == len(unseen) else f" of {', '.join(blind)}"
        example = " ".join(f"{{{name}}}" for name in ("input", *columns))
        fix = "in a turn" if plan.suite == "multi-turn" else f"in --prompt, as in '{example}'"
        yield Notice(
            code="column_left_out",
            message=f"The prompt{whose} leaves out {_named(columns)}, so the model may be scored "
            f"on a question that it sees only in part. Put what it needs {fix}.",
        )


def _unseen_files(columns: dict[str, None]) -> Iterator[Notice]:
    if columns:
        yield Notice(
            code="column_left_out",
            message=f"No file from {_named(tuple(columns))} is sent, so the model may be scored on "
            "what it cannot see. Give the input as chat messages, with an image_url part.",
        )


def _named(columns: tuple[str, ...]) -> str:
    return f"the column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns))}"
