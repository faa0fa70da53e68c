"""What a reader must know before quoting a report's figures."""

from collections.abc import Iterator

from contlab.analyze import wording
from contlab.analyze.figures import ModelReport, Notice, Pair
from contlab.analyze.outcomes import Outcomes
from contlab.analyze.scoring import NearMisses
from contlab.analyze.tally import Tally
from contlab.analyze.wording import count
from contlab.models.budget import NOT_ASKED
from contlab.models.stored import stored_source

FEW_ITEMS = 30  # under this, a 95% interval around one half is over 30 points wide
FEW_DISAGREEMENTS = 10  # under this, only a nearly one-sided split passes the exact test
_CEILING = 0.95  # above this, no gap of five points can show
_MOST_CHANGES_SHOWN = 3

SELECTED_ON_FAILURE = Notice(
    code="selected_on_failure",
    message="These items were selected on failure, and such items improve by chance alone. "
    "Confirm a fix on the whole dataset.",
)


def cautions(
    tallies: list[Tally],
    models: list[ModelReport],
    pairs: list[Pair],
    misses: NearMisses | None = None,
) -> list[Notice]:
    return [
        *(notice for tally in tallies for notice in _errors(tally)),
        *_pending(models),
        *_truncation(models),
        *_filtered(models),
        *(notice for tally in tallies for notice in _adapted(tally)),
        *(notice for tally in tallies for notice in _inside_words(tally)),
        *_format_failures(models, misses, of_text=tallies[0].suite == "text"),
        *_denominators(models, pairs),
        *repeated_items(tallies[0].outcomes),
        *small_sample(pairs),
        *_saturated(models),
    ]


def _errors(tally: Tally) -> Iterator[Notice]:
    kinds = tally.error_kinds
    if unasked := kinds.pop("not_asked", 0):
        what = count(unasked, "cell was", "cells were")
        said = next(iter(tally.errors_of("not_asked")), " a limit was reached.")
        why = said.removeprefix(NOT_ASKED)
        yield Notice(code="provider_errors", message=f"{tally.model}: {what} not asked, since{why}")
    for kind, number in kinds.items():
        message = next(iter(tally.errors_of(kind)), "")
        scoring = kind == "verifier_error"
        if scoring:
            what = f"{count(number, 'reply', 'replies')} could not be scored"
        elif stored_source(tally.model):
            what = f"{count(number, 'item has', 'items have')} no reply"
        else:
            what = f"{count(number, 'call')} failed"
        yield Notice(
            code="verifier_errors" if scoring else "provider_errors",
            message=f"{tally.model}: {what}, left out of its rate. "
            f"{'Commonest: ' if number > 1 else ''}{wording.one_line(message, 400)}".strip(),
        )


def _pending(models: list[ModelReport]) -> Iterator[Notice]:
    if pending := sum(model.pending for model in models):
        yield Notice(
            code="incomplete",
            message=f"No result yet for {count(pending, 'cell')}, left out of every rate.",
        )


def _truncation(models: list[ModelReport]) -> Iterator[Notice]:
    if cut := [f"{model.truncated:,} of {model.model}" for model in models if model.truncated]:
        yield Notice(
            code="truncation",
            message=f"The token cap cut off replies ({', '.join(cut)}). That measures the cap, "
            "not the model: raise --max-tokens.",
        )


def _filtered(models: list[ModelReport]) -> Iterator[Notice]:
    if blocked := [
        f"{n:,} of {each.model}" for each in models if (n := each.kinds.get("filtered"))
    ]:
        yield Notice(
            code="filtered_replies",
            message=f"A content filter blocked replies ({', '.join(blocked)}). They count as "
            "failures, which measures the provider as well as the model.",
        )


def _adapted(tally: Tally) -> Iterator[Notice]:
    if adapted := tally.adapted:
        changes = [
            f"{change} ({count(number, 'reply', 'replies')})"
            for change, number in adapted.most_common(_MOST_CHANGES_SHOWN)
        ]
        if others := len(adapted) - len(changes):
            changes.append(f"and {count(others, 'other change')}")
        yield Notice(
            code="adapted",
            message=f"{tally.model} was not asked quite as planned: {'; '.join(changes)}.",
        )


def _inside_words(tally: Tally) -> Iterator[Notice]:
    for why, number in tally.inside_words.items():
        message = f"{tally.model}, in {count(number, 'pass', 'passes')}: {why}"
        yield Notice(code="inside_word", message=message)


def _format_failures(
    models: list[ModelReport], misses: NearMisses | None, of_text: bool
) -> Iterator[Notice]:
    shares = []
    for model in models:
        misformed = model.kinds.get("format", 0) + model.kinds.get("envelope", 0)
        failures = sum(model.kinds.values())
        if misformed and (misformed >= 0.1 * failures or misformed >= 0.05 * model.n):
            shares.append(f"{misformed:,} of {failures:,} for {model.model}")
    if not shares:
        return
    # Only in text does `format` mean that the right answer was seen in the reply.
    message = (
        "Some failures are of form, not substance ({}). Another prompt or verifier may pass them."
        if of_text
        else "Some replies are not in the form that was asked for ({}). A prompt may mend the "
        "form, but the decision may still be wrong."
    )
    offer = f" {misses.offer}" if misses else ""
    yield Notice(code="format_failures", message=message.format(", ".join(shares)) + offer)


def _denominators(models: list[ModelReport], pairs: list[Pair]) -> Iterator[Notice]:
    sizes = {model.n for model in models if model.n} | {pair.n for pair in pairs if pair.n}
    if len(sizes) > 1:
        yield Notice(
            code="unequal_denominators",
            message=f"The rates rest on different items (up to {max(sizes):,} results, of which "
            f"as few as {min(sizes):,} are shared). Compare models by the pairs, which use "
            "shared items only.",
        )


def repeated_items(outcomes: Outcomes) -> Iterator[Notice]:
    if message := outcomes.copies.warning(lambda at: outcomes.item(at).id):
        yield Notice(code="repeated_items", message=message)


def small_sample(pairs: list[Pair]) -> Iterator[Notice]:
    pairs = [pair for pair in pairs if pair.n]
    if not pairs:
        return
    smallest = min(pairs, key=lambda pair: pair.units)
    closest = min(pairs, key=lambda pair: pair.disagreements)
    if smallest.units < FEW_ITEMS:
        noun = "shared item" if smallest.units == smallest.n else "independent shared item"
        yield Notice(
            code="underpowered",
            message=f"Only {count(smallest.units, noun)}: under {FEW_ITEMS}, a result is rough.",
        )
    if closest.disagreements < FEW_DISAGREEMENTS:
        same = closest.a == closest.b
        who = f"The two runs of {closest.a}" if same else f"{closest.a} and {closest.b}"
        yield Notice(
            code="underpowered",
            message=f"{who} have {count(closest.disagreements, 'disagreement')}: under "
            f"{FEW_DISAGREEMENTS}, the test has little to go on.",
        )


def _saturated(models: list[ModelReport]) -> Iterator[Notice]:
    rates = sorted(model.value or 0 for model in models if model.n >= 10)[-2:]
    if rates and rates[0] >= _CEILING:
        who = "The two best models reach" if len(rates) > 1 else "The model reaches"
        yield Notice(
            code="saturated",
            message=f"{who} {_CEILING:.0%} or more of full marks, so these items leave little "
            "room to show a difference. Use harder ones.",
        )
