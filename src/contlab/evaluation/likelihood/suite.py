"""Weigh each choice after the question. The likeliest is the model's answer."""

import math
from collections.abc import Sequence

from contlab import progress
from contlab.evaluation.likelihood.choices import Choices, TargetColumn
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.prompts import messages, text_of
from contlab.evaluation.records import Item, Result
from contlab.evaluation.suite import Ask, Explanation, Outcome
from contlab.evaluation.text import Shots
from contlab.models.calls import CallError
from contlab.models.likelihood import DELIMITER, WHICH_CAN

SUITE = "loglikelihood"


class LikelihoodSuite:
    def __init__(self, plan: Plan) -> None:
        shots = plan.suite_options.get("shots")
        self._shots = Shots(**shots) if shots else None
        self._form: str | None = plan.suite_options.get("targets")
        self._column = TargetColumn()

    def check(self, item: Item, variants: Sequence[Variant]) -> None:
        self._column.add(item, Choices.of(item).readings(item))
        for prompt in {variant.prompt for variant in variants}:
            messages(item, prompt, None)

    def settle(self, plan: Plan) -> None:
        """Keep the form of the checked targets, so that a sample or a cohort reads them alike."""
        if self._form is None:
            if (form := self._column.form()) is None:
                progress.note("The targets are not all in one form, so each is read by itself.")
            plan.suite_options = plan.suite_options | {"targets": form}

    async def attempt(self, item: Item, variant: Variant, ask: Ask) -> Outcome:
        choices, chat = Choices.of(item), messages(item, variant.prompt, variant.system)
        if self._shots:
            chat = self._shots.before(chat, item, variant.prompt, self._answer)
        reply = await ask(chat, continuations=[DELIMITER + text for text in choices.texts])
        if reply.logprobs is None:
            raise CallError(f"The model gave no log-probabilities. {WHICH_CAN}")
        by_length = [
            logprob / len(text) if text else -math.inf
            for logprob, text in zip(reply.logprobs, choices.texts, strict=True)
        ]
        right = choices.right(item, self._form)
        acc, acc_norm = (each.index(max(each)) in right for each in (reply.logprobs, by_length))
        listed = (f"{choices.label(at)} {value:.3f}" for at, value in enumerate(reply.logprobs))
        return Outcome(
            passed=acc,
            score=float(acc),
            kind=None if acc else "wrong_answer",
            detail={"message": f"Log-probabilities: {', '.join(listed)}."},
            metrics={"acc": float(acc), "acc_norm": float(acc_norm)},
        )

    def explain(self, item: Item, variant: Variant, result: Result) -> Explanation:
        choices, got = Choices.of(item), result.error or ""
        if result.replies and (logprobs := result.replies[-1].logprobs):
            got = _shown(choices, logprobs.index(max(logprobs)))
        right = sorted(choices.right(item, self._form))
        return Explanation(
            expected=" or ".join(_shown(choices, at) for at in right),
            asked=text_of(messages(item, variant.prompt, None)[-1]),
            got=got,
        )

    def _answer(self, example: Item) -> str:
        choices = Choices.of(example)
        return choices.texts[min(choices.right(example, self._form))]


def _shown(choices: Choices, at: int) -> str:
    label, text = choices.label(at), choices.texts[at]
    return text if text == label else f"{label}. {text}"
