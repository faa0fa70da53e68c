"""Whether the evidence names a winner, in a run of fixed size or one that stops when decided."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from contlab import stats
from contlab.analyze import wording
from contlab.analyze.cautions import FEW_ITEMS
from contlab.analyze.figures import Dropped, ModelReport, Notice, Pair, Stopping
from contlab.analyze.scoring import NearMisses
from contlab.analyze.tally import Tally
from contlab.analyze.wording import Metric, count
from contlab.evaluation.stopping import StoppingRule, replayed
from contlab.evaluation.stored import Evaluation
from contlab.stats.betting import anytime_interval, anytime_p

_NEGLIGIBLE = 0.02  # the gap under which two models count as equal, as for --margin
ODDS = "by a test that is wrong under 5% of the time, whenever it stops"
STOPPED_EARLY = Notice(
    code="stopped_early",
    message="This run stopped once it was decided, which tends to widen the gap that it shows. "
    "Its headline intervals and pairs allow for that; slices, measures, diffs and gates do not.",
)


@dataclass(frozen=True)
class Conclusion:
    verdict: str
    winner: str | None = None
    obstacle: Notice | None = None
    """Why several models have no winner."""


def decide(
    tallies: list[Tally], models: list[ModelReport], pairs: list[Pair], metric: Metric
) -> Conclusion:
    if len(models) == 1:
        return _noting_truncation(Conclusion(_alone(models[0], metric)), models)
    leader = max(models, key=lambda model: (_wins(model.model, pairs), model.value or 0)).model
    own = [pair for pair in pairs if leader in (pair.a, pair.b)]
    if unsettled := [pair for pair in own if _better(pair) != leader]:
        closest = max(unsettled, key=lambda pair: (pair.n > 0, pair.p))
        return _noting_truncation(_undecided(closest, models, metric), models)
    if rival := _could_overtake(leader, tallies, metric):
        return _fragile(leader, rival)
    return Conclusion(_won(leader, own, models, metric), winner=leader)


def with_near_misses(
    conclusion: Conclusion, tallies: list[Tally], pairs: list[Pair], misses: NearMisses
) -> Conclusion:
    """A winner stands, as one under `exact`, unless passing those replies puts a rival ahead."""
    said = f"{misses.finding} {misses.offer}"
    missed = {t.model: np.isin(t.scored_rows, misses.rows) for t in tallies if len(t.cells)}
    if conclusion.winner:
        lenient = {
            t.model: (t.values("accuracy") + missed[t.model]).mean()
            for t in tallies
            if len(t.cells)
        }
        if not misses.by_default or lenient[conclusion.winner] == max(lenient.values()):
            return replace(conclusion, verdict=f"Under `exact`, {conclusion.verdict} {said}")
    else:
        few = all(each.mean() <= _NEGLIGIBLE for each in missed.values())
        gaps = [abs(pair.difference) for pair in pairs if pair.n]
        if not gaps or (few and min(gaps) > 1e-9):
            return replace(conclusion, verdict=f"{conclusion.verdict} {said}")
    return Conclusion(f"No winner yet. {said}")


def _noting_truncation(conclusion: Conclusion, models: list[ModelReport]) -> Conclusion:
    """Add the count of truncated replies, since a verdict is quoted without its warnings."""
    if not (cut := sum(model.truncated for model in models)):
        return conclusion
    ending = f"; the token cap cut off {count(cut, 'reply', 'replies')}."
    return replace(conclusion, verdict=conclusion.verdict.removesuffix(".") + ending)


def _better(pair: Pair) -> str | None:
    if not pair.significant:
        return None
    return pair.a if pair.difference > 0 else pair.b


def _wins(model: str, pairs: list[Pair]) -> int:
    return sum(_better(pair) == model for pair in pairs)


def nothing_scored(models: list[ModelReport]) -> Conclusion:
    if any(model.unscored for model in models):
        return Conclusion("The replies are kept but not scored: there is no target or verifier.")
    return Conclusion("No reply has been scored, so this run says nothing about any model.")


def _alone(model: ModelReport, metric: Metric) -> str:
    assert model.value is not None and model.interval is not None
    value, span = wording.level(model.value, metric), wording.span(model.interval, metric)
    apart = model.errors + model.pending
    ending = f", with {apart:,} more left out for lack of a result." if apart else "."
    if metric == "accuracy":
        did = f"passed {model.passed:,} of {model.n:,}"
        return f"{model.model} {did} ({value}; 95% interval {span}){ending}"
    did = f"scored {value} on average over {count(model.n, 'result')}"
    return f"{model.model} {did} (95% interval {span}){ending}"


def _won(leader: str, own: list[Pair], models: list[ModelReport], metric: Metric) -> str:
    closest = min(own, key=lambda pair: abs(pair.difference))
    gap = wording.gap(closest.difference, metric)
    p = wording.p_is(max(pair.p_holm for pair in own))
    if len(own) == 1:
        rival = closest.b if closest.a == leader else closest.a
        gap = _lead(closest, models, metric)
        return f"{leader} beats {rival} by {gap}, which chance is unlikely to explain ({p})."
    return f"{leader} beats every other model by {gap} or more (at most {p}, after Holm)."


def _lead(pair: Pair, models: list[ModelReport], metric: Metric) -> str:
    """With the two rates that it is the difference of, where the models' own are other ones."""
    gap = wording.gap(pair.difference, metric)
    if not pair.rates or all(m.n == pair.n for m in models if m.model in (pair.a, pair.b)):
        return gap
    low, high = (wording.level(rate, metric) for rate in sorted(pair.rates))
    return f"{gap} ({high} against {low} on the {pair.n:,} that both answered)"


def _undecided(pair: Pair, models: list[ModelReport], metric: Metric) -> Conclusion:
    if not pair.n:
        silent = [model.model for model in models if not model.n]
        lack = (
            f"{', '.join(silent)} gave no reply that could be scored"
            if silent
            else f"{pair.a} and {pair.b} have no scored item in common"
        )
        advice = f"No winner can be named while {lack}."
        return Conclusion(
            f"No winner: {lack}.", obstacle=Notice(code="not_compared", message=advice)
        )
    ahead, behind = (pair.a, pair.b) if pair.difference >= 0 else (pair.b, pair.a)
    gap, p = _lead(pair, models, metric), wording.p_is(pair.p_holm)
    if pair.significant:
        # Each pair has its own shared items, so with errors the wins can go in a circle.
        circle = f"{ahead} beats {behind}, but no model beats all the others."
        return Conclusion(f"No winner: {circle}", obstacle=Notice(code="no_order", message=circle))
    if abs(pair.difference) < 1e-9:
        verdict = f"No winner: {ahead} and {behind} are level on the items that both answered."
    else:
        verdict = f"No winner: {ahead} leads {behind} by {gap}, which could be chance ({p})."
    return Conclusion(verdict, obstacle=open_question(pair, metric))


def open_question(pair: Pair, metric: Metric) -> Notice:
    widest = max(map(abs, pair.interval))
    settle = (
        f"About {pair.items_needed:,} items in all would show a true gap of "
        f"{wording.gap(pair.gap_to_show or 0, metric)} four times in five."
    )
    bound = (
        f"{pair.a} and {pair.b} may differ by up to {wording.gap(widest, metric)}, or not at all."
    )
    code = "no_difference" if widest <= _NEGLIGIBLE and pair.units >= FEW_ITEMS else "underpowered"
    return Notice(code=code, message=f"{bound} {settle}")


def _could_overtake(leader: str, tallies: list[Tally], metric: Metric) -> str | None:
    assured = next(t for t in tallies if t.model == leader).values(metric).sum()
    rivals = (tally for tally in tallies if tally.model != leader)
    best, rival = max((tally.best_possible(metric), tally.model) for tally in rivals)
    return rival if best >= assured - 1e-9 else None


def _fragile(leader: str, rival: str) -> Conclusion:
    return Conclusion(
        f"No winner yet: {leader} leads, but errors, truncations or missing results could "
        "account for it.",
        obstacle=Notice(
            code="fragile_lead",
            message=f"{rival} would catch up with {leader} if every error, truncated reply and "
            "missing result went its way. Settle those before trusting the lead.",
        ),
    )


def under_stopping(
    evaluation: Evaluation, models: list[ModelReport], pairs: list[Pair], metric: Metric
) -> tuple[Stopping, Conclusion]:
    """Replays the run's test, and puts its intervals and p-values into `models` and `pairs`."""
    rule, names = replayed(StoppingRule, evaluation), [model.model for model in models]
    test, saved = rule.test, 0
    for at, model in enumerate(models):
        if test.reason or at in test.beaten:
            still_due = rule.cells_due(at) - int(rule.landed[at, : test.due[at]].sum())
            saved, model.pending = saved + model.pending - still_due, still_due
        _bound_model(rule, at, model)
    for (a, b), pair in zip(combinations(range(len(models)), 2), pairs, strict=True):
        _bound_pair(rule, a, b, pair, len(pairs))
    stopping = Stopping(
        reason=test.reason,
        margin=evaluation.plan.margin or 0,
        calls_saved=saved,
        dropped=[
            Dropped(model=names[model], by=names[rival], after=int(rule.sizes[:seen].sum()))
            for model, (rival, seen) in test.beaten.items()
        ],
    )
    return stopping, _conclusion(stopping, [names[at] for at in test.standing], pairs, metric)


def _whole_units(rule: StoppingRule, *models: int) -> slice:
    """The units before the first gap. What lands early may differ from what lands late."""
    whole = (rule.landed[list(models)] == rule.sizes).all(axis=0)
    return slice(int(np.argmin(np.append(whole, False))))


def _bound_model(rule: StoppingRule, at: int, model: ModelReport) -> None:
    if model.interval:
        units = _whole_units(rule, at)
        totals, sizes = rule.totals[at, units], rule.scored[at, units]
        model.interval = anytime_interval(totals, totals, sizes, rule.largest, floor=0)


def _bound_pair(rule: StoppingRule, a: int, b: int, pair: Pair, tests: int) -> None:
    units, largest = _whole_units(rule, a, b), rule.largest
    totals, errors = rule.totals[[a, b], units], rule.errors[[a, b], units]
    sizes = (rule.scored[[a, b], units] + errors).max(axis=0)
    lows, highs = totals[0] - totals[1] - errors[1], totals[0] - totals[1] + errors[0]
    pair.p = min(1.0, 2 * min(anytime_p(lows, largest), anytime_p(-highs, largest)))
    pair.p_holm = min(1.0, pair.p * tests)
    pair.significant = pair.p_holm <= stats.ALPHA
    pair.interval = anytime_interval(lows, highs, sizes, largest)
    pair.test, pair.items_needed, pair.gap_to_show = "betting", None, None


def _conclusion(
    stopping: Stopping, left: list[str], pairs: list[Pair], metric: Metric
) -> Conclusion:
    saving = f" Stopping saved {count(stopping.calls_saved, 'call')}." * bool(stopping.calls_saved)
    who = " and ".join(left) if len(left) == 2 else ", ".join(left)
    if stopping.reason == "winner":
        rivals = [dropped.model for dropped in stopping.dropped]
        beaten = rivals[0] if len(rivals) == 1 else "every other model"
        return Conclusion(f"{who} beats {beaten}, {ODDS}.{saving}", winner=who)
    if stopping.reason == "margin":
        close = f"{who} are within {wording.gap(stopping.margin, metric)} of each other."
        obstacle = Notice(code="no_difference", message=f"{close} Choose by cost or speed.")
        return Conclusion(f"No winner: {close}{saving}", obstacle=obstacle)
    ending = "when the items ran out" if stopping.reason else "when the run was stopped"
    verdict = f"No winner: {who} were still undecided {ending}.{saving}"
    return Conclusion(
        verdict, obstacle=_obstacle([p for p in pairs if {p.a, p.b} <= {*left}], metric)
    )


def _obstacle(pairs: list[Pair], metric: Metric) -> Notice:
    if blocked := next((pair for pair in pairs if pair.significant), None):
        return Notice(
            code="fragile_lead",
            message=f"Truncated replies could account for the gap between {blocked.a} and "
            f"{blocked.b}. Raise --max-tokens before trusting it.",
        )
    widest = max(abs(bound) for pair in pairs for bound in pair.interval)
    return Notice(
        code="underpowered",
        message=f"The models that are left may differ by up to {wording.gap(widest, metric)}, or "
        "not at all, with every error counted both ways. More items would narrow that.",
    )
