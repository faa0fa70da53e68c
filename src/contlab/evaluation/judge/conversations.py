"""A judge rates each turn of a conversation from 1 to 10, as in MT-Bench."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from contlab.errors import InputError
from contlab.evaluation.judge.asking import Exhibit, anonymous, question, ruling
from contlab.evaluation.plan import Judge, Notice, Plan, Variant
from contlab.evaluation.records import Item
from contlab.evaluation.suite import Outcome
from contlab.models.calls import Message, Model, Reply
from contlab.models.client import ModelClient, ReplyJournal

_LOWEST, _HIGHEST = 1, 10
_TASK = "{rubric}\n\nRate only the last RESPONSE. Earlier turns are there as its context."
_WITH_REFERENCE = (
    " Each REFERENCE is a trusted answer to the REQUEST before it. Check the response against "
    "it, name any mistake, and let correctness weigh most."
)
_FORM = json.dumps({"reason": "a few sentences", "rating": f"{_LOWEST} to {_HIGHEST}"})
_BRACKETED = re.compile(r"\[\[(\d{1,2}(?:\.\d{1,2})?)\]\]")
_OTHER_REFERENCES = Notice(
    code="references_missing",
    message="The protocol judges math, reasoning and coding against GPT-4's answers, and these "
    "are not beside the questions as reference_answer/gpt-4.jsonl. The judge gets the questions' "
    "own short references where there are any, so those ratings may differ from published ones.",
)


def is_rated(item: Item) -> bool:
    """Each of its turns has a `rating`: an object, perhaps with a `reference`."""
    turns = item.script.get("turns")
    return bool(turns) and all(
        isinstance(turn, dict) and isinstance(turn.get("rating"), dict) for turn in turns or ()
    )


def check(plan: Plan, items: Iterable[Item]) -> None:
    for item in filter(is_rated, items if plan.suite == "multi-turn" else ()):
        if not plan.judge:
            raise InputError("A judge rates these conversations. Name one with --judge MODEL.")
        if any(turn["rating"].get("stand_in") for turn in item.script["turns"]):
            plan.warnings.append(_OTHER_REFERENCES)
            return


def for_item(variant: Variant, item: Item) -> Variant:
    """With the conversation's own temperature, unless the user gave one."""
    if is_rated(item) and (own := item.script["turns"][0].get("temperature")):
        return variant.model_copy(update={"params": {"temperature": own} | variant.params})
    return variant


def questions(
    plan: Plan, judge: Judge, item: Item, replies: Sequence[Reply]
) -> Iterator[list[Message]]:
    """One for each turn, which shows the conversation up to there."""
    shown: list[Exhibit] = []
    task = _TASK.format(rubric=judge.rubric)
    for number, (turn, reply) in enumerate(zip(item.script["turns"], replies, strict=True), 1):
        reference = turn["rating"].get("reference")
        shown.append(Exhibit(f"REQUEST {number}", turn["user"]))
        shown += [Exhibit(f"REFERENCE {number}", reference)] if reference else []
        said = anonymous(reply.text, (variant.model for variant in plan.variants))
        shown.append(Exhibit(f"RESPONSE {number}", said))
        yield question(task + _WITH_REFERENCE * bool(reference), _FORM, shown)


async def rated(
    client: ModelClient,
    model: Model,
    journal: ReplyJournal,
    key: str,
    asked: Iterator[list[Message]],
) -> Outcome:
    """There is no pass mark. The score is the mean rating, moved to the range from 0 to 1."""
    ratings, reasons = [], []
    for number, chat in enumerate(asked, 1):
        as_json = partial(_as_json, material=chat[-1]["content"])
        rating, reason = await ruling(
            client, model, journal, f"{key}/t{number}", chat, _read, as_json
        )
        ratings.append(rating)
        reasons.append(f"Rated {rating:g}. {reason}".strip())
    return Outcome(
        score=(fmean(ratings) - _LOWEST) / (_HIGHEST - _LOWEST),
        metrics={"rating": fmean(ratings), **{f"turn_{n}": r for n, r in enumerate(ratings, 1)}},
        detail={"turns": [{"message": reason} for reason in reasons]},
    )


def _read(said: dict[str, Any]) -> tuple[float, str]:
    given = str(said.get("rating", said.get("score")))
    if not (re.fullmatch(r"\d{1,2}(\.\d+)?", given) and _LOWEST <= float(given) <= _HIGHEST):
        raise ValueError(f"it gives no rating from {_LOWEST} to {_HIGHEST}")
    return float(given), str(said.get("reason", ""))[:2000].encode(errors="replace").decode()


def _as_json(reply: Reply, material: str) -> Reply:
    """A judge that was tuned on MT-Bench writes `[[7]]`. One that the material holds is a quote."""
    marks = {mark for mark in _BRACKETED.findall(reply.text) if f"[[{mark}]]" not in material}
    if len(marks) != 1 or '"rating"' in reply.text:
        return reply
    return replace(reply, text=json.dumps({"reason": reply.text, "rating": marks.pop()}))
