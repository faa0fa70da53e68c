"""What a run shows that asked only until it was decided against a baseline."""

from contlab.analyze.changes import Changes, PairedRuns
from contlab.analyze.figures import ModelReport, Notice, Stopping
from contlab.analyze.verdict import ODDS, Conclusion
from contlab.analyze.wording import Metric, count, gap
from contlab.evaluation.baseline import BaselineRule, kept_scores, scores_of
from contlab.evaluation.stopping import replayed
from contlab.evaluation.stored import Evaluation, item_key

_ALLOWED_FOR = ("partial_overlap", "stopped_early", "underpowered", "other_metric_worse")
CHOSEN_ITEMS = Notice(
    code="stopped_early",
    message="This run stopped early, and the baseline's results chose which items it asked. Its "
    "rates are of those items alone, and flatter it. `contlab resume` asks the rest.",
)


class EarlyGate:
    def __init__(self, evaluation: Evaluation, metric: Metric) -> None:
        self._evaluation, self._metric = evaluation, metric
        self._rule = replayed(BaselineRule, evaluation)
        self.test = self._rule.test
        self.is_decided = self.test.reason in ("regression", "margin")
        self.stopping = Stopping(
            reason=self.test.reason,
            margin=evaluation.plan.margin or 0,
            calls_saved=(evaluation.cells - len(evaluation.results)) * self.is_decided,
            dropped=[],
        )

    @property
    def verdict(self) -> str:
        plan, saved = self._evaluation.plan, self.stopping.calls_saved
        assert plan.baseline
        who, other = plan.variants[0].name, f"{plan.baseline.model} in {plan.baseline.source}"
        if self.test.reason == "regression":
            said = f"{who} is worse than {other}, {ODDS}."
        else:
            size = gap(self.stopping.margin, self._metric)
            said = f"{who} has not dropped by {size} from {other}, {ODDS}."
        return said + f" Stopping saved {count(saved, 'call')}." * bool(saved)

    def conclude(self, model: ModelReport) -> Conclusion | None:
        """None where it is undecided. What was left unasked on purpose is no longer pending."""
        model.pending -= self.stopping.calls_saved
        if not self.is_decided:
            return None
        model.interval = None if self.stopping.calls_saved else model.interval
        return Conclusion(self.verdict)

    def was_against(self, baseline: Evaluation, model: str) -> bool:
        scores, kept = scores_of(baseline, model), dict(kept_scores(self._evaluation).items())
        items = enumerate(self._evaluation.labels())
        return all(scores.get(item.hash) == kept.get(item_key(at)) for at, item in items)

    def changes(self, paired: PairedRuns) -> Changes:
        """With the test's own estimate. The other metrics have none, and are left out."""
        found = paired.changes()
        found.others, row = [], found.models[0]
        found.warnings = [each for each in found.warnings if each.code not in _ALLOWED_FOR]
        assert row.pair
        row.after, row.before = row.pair.rates = self.test.sides
        row.pair.difference, row.pair.interval = row.after - row.before, self.test.interval
        row.pair.p = row.pair.p_holm = self.test.p
        row.pair.test, row.pair.items_needed, row.pair.gap_to_show = "betting", None, None
        row.pair.significant = self.test.reason == "regression"
        if row.comparable:
            row.change, row.verdict = "worse" if row.pair.significant else None, self.verdict
        return found
