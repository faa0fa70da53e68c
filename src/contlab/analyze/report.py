"""What an evaluation found, as a whole and by tag. Every total comes from its stored results."""

from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from contlab.analyze import measured, verdict
from contlab.analyze.cautions import SELECTED_ON_FAILURE, cautions
from contlab.analyze.figures import Breakdown, JudgeUse, ModelReport, Notice, Pair, Slice, Stopping
from contlab.analyze.names import ShortNames
from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.scoring import near_misses
from contlab.analyze.tags import MOST_VALUES, tag_values
from contlab.analyze.tally import Tally, compare_within, rate
from contlab.analyze.wording import Metric, natural_order
from contlab.errors import InputError, NotFoundError
from contlab.evaluation.baseline import is_partial
from contlab.evaluation.judge.grading import contradictions
from contlab.evaluation.plan import Protocol
from contlab.evaluation.stored import Evaluation
from contlab.registry import Status

if TYPE_CHECKING:
    from contlab.analyze.early_gate import EarlyGate

_SELECTED = verdict.Conclusion(
    "These items were selected on failure, so their rates measure no effect and name no winner.",
    obstacle=SELECTED_ON_FAILURE,
)
_USUAL_TAGS = ("locale", "language", "lang", "toolset")
_MOST_USUAL_SLICES = 12  # more would swamp a report that did not ask for them


class Report(BaseModel):
    run_id: str
    status: Status
    calls: int
    """Model requests that this invocation made."""
    models: list[ModelReport]
    pairs: list[Pair]
    warnings: list[Notice]
    winner: str | None
    verdict: str
    rescore_with: str | None = None
    """A verifier that passes replies which `exact` failed although they hold the target."""
    metric: Metric | None
    """What intervals and pairs are of: `mean_score` once any verifier gave only a score."""
    kind: str
    parent_id: str | None
    dataset: str
    items: int
    samples: int
    suite: str
    selected_on_failure: bool
    protocol: Protocol | None = None
    """How a published benchmark was asked and scored."""
    imported_from: str | None = None
    provenance: dict[str, Any] = {}
    """The commit, the versions, and for an application the hashes of its `code`."""
    metric_pairs: dict[str, list[Pair]] = {}
    """As `pairs`, for each further metric and `macro_f1`, and beside those for `usage`."""
    short_names: dict[str, str] = {}
    """For the models whose names are too long for a table."""
    judge: JudgeUse | None = None
    stopping: Stopping | None = None
    by: str | None = None
    slices: list[Slice] = []
    breakdowns: list[Breakdown] = []
    """For tools and conversations, and with no `by`: the slices by language and by toolset."""

    @property
    def unfinished(self) -> int:
        """Cells that `resume` would try: errors, unmeasured ones, and those with no result."""
        return sum(model.errors + model.unmeasured + model.pending for model in self.models)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows."""
        lines = [f"Run {self.run_id}"]
        if self.metric == "accuracy" and len(self.models) > 1:
            lines += [f"{row.model}: {row.passed} of {row.n} passed" for row in self.models]
        lines += [
            f"{row.model}: {name} {each.mean:.3f}"
            for row in self.models
            for name, each in row.metrics.items()
            if each.mean is not None
        ]
        lines += [f"! {warning.message}" for warning in self.warnings]
        printer.text("\n".join([*lines, self.verdict]))


def report(evaluation: Evaluation, *, calls: int = 0, by: str | None = None) -> Report:
    """`by` names a tag, and adds a slice for each of its values."""
    outcomes = Outcomes(evaluation)
    return report_on(outcomes, early_gate_of(outcomes), calls, by)


def early_gate_of(outcomes: Outcomes) -> "EarlyGate | None":
    """None unless the run was to ask only until it was decided against a baseline."""
    plan = outcomes.evaluation.plan
    if not (plan.baseline and plan.margin is not None and outcomes.metric):
        return None
    from contlab.analyze.early_gate import EarlyGate

    return EarlyGate(outcomes.evaluation, outcomes.metric)


def report_on(
    outcomes: Outcomes, early: "EarlyGate | None", calls: int = 0, by: str | None = None
) -> Report:
    evaluation = outcomes.evaluation
    run, plan = evaluation.run, evaluation.plan
    tallies, metric = [Tally.of(outcomes, model) for model in outcomes.models], outcomes.metric
    further = measured.Measured(outcomes, [tallies], whole=True)
    models, metric_pairs = list(map(further.summary, tallies)), further.pairs()[0]
    if run.kind == "rescore":
        _add_rates_before(evaluation, tallies, models)
    if plan.selected_on_failure:
        pairs, conclusion = [], _SELECTED
    elif metric:
        pairs = compare_within([tallies], metric)[0]
        conclusion = verdict.decide(tallies, models, pairs, metric)
    else:
        by_metrics = measured.conclusion(further.quality, models, metric_pairs)
        pairs, conclusion = [], by_metrics or verdict.nothing_scored(models)
    stopping = None
    if early:
        stopping, conclusion = early.stopping, early.conclude(models[0]) or conclusion
    elif plan.margin is not None and metric:
        stopping, conclusion = verdict.under_stopping(evaluation, models, pairs, metric)
    if misses := near_misses(outcomes):
        conclusion = verdict.with_near_misses(conclusion, tallies, pairs, misses)
    warnings = [
        *plan.warnings,
        *contradictions(evaluation),
        *cautions(tallies, models, pairs, misses),
        *(notice for tally in tallies for notice in further.errors(tally)),
        *(notice for tally in tallies for notice in further.no_gold(tally)),
        *further.rare_classes(),
    ]
    if is_partial(evaluation):
        from contlab.analyze.early_gate import CHOSEN_ITEMS

        warnings.append(CHOSEN_ITEMS)
    elif stopping and stopping.calls_saved:
        warnings.append(verdict.STOPPED_EARLY)
    if plan.selected_on_failure:
        warnings = [warning for warning in warnings if warning.code != "saturated"]
    return Report(
        run_id=run.run_id,
        status=run.status,
        calls=calls,
        models=models,
        pairs=pairs,
        warnings=[*warnings, *filter(None, [conclusion.obstacle])],
        winner=conclusion.winner,
        verdict=conclusion.verdict,
        rescore_with=misses.verifier if misses else None,
        metric=metric,
        kind=run.kind,
        parent_id=run.parent_id,
        dataset=plan.dataset.name,
        items=plan.dataset.items,
        samples=plan.samples,
        suite=plan.suite,
        selected_on_failure=plan.selected_on_failure,
        protocol=plan.protocol,
        imported_from=plan.imported_from,
        provenance=run.provenance,
        metric_pairs=metric_pairs,
        short_names=ShortNames(outcomes.models).changed,
        judge=_judge_use(evaluation),
        stopping=stopping,
        by=by,
        slices=[] if by is None else slices(outcomes, by),
        breakdowns=usual_breakdowns(outcomes) if by is None and plan.suite != "text" else [],
    )


def _judge_use(evaluation: Evaluation) -> JudgeUse | None:
    if not (plan := evaluation.plan).judges:
        return None
    costs = [reply.cost for reply in evaluation.rulings.values() if not reply.cached]
    cost = None if None in costs else sum(filter(None, costs))
    return JudgeUse(
        model=", ".join(dict.fromkeys(judge.model for judge in plan.judges)),
        calls=len(costs),
        cost=cost,
        gives_verdicts=plan.judge is not None,
        metrics=[name for name, spec in plan.metrics.items() if spec.judge],
    )


def _add_rates_before(
    evaluation: Evaluation, tallies: list[Tally], models: list[ModelReport]
) -> None:
    """Only where the parent scored every cell that this run did, and then on just those."""
    try:
        parent = evaluation.store.get(evaluation.run.parent_id or "")
    except NotFoundError:
        return
    outcomes = Outcomes(Evaluation(evaluation.store, parent))
    for tally, model in zip(tallies, models, strict=True):
        was = Tally.of(outcomes, model.model).shared_with(tally)
        if outcomes.metric == "accuracy" and 0 < model.n == len(was.cells):
            model.before = rate(was.values("accuracy"), was.units)


def slices(outcomes: Outcomes, tag: str) -> list[Slice]:
    groups, metric = _tallies(outcomes, tag), outcomes.metric
    tested = None if outcomes.evaluation.plan.selected_on_failure else metric
    pairs = compare_within(list(groups.values()), tested) if tested else [[] for _ in groups]
    further = measured.Measured(outcomes, list(groups.values()), whole=False)
    return [
        Slice(value=value, models=list(map(further.summary, group)), pairs=main, metric_pairs=more)
        for (value, group), main, more in zip(groups.items(), pairs, further.pairs(), strict=True)
    ]


def usual_breakdowns(outcomes: Outcomes) -> list[Breakdown]:
    """By language and by toolset, where the items have a few of those."""
    seen: dict[str, set[str | None]] = {tag: set() for tag in _USUAL_TAGS}
    for item in outcomes.evaluation.labels():
        for tag, values in seen.items():
            values.add(item.tags.get(tag) or None)
    return [
        Breakdown(by=tag, slices=slices(outcomes, tag))
        for tag, values in seen.items()
        if 1 < len(values) <= _MOST_USUAL_SLICES
    ]


def _tallies(outcomes: Outcomes, tag: str) -> dict[str | None, list[Tally]]:
    numbers, of_item = _numbered(outcomes, tag)
    items, models = np.bincount(of_item), outcomes.models
    group = of_item[outcomes.results["item"]] * len(models) + outcomes.results["variant"]
    sizes = np.bincount(group, minlength=len(numbers) * len(models))
    rows = np.split(np.argsort(group, kind="stable"), sizes.cumsum())
    return {
        value: [
            Tally(outcomes, model, rows[at], int(items[numbers[value]]))
            for at, model in enumerate(models, numbers[value] * len(models))
        ]
        for value in sorted(numbers, key=lambda value: (value is None, natural_order(value or "")))
    }


def _numbered(outcomes: Outcomes, tag: str) -> tuple[dict[str | None, int], Rows]:
    numbers: dict[str | None, int] = {}
    of_item = []
    for value in tag_values(outcomes.evaluation, tag):
        of_item.append(numbers.setdefault(value, len(numbers)))
        if len(numbers) > MOST_VALUES:
            raise InputError(
                f"The tag {tag!r} has over {MOST_VALUES:,} values, too many to slice by. "
                "Choose one that groups the items."
            )
    return numbers, np.array(of_item)
