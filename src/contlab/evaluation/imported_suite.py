"""Items that were asked elsewhere: they can be explained and scored again, but not asked."""

from collections.abc import Sequence
from dataclasses import replace

from contlab.errors import InputError
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.prompts import text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.scoring import Scoring
from contlab.evaluation.suite import Ask, Explanation, Outcome

AS_RUN = "as_run"
"""In `Item.script`, by variant: its `input` and `target`, where they are not the item's own."""
EXPECTED = "expected"
"""In `Item.script`: what was due, in words, for an item that no verifier of text can score."""
ABOUT_VERDICTS = (
    "headline_differs",
    "partial_credit",
    "no_assertions",
    "unscored",
    "unscored_tasks",
)
"""The codes of the warnings that no longer hold once the replies have been scored again."""


class ImportedSuite:
    def __init__(self, plan: Plan, scoring: Scoring) -> None:
        self._plan, self._scoring = plan, scoring

    def check(self, item: Item, variants: Sequence[Variant]) -> None:
        if self._plan.keeps_verdicts:
            return
        if EXPECTED in item.script:
            raise InputError("an export holds too little of this kind of item to score it again.")
        self._scoring.verifier(item.verifier, item.reference)

    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome:
        """Only in a rescore, whose replies are all stored."""
        reply = await ask([])
        if self._plan.keeps_verdicts:
            raise InputError(f"{self._plan.imported_from} could not score this reply.")
        return await self._scoring.score(_as_run(item, variant), reply)

    def explain(self, item: Item, variant: Variant, result: Result) -> Explanation:
        item = _as_run(item, variant)
        check = item.verifier if isinstance(item.verifier, str) else ""
        return Explanation(
            expected=item.script.get(EXPECTED) or item.target or check,
            asked=text_of(item.input[-1]) if isinstance(item.input, list) else item.input or "",
            got=result.replies[-1].shown if result.replies else result.error or "",
        )


def _as_run(item: Item, variant: Variant) -> Item:
    return replace(item, **item.script.get(AS_RUN, {}).get(variant.name, {}))
