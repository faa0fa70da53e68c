"""One result as a person reads it: what was expected, what was asked, and what came back."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from contlab.analyze.annotations import Annotation, annotations_by_cell, overruled_kind
from contlab.errors import InputError
from contlab.evaluation.prompts import text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.stored import Evaluation, item_key
from contlab.evaluation.suite import Explanation
from contlab.evaluation.suites import suite_for
from contlab.models.calls import Message, Reply
from contlab.models.finishes import UNFINISHED


class TranscriptTurn(BaseModel):
    asked: str
    got: str
    expected: str = ""
    capability: str | None = None
    passed: bool | None = None
    kind: str | None = None
    message: str = ""


class Case(BaseModel):
    model: str
    item_id: str
    sample: int
    status: Literal["scored", "unscored", "error"]
    passed: bool | None
    score: float | None
    kind: str | None
    """After annotations."""
    classified_as: str | None
    """The classifier's own kind."""
    expected: str
    asked: str
    got: str
    image: str | None
    reason: str
    tags: dict[str, str]
    notes: list[str]
    transcript: list[TranscriptTurn]
    """Empty unless the item is a conversation."""


class Sent(NamedTuple):
    """With the system prompt, solved examples, tool contract and earlier turns."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None
    """Those declared to the provider, under `--tools native`."""

    def __str__(self) -> str:
        parts = [
            f"[{message['role']}]\n{text_of(message)}{as_text(message.get('tool_calls'))}"
            for message in self.messages
        ]
        return "\n\n".join(parts + [f"[tools]\n{as_text(self.tools)}"] * bool(self.tools))


class _Reached(Exception):
    def __init__(self, sent: Sent) -> None:
        self.sent = sent


def answers(evaluation: Evaluation, position: int) -> list[Case]:
    keys = [key for key, _ in evaluation.results.items(f"{item_key(position)}/")]
    return list(Cases(evaluation).at(keys))


class Cases:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._suite = evaluation, suite_for(evaluation.plan)
        self._variants = {variant.name: variant for variant in evaluation.plan.variants}
        self._annotations = annotations_by_cell(evaluation)

    def at(self, keys: Iterable[str]) -> Iterator[Case]:
        held, item = "", None
        for key in keys:
            if (wanted := key.partition("/")[0]) != held:
                held, item = wanted, self._evaluation.items.get(wanted)
            if item and (result := self._evaluation.results.get(key)):
                yield self._case(item, result, self._annotations.get(key, []))

    def every(self) -> Iterator[tuple[Item, Result, Case]]:
        """A stream, in the dataset's order."""
        items, held = self._evaluation.items.items(), ""
        for key, result in self._evaluation.results.items():
            while held != key.partition("/")[0]:
                held, item = next(items)
            yield item, result, self._case(item, result, self._annotations.get(key, []))

    def sent(self, item: Item, result: Result) -> Sent:
        """The cell's last request, rebuilt by the code that sent it from the stored replies."""
        earlier = result.replies[: len(item.script.get("turns", "1")) - 1]

        async def ask(
            messages: list[Message],
            tools: list[dict[str, Any]] | None = None,
            continuations: list[str] | None = None,
        ) -> Reply:
            if not earlier:
                raise _Reached(Sent(messages, tools))
            return earlier.pop(0)

        try:
            # Nothing is really awaited before the last request, so no event loop is needed.
            self._suite.attempt(item, self._variants[result.variant], ask).send(None)
        except _Reached as reached:
            return reached.sent
        raise AssertionError("a suite asks once for each turn")

    def sent_at(self, key: str) -> Sent:
        item = self._evaluation.items.get(key.partition("/")[0])
        result = self._evaluation.results.get(key)
        assert item and result
        return self.sent(item, result)

    def _case(self, item: Item, result: Result, log: list[Annotation]) -> Case:
        explained = self._explained(item, result)
        return Case(
            model=result.variant,
            item_id=result.item_id,
            sample=result.sample,
            status=result.status,
            passed=result.passed,
            score=result.score,
            kind=(log and overruled_kind(log)) or result.kind,
            classified_as=result.kind,
            expected=explained.expected,
            asked=explained.asked,
            got=explained.got,
            image=result.replies[-1].image if result.replies else None,
            reason=result.error or _reason(result.detail) or UNFINISHED.get(result.kind or "", ""),
            tags=item.tags,
            notes=[annotation.note for annotation in log if annotation.note],
            transcript=_transcript(item, result) if "turns" in item.script else [],
        )

    def _explained(self, item: Item, result: Result) -> Explanation:
        try:
            return self._suite.explain(item, self._variants[result.variant], result)
        except InputError:
            # The verifier may be a plug-in or an extra that this installation lacks.
            got = result.replies[-1].shown if result.replies else result.error or ""
            return Explanation(as_text(item.target or item.verifier), as_text(item.input), got)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return to_json(value, inf_nan_mode="null").decode()


def _reason(detail: dict[str, Any]) -> str:
    return str(detail.get("message") or detail.get("verdict", {}).get("message") or "")


def _transcript(item: Item, result: Result) -> list[TranscriptTurn]:
    verdicts = iter(result.detail.get("turns", ()))
    return [
        TranscriptTurn(**{**next(verdicts, {}), "asked": _spoken(turn), "got": reply.shown})
        for turn, reply in zip(item.script["turns"], result.replies, strict=False)
    ]


def _spoken(turn: Any) -> str:
    if not isinstance(turn, dict):
        return as_text(turn)
    return "\n".join(as_text(turn[part]) for part in ("tool_result", "user") if turn.get(part))
