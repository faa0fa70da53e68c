"""One result as a person reads it: what was expected, what was asked, and what came back."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

from contlab.analyze.annotations import Annotation, annotations_by_cell, overruled_kind
from contlab.analyze.kinds import kind_of_error
from contlab.errors import InputError
from contlab.evaluation.acting.trajectory import Step, Trajectory
from contlab.evaluation.prompts import text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.stored import Evaluation, item_key
from contlab.evaluation.suite import Explanation
from contlab.models.calls import Message, Passage, Reply
from contlab.models.finishes import UNFINISHED
from contlab.models.stored import stored_source

_READ_AT_ONCE = 100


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
    """Empty unless the item is a conversation, or an agent's task."""
    trajectory: list[Step] = []
    """An agent's steps, each with its calls and their results."""
    end_state: dict[str, Any] | None = None
    contexts: list[Passage] | None = None
    """The passages that were retrieved, best first."""
    metrics: dict[str, float | list[float] | None] = {}
    metric_reasons: dict[str, str] = {}
    """Why a metric failed, or could not be measured."""

    def evidence(self) -> list[tuple[str, str]]:
        """Labelled texts: an agent's calls and end state, the passages, and the metrics."""
        found = [
            (f"Step {number}", f"{call} → {call.result or '(no result)'}")
            for number, step in enumerate(self.trajectory, 1)
            for call in step.calls
        ]
        found += [("End state", as_text(self.end_state))] * (self.end_state is not None)
        found += [(f"Passage {n}", _passage(p)) for n, p in enumerate(self.contexts or (), 1)]
        found += [("Passages", "(none)")] * (self.contexts == [])
        figures = ", ".join(f"{name} {_figure(value)}" for name, value in self.metrics.items())
        found += [("Metrics", figures)] * bool(figures)
        return found + [("", f"{name}: {why}") for name, why in self.metric_reasons.items()]


class Sent(NamedTuple):
    """With the system prompt, solved examples, tool contract and earlier turns."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None
    """Those declared to the provider, under `--tools native`."""
    by_lab: bool = True
    """False for a reply made elsewhere, of which only the item's input is known."""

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
        from contlab.evaluation.suites import suite_for  # which loads every verifier

        self._evaluation, self._suite = evaluation, suite_for(evaluation.plan)
        self._variants = {variant.name: variant for variant in evaluation.plan.variants}
        self._annotations = annotations_by_cell(evaluation)

    def at(self, keys: Iterable[str]) -> Iterator[Case]:
        left = iter(keys)
        while batch := list(islice(left, _READ_AT_ONCE)):
            items = self._evaluation.items.at({key.partition("/")[0] for key in batch})
            results = self._evaluation.results.at(batch)
            for key in batch:
                if (item := items.get(key.partition("/")[0])) and (result := results.get(key)):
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
        variant = self._variants[result.variant]
        if self._evaluation.plan.imported_from or stored_source(variant.model):
            text = self._explained(item, result).asked
            chat = item.input if isinstance(item.input, list) else None
            return Sent(chat or [{"role": "user", "content": text}], None, by_lab=False)
        if last_request := getattr(self._suite, "last_request", None):  # an agent's
            return Sent(*last_request(item, variant, result))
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
            self._suite.attempt(item, variant, ask).send(None)
        except _Reached as reached:
            return reached.sent
        raise AssertionError("a suite asks once for each turn")

    def sent_at(self, key: str) -> Sent:
        item = self._evaluation.items.get(key.partition("/")[0])
        result = self._evaluation.results.get(key)
        assert item and result
        return self.sent(item, result)

    def _case(self, item: Item, result: Result, log: list[Annotation]) -> Case:
        explained, trajectory = self._explained(item, result), Trajectory.of(result)
        last, detail = result.replies[-1] if result.replies else Reply(""), result.detail
        transcript = _transcript(item, result) if "turns" in item.script else []
        kind = kind_of_error(result.kind, result.error) if result.status == "error" else result.kind
        return Case(
            model=result.variant,
            item_id=result.item_id,
            sample=result.sample,
            status=result.status,
            passed=result.passed,
            score=result.score,
            kind=(log and overruled_kind(log)) or kind,
            classified_as=kind,
            expected=explained.expected,
            asked=explained.asked,
            got=explained.got,
            image=last.image,
            reason=result.error or _reason(result.detail) or UNFINISHED.get(result.kind or "", ""),
            tags=item.tags,
            notes=[annotation.note for annotation in log if annotation.note],
            transcript=transcript or _steps(explained.asked, trajectory.steps, result),
            trajectory=trajectory.steps,
            end_state=trajectory.state,
            contexts=last.contexts,
            metrics=result.metrics,
            metric_reasons=detail.get("metric_reasons", {}) | detail.get("metric_errors", {}),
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


def _steps(asked: str, steps: list[Step], result: Result) -> list[TranscriptTurn]:
    """An agent's trajectory as a conversation, in which its tools take the user's part."""
    if not steps:
        return []
    from contlab.evaluation.acting.dialogue import told

    heard = [asked, *map(told, steps)]
    turns = [
        TranscriptTurn(asked=words, got=reply.shown)
        for words, reply, _ in zip(heard, result.replies, steps, strict=False)
    ]
    if turns and (number := result.detail.get("failed_step")):
        turns[number - 1].passed, turns[number - 1].kind = False, result.kind
    if turns and steps[-1].calls:
        turns.append(TranscriptTurn(asked=heard[-1], got=""))
    return turns


def _passage(passage: Passage) -> str:
    if isinstance(passage, str):
        return passage
    from contlab.evaluation.passages import passage_text
    from contlab.models.answers import ID_KEYS

    text = passage_text(passage)
    name = next((as_text(passage[key]) for key in ID_KEYS if key in passage), text)
    return (text if name == text else f"[{name}] {text}") or as_text(passage)


def _figure(value: float | list[float] | None) -> str:
    if isinstance(value, list):
        return f"[{' '.join(map(_figure, value))}]"
    return "not measured" if value is None else f"{round(value, 3):g}"


def _spoken(turn: Any) -> str:
    if not isinstance(turn, dict):
        return as_text(turn)
    return "\n".join(as_text(turn[part]) for part in ("tool_result", "user") if turn.get(part))
