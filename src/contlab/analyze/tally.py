"""Each model's totals, and the test of every two on the cells that both have a score for."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from contlab import stats
from contlab.analyze.figures import ModelReport, Pair, Rate, Tries
from contlab.analyze.outcomes import ERROR, SCORED, UNSCORED, Measure, Outcomes, Records, Rows
from contlab.analyze.wording import Metric, natural_order
from contlab.evaluation.records import RECOVERABLE
from contlab.stats.intervals import is_binary

_USUAL_K = (2, 3, 5, 10, 20, 50, 100)
_GAP_WORTH_SHOWING = 0.05  # for a tie, the true gap for which the items needed are estimated


def rate(values: NDArray[np.float64], units: NDArray[np.int32]) -> Rate:
    return Rate(
        n=len(values),
        passed=int(values.sum()) if is_binary(values) else None,
        value=float(values.mean()),
        interval=stats.mean_interval(values, units),
    )


class Tally:
    def __init__(self, outcomes: Outcomes, model: str, rows: Rows, items: int) -> None:
        self.model, self.samples = model, outcomes.evaluation.plan.samples
        self.suite = outcomes.evaluation.plan.suite
        # Not copied where they would be the same, which spares a large run a tenth of its memory.
        is_all = np.array_equal(rows, np.arange(len(outcomes.results)))
        self.outcomes = outcomes
        self._results = outcomes.results if is_all else outcomes.results[rows]
        self._measures = outcomes.measures(rows)
        status = self._results["status"]
        kept = slice(None) if (status == SCORED).all() else status == SCORED
        self.rows, self.scored_rows, self.scored = rows, rows[kept], self._results[kept]
        self.cells = self.scored["item"].astype(np.int64) * self.samples + self.scored["sample"]
        self.units = self.scored["unit"]
        self._errors = self._results[status == ERROR]
        self.errors = len(self._errors)
        self.unscored = int((status == UNSCORED).sum())
        self.pending = max(items * self.samples - len(rows), 0)
        self.truncated = int(self._results["cut"][status != ERROR].sum())

    @classmethod
    def of(cls, outcomes: Outcomes, model: str) -> "Tally":
        items = outcomes.evaluation.plan.dataset.items
        return cls(outcomes, model, outcomes.of_model(model), items)

    @property
    def error_kinds(self) -> Counter[str]:
        return self.outcomes.counted(self._errors["kind"])

    def errors_of(self, kind: str) -> Counter[str]:
        """By their message, the commonest first."""
        of_kind = self._errors["kind"] == self.outcomes.number(kind)
        return self.outcomes.counted(self._errors["error"][of_kind])

    @property
    def adapted(self) -> Counter[str]:
        return self._counts(Measure.ADAPTED)

    @property
    def inside_words(self) -> Counter[str]:
        return self._counts(Measure.IN_WORD)

    def values(self, metric: Metric | None) -> NDArray[np.float64]:
        """Aligned with `cells`. A pass is -1 where the verifier gave only a score."""
        return np.asarray(self.scored["score" if metric == "mean_score" else "passed"], float)

    def measures(self, group: Measure, name: str | None = None) -> Records:
        kept = self._measures["group"] == group
        if name is not None:
            kept &= self._measures["name"] == self.outcomes.number(name)
        return np.asarray(self._measures[kept])

    @cached_property
    def _answers(self) -> Records:
        """The replies of all the cells that are no error."""
        return self.outcomes.replies(self.rows[self._results["status"] != ERROR])

    @property
    def latencies(self) -> tuple[Rows, NDArray[np.float64]]:
        """Rows, with the seconds waited. NaN where that is unknown, or is a cached reply's."""
        replies = self._answers
        seconds = np.where(
            replies["cached"] | (replies["latency"] <= 0), np.nan, replies["latency"]
        )
        # In a conversation a person waits for each reply, and not for their sum.
        return (replies["row"], seconds) if self.suite == "multi-turn" else self._summed(seconds)

    def used(self, what: str) -> tuple[Rows, NDArray[np.float64]]:
        """Rows, with their tokens or cost. A cached reply counts with what it first took."""
        replies = self._answers
        if what == "tokens":
            return self._summed(replies["input_tokens"] + replies["output_tokens"])
        return self._summed(replies[what])

    def _summed(self, amounts: NDArray[np.float64]) -> tuple[Rows, NDArray[np.float64]]:
        rows, place = np.unique(self._answers["row"], return_inverse=True)
        return rows, np.bincount(place, amounts).astype(float)

    def shared_with(self, other: "Tally") -> "Tally":
        """Without the scored cells that `other` has no score for."""
        dropped = self.scored_rows[~np.isin(self.cells, other.cells)]
        shared = Tally(self.outcomes, self.model, np.setdiff1d(self.rows, dropped), 0)
        shared.pending = self.pending
        return shared

    def minus(self, other: "Tally", metric: Metric) -> stats.Difference:
        """On the cells that both scored. In the test, all the copies of an item weigh as one."""
        _, ours, theirs = np.intersect1d(self.cells, other.cells, True, return_indices=True)
        return stats.difference(
            self.values(metric)[ours],
            other.values(metric)[theirs],
            self.units[ours],
            weights=self.weights(ours),
        )

    def weights(self, among: Rows) -> NDArray[np.float64]:
        """For these entries of `cells`: 1, divided among the copies of each item."""
        return self.outcomes.weights(self.scored_rows[among])

    def best_possible(self, metric: Metric | None) -> float:
        """The total, had every error, pending cell and truncated reply got full marks."""
        values = np.where(self.scored["cut"], 1, self.values(metric))
        return float(values.sum()) + self.errors + self.pending

    def summary(self, metric: Metric | None) -> ModelReport:
        n, passed = len(self.scored), int((self.scored["passed"] == 1).sum())
        replies = self.outcomes.replies(self.rows) if self.errors else self._answers
        paid = replies[~replies["cached"]] if replies["cached"].any() else replies
        waits = (seconds := self.latencies[1])[~np.isnan(seconds)]
        p50, p95 = np.quantile(waits, (0.5, 0.95)) if len(waits) else (None, None)
        kinds = self.outcomes.counted(self.outcomes.kinds[self.scored_rows])
        tries, flaky = self._repeats() if metric == "accuracy" and self.samples > 1 else ([], None)
        first_failed = self._counts(Measure.FIRST_FAILED_TURN)
        return ModelReport(
            model=self.model,
            n=n,
            passed=passed,
            errors=self.errors,
            accuracy=passed / n if n and metric == "accuracy" else None,
            interval=stats.mean_interval(self.values(metric), self.units) if n else None,
            mean_score=float(self.scored["score"].mean()) if n else None,
            truncated=self.truncated,
            cached=len(replies) - len(paid),
            cost=_total(paid["cost"]) if len(replies) else None,
            pending=self.pending,
            not_asked=self.error_kinds["not_asked"],
            unscored=self.unscored,
            latency_p50=p50,
            latency_p95=p95,
            input_tokens=_total(paid["input_tokens"]),
            output_tokens=_total(paid["output_tokens"]),
            kinds=dict(kinds),
            recoverable=sum(kinds[kind] for kind in RECOVERABLE),
            dimensions=self._dimensions(metric),
            capabilities=self._rates(Measure.CAPABILITY),
            depths=self._rates(Measure.DEPTH),
            first_failed_turn={turn: first_failed[turn] for turn in sorted(first_failed, key=int)},
            tries=tries,
            flaky=flaky,
        )

    def _counts(self, group: Measure) -> Counter[str]:
        return self.outcomes.counted(self.measures(group)["name"])

    def _rates(self, group: Measure) -> dict[str, Rate]:
        measures = self.measures(group)
        units = self.outcomes.results["unit"][measures["row"]]
        rates = {}
        for name in dict.fromkeys(measures["name"].tolist()):
            named = measures["name"] == name
            rates[self.outcomes.word(name)] = rate(measures["value"][named], units[named])
        return {name: rates[name] for name in sorted(rates, key=natural_order)}

    def _dimensions(self, metric: Metric | None) -> dict[str, Rate]:
        rates, passes = self._rates(Measure.DIMENSION), self.values("accuracy")
        if metric == "mean_score" and (judged := passes >= 0).any():
            return {"passed": rate(passes[judged], self.units[judged]), **rates}
        return rates

    def _repeats(self) -> tuple[list[Tries], int]:
        _, first, item, sizes = np.unique(self.scored["item"], True, True, True)
        passed = np.bincount(item, self.values("accuracy")).astype(int)
        units = self.units[first]
        tries = [
            _tries(k, sizes[enough], passed[enough], units[enough])
            for k in (*(k for k in _USUAL_K if k < self.samples), self.samples)
            if (enough := sizes >= k).any()
        ]
        return tries, int(((passed > 0) & (passed < sizes)).sum())


def _total(amounts: NDArray[np.float64]) -> float | None:
    total = float(amounts.sum())
    return total if np.isfinite(total) else None


def _tries(k: int, sizes: Rows, passed: Rows, units: NDArray[np.int32]) -> Tries:
    counts = list(zip(sizes.tolist(), passed.tolist(), strict=True))
    return Tries(
        k=k,
        pass_at_k=rate(np.array([stats.pass_at_k(n, c, k) for n, c in counts]), units),
        pass_hat_k=rate(np.array([stats.pass_hat_k(n, c, k) for n, c in counts]), units),
    )


def compare_within(groups: Sequence[Sequence[Tally]], metric: Metric) -> list[list[Pair]]:
    """The pairs of each group, with one Holm correction across all the groups."""
    found = [
        (at, a, b, a.minus(b, metric))
        for at, group in enumerate(groups)
        for a, b in combinations(group, 2)
    ]
    tested = [difference.p for *_, difference in found if difference.n]
    adjusted = iter(stats.holm(tested))
    pairs: list[list[Pair]] = [[] for _ in groups]
    for at, a, b, difference in found:
        p_holm = next(adjusted) if difference.n else 1.0
        pairs[at].append(
            as_pair(a.model, b.model, difference, p_holm, tests=len(tested), samples=a.samples)
        )
    return pairs


def as_pair(
    a: str,
    b: str,
    found: stats.Difference,
    p_holm: float,
    *,
    tests: int | None = 1,
    samples: int = 1,
) -> Pair:
    """With no `tests`, the items needed are not estimated: that is made for rates and scores."""
    significant = p_holm < stats.ALPHA
    gap = needed = None
    if found.n and tests and not significant:
        tied = abs(found.mean) < 1e-9
        gap = min(_GAP_WORTH_SHOWING, found.interval[1] / 2) if tied else abs(found.mean)
        cells = stats.outcomes_needed(found, gap, stats.ALPHA / tests)
        needed = rounded_up(max(cells, found.n + 1) / samples)
    return Pair(
        **vars(found),
        a=a,
        b=b,
        p_holm=p_holm,
        difference=found.mean,
        rates=found.sides,
        significant=significant,
        items_needed=needed,
        gap_to_show=gap,
    )


def rounded_up(estimate: float) -> int:
    """To two digits, which is all that an estimate from a pilot is good for."""
    step: int = 10 ** max(len(str(math.ceil(estimate))) - 2, 0)
    return math.ceil(estimate / step) * step
