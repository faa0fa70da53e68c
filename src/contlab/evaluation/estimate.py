"""What a run would cost, found by going through its cells without asking."""

from collections.abc import Collection
from itertools import product
from typing import Any

from pydantic import BaseModel

from contlab.evaluation.acting.cautions import estimate_cautions
from contlab.evaluation.drafts import Draft
from contlab.evaluation.judge import asking, conversations
from contlab.evaluation.judge.grading import rubric_question
from contlab.evaluation.plan import Judge, Notice, Variant
from contlab.evaluation.records import row_of
from contlab.evaluation.running import Models
from contlab.evaluation.stored import Evaluation
from contlab.evaluation.suites import suite_for
from contlab.models.cache import ReplyCache, cache_key
from contlab.models.calls import Message, Model, Reply, Request
from contlab.models.limits import Limits
from contlab.models.prices import likely_input_tokens

Cells = Collection[tuple[str, str, int]]
"""Each as its item's id, its variant's name and its sample."""


class ModelEstimate(BaseModel, defer_build=True):
    model: str
    planned_calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    max_output_tokens: int = 0
    min_cost: float | None = None
    """For the input alone. None when the price is unknown."""
    cost: float | None = None
    """If every reply runs to its cap."""

    def add(self, model: Model, request: Request) -> None:
        tokens = likely_input_tokens(request)
        self.planned_calls += 1
        self.input_tokens += tokens
        written = 0 if request.continuations else request.max_tokens
        self.max_output_tokens += written
        if model.price:
            self.min_cost = (self.min_cost or 0) + model.price(tokens, 0, 0)
            self.cost = (self.cost or 0) + model.price(tokens, written, 0)


class SampleSize(BaseModel, defer_build=True):
    difference: float
    items_needed: int
    """To show a true difference of that size four times in five."""
    enough: bool
    disagreement: float
    """The share of items on which two models differ: from `from_runs`, or else assumed."""
    from_runs: list[str]
    message: str


class Estimate(BaseModel, defer_build=True):
    dry_run: bool = True
    calls: int = 0
    items: int
    planned_calls: int
    cost: float | None
    models: list[ModelEstimate]
    warnings: list[Notice]
    sample_size: SampleSize | None = None


class Remainder(Estimate):
    """What resuming a run would cost."""

    spent: float | None
    max_cost: float | None
    """The run's cap, which holds for what it has spent and the rest together."""


async def remainder(
    evaluation: Evaluation, models: Models, limits: Limits, cache: ReplyCache
) -> Remainder:
    """A cell that was stopped between two of its calls is counted whole."""
    answered, finished = set(), set()
    for result in evaluation.results.values():
        cell = result.item_id, result.variant, result.sample
        if result.kind != "call_error":
            answered.add(cell)
        if result.status != "error" and None not in result.metrics.values():
            finished.add(cell)
    left = Draft(evaluation.plan.model_copy(update={"warnings": []}), evaluation.items)
    costs = [reply.cost for reply in evaluation.paid()]
    return Remainder(
        **dict(await estimate(left, models, limits, cache, answered, finished)),
        spent=None if None in costs else sum(filter(None, costs)),
        max_cost=limits.max_cost,
    )


async def estimate(
    draft: Draft,
    models: Models,
    limits: Limits,
    cache: ReplyCache,
    answered: Cells = (),
    finished: Cells = (),
) -> Estimate:
    """`answered` cells need no reply, and `finished` ones no judge either."""
    rows = [
        await _for_variant(draft, variant, models[variant.model], limits, cache, answered)
        for variant in draft.plan.variants
    ]
    judged = {judge.key: ModelEstimate(model=judge.key) for judge in draft.plan.judges}
    for judge in draft.plan.judges:
        _add_rulings(judged[judge.key], draft, judge, models[judge.key], finished)
    rows += judged.values()
    costs = [row.cost for row in rows if row.cost is not None]
    return Estimate(
        items=draft.plan.dataset.items,
        planned_calls=sum(row.planned_calls for row in rows),
        cost=sum(costs) if len(costs) == len(rows) else None,
        models=rows,
        warnings=draft.plan.warnings + estimate_cautions(draft.plan),
    )


async def _for_variant(
    draft: Draft, variant: Variant, model: Model, limits: Limits, cache: ReplyCache, answered: Cells
) -> ModelEstimate:
    nothing = 0.0 if model.price or model.stored else None
    row = ModelEstimate(model=variant.name, min_cost=nothing, cost=nothing)

    async def ask(
        messages: list[Message],
        tools: list[dict[str, Any]] | None = None,
        continuations: list[str] | None = None,
    ) -> Reply:
        columns = row_of(item) if model.takes_row else None
        for sample in range(0 if model.stored else draft.plan.samples):
            if (item.id, variant.name, sample) in answered:
                continue
            request = conversations.for_item(variant, item).request(
                messages, tools, sample, continuations=continuations, row=columns
            )
            if limits.caches(model) and cache.get(cache_key(model, request)):
                row.cached += 1
            else:
                row.add(model, request)
        return Reply("", logprobs=[0.0] * len(continuations) if continuations else None)

    suite = suite_for(draft.plan)
    for item in draft.items:
        await suite.attempt(item, variant, ask)
    return row


def _add_rulings(
    row: ModelEstimate, draft: Draft, judge: Judge, model: Model, finished: Cells
) -> None:
    """As if every reply that it reads had run to its cap."""
    for item in draft.items:
        for variant, sample in product(draft.plan.variants, range(draft.plan.samples)):
            if (item.id, variant.name, sample) in finished:
                continue
            longest = "one " * variant.request([], None, 0).max_tokens
            if conversations.is_rated(item):
                replies = [Reply(longest)] * len(item.script["turns"])
                for asked in conversations.questions(draft.plan, judge, item, replies):
                    row.add(model, Request(asked, asking.MAX_TOKENS))
                continue
            asked = rubric_question(draft.plan, judge, item, variant, Reply(longest, contexts=[]))
            row.add(model, Request(asked, asking.MAX_TOKENS))
