"""Score a run's replies by its rubric. The judge's own replies are kept, as any model's are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from contlab.errors import InputError, suggest
from contlab.evaluation.images import Images
from contlab.evaluation.judge import conversations
from contlab.evaluation.judge.asking import Exhibit, anonymous, ruling
from contlab.evaluation.judge.rubric import Rubric
from contlab.evaluation.passages import has_text, passage_text, passages
from contlab.evaluation.plan import Judge, Notice, Plan, Variant
from contlab.evaluation.prompts import column_values, listed, messages, substitute, text_of
from contlab.evaluation.records import Item
from contlab.evaluation.stored import Evaluation
from contlab.evaluation.suite import Outcome
from contlab.models.calls import Message, Model, Reply
from contlab.models.client import ModelClient, ReplyJournal
from contlab.verifiers import VerifierError

_MATERIAL_NAMES = ("response", "reply", "output", "contexts")
_PASSAGE_COLUMNS = ("contexts", "context", "passages", "passage", "documents", "document")


def asked_of(item: Item, variant: Variant, variants: Sequence[Variant]) -> str:
    """The request as a judge or a voter sees it.

    A prompt that all variants share is shown whole. Where they differ, no variant's wording is
    shown if that can be helped, but every column that any of them was given is.
    """
    prompts = dict.fromkeys(each.prompt for each in variants)
    shown = variant.prompt if len(prompts) == 1 or not item.input else None
    values = column_values(item, None)
    quoted = {prompt: substitute(prompt or "", values)[1] for prompt in (*prompts, shown)}
    seen = {*quoted[shown], "input", item.columns.get("input")}
    further = {name: values[name] for used in quoted.values() for name in used if name not in seen}
    return "\n\n".join(
        [_as_text(messages(item, shown, None)), *(f"{k}: {v}" for k, v in further.items())]
    )


def _as_text(chat: list[Message]) -> str:
    turns = (f"{message['role']}: {text_of(message)}" for message in chat)
    return text_of(chat[0]) if len(chat) == 1 else "\n\n".join(turns)


def _reference(item: Item) -> str:
    """Shown a bare list, a judge would ask for all of it."""
    several = item.reference and len(item.reference.answers) > 1
    return f"any one of {item.target}" if several else item.target or ""


def filled_rubric(rubric: str, item: Item, *, strict: bool = True) -> str:
    """The rubric with the item's columns in it. `strict` refuses a name that no column has."""
    asked = _as_text(item.input) if isinstance(item.input, list) else item.input
    # A reply is never put among the judge's instructions: it stays inside its fence.
    values = dict.fromkeys(_MATERIAL_NAMES, "(see the material below)") | column_values(item, asked)
    if target := item.columns.get("target"):
        values = {"target": _reference(item)} | values | {target: _reference(item)}

    def unknown(name: str) -> InputError:
        return InputError(
            f"The rubric has {{{name}}}, but item {item.id!r} has no such column."
            f"{suggest(name.lower(), values)} A rubric can use {listed(values)}. "
            f"For literal braces, write {{{{{name}}}}}."
        )

    return substitute(rubric, values, unknown if strict else None)[0]


def check_rubric(judge: Judge, item: Item) -> None:
    filled_rubric(judge.rubric, item)
    if judge.builtin == "correctness" and item.target is None:
        raise InputError("The rubric `correctness` needs a target, and there is none.")


def rubric_question(
    plan: Plan, judge: Judge, item: Item, variant: Variant, reply: Reply, image: str | None = None
) -> list[Message]:
    text = anonymous(reply.text, (v.model for v in plan.variants))
    # Not strict, so that a run stored before rubrics were checked can still be resumed.
    filled = replace(_rubric(judge.rubric), text=filled_rubric(judge.rubric, item, strict=False))
    # A reference would tempt the judge to pass what is true, and not what these rubrics ask for.
    reference = None if judge.builtin in ("faithfulness", "relevance") else _reference(item)
    shown = [*_passages(judge, item, reply), Exhibit("RESPONSE", text, image)]
    return filled.question(asked_of(item, variant, plan.variants), reference, *shown)


def _passages(judge: Judge, item: Item, reply: Reply) -> list[Exhibit]:
    """What the application retrieved, or else what the item's own column holds."""
    is_named = "{contexts}" in judge.rubric.lower() and "contexts" not in item.tags
    if not (judge.builtin == "faithfulness" or is_named):
        return []
    own = next((item.tags[name] for name in _PASSAGE_COLUMNS if item.tags.get(name)), None)
    if (found := passages(own) if reply.contexts is None else reply.contexts) is None:
        raise VerifierError(
            'The rubric needs passages. Return {"reply", "contexts"} from the application, or '
            "give the dataset a `context` column."
        )
    if found and not any(map(has_text, found)):
        raise VerifierError(
            "The rubric needs the passages' texts, and there are only ids. Return each passage "
            'as {"id": …, "text": …}.'
        )
    texts = [passage_text(each) for each in found] or ["(nothing was retrieved)"]
    return [Exhibit(f"PASSAGE {number}", text) for number, text in enumerate(texts, 1)]


_rubric = lru_cache(maxsize=64)(Rubric.parse)


def contradictions(evaluation: Evaluation) -> Iterator[Notice]:
    """A warning if the judge's verdicts go against its own scores."""
    judge = evaluation.plan.judge
    if not judge or not (rubric := Rubric.parse(judge.rubric)).dimensions:
        return
    judged, against, first = 0, 0, None
    for result in evaluation.results.values():
        if result.dimensions:
            judged += 1
            if rubric.contradicts(bool(result.passed), result.dimensions):
                against, first = against + 1, first or result
    if first:
        yield Notice(
            code="judge_inconsistent",
            message=f"The judge's verdicts and scores disagree on {against:,} of {judged:,} "
            f"replies: on item {first.item_id!r} it says {'pass' if first.passed else 'fail'} "
            f"beside {rubric.described(first.dimensions)}. Pass rates follow the verdicts. State "
            "the pass mark in the rubric, or rescore with another judge.",
        )


class Grader:
    def __init__(
        self,
        plan: Plan,
        client: ModelClient,
        models: Mapping[str, Model],
        journal: ReplyJournal,
        images: Images,
    ) -> None:
        self._plan, self._images = plan, images
        self._client, self._models, self._journal = client, models, journal

    async def rate(self, judge: Judge, key: str, item: Item, replies: Sequence[Reply]) -> Outcome:
        asked, model = (
            conversations.questions(self._plan, judge, item, replies),
            self._models[judge.key],
        )
        return await conversations.rated(self._client, model, self._journal, key, asked)

    async def grade(
        self, judge: Judge, key: str, item: Item, variant: Variant, reply: Reply
    ) -> Outcome:
        image = self._images.data_url(reply.image)
        asked = rubric_question(self._plan, judge, item, variant, reply, image)
        read = _rubric(judge.rubric).read
        return await ruling(self._client, self._models[judge.key], self._journal, key, asked, read)
