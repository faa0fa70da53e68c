"""Measure a reply by each of a run's metrics. One that cannot be measured spoils no other."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from contlab import progress, settings
from contlab.errors import InputError, located, suggest
from contlab.evaluation.given import reply_columns
from contlab.evaluation.judge.grading import check_rubric
from contlab.evaluation.metrics import functions
from contlab.evaluation.metrics.retrieval import Retrieved, gold_column
from contlab.evaluation.plan import Judge, MetricSpec, Plan
from contlab.evaluation.records import Item, Result, row_of
from contlab.evaluation.scoring import Scoring, judged, unanswered
from contlab.evaluation.suite import Outcome
from contlab.models.calls import Reply
from contlab.models.function import Row
from contlab.verifiers import Verifier, VerifierError
from contlab.verifiers.specs import NoTargetError
from contlab.verifiers.targets import Target, elements

Grade = Callable[[int, Judge, Item, Reply], Awaitable[Outcome]]
"""Asks a metric's judge. The number keeps its rulings apart from those of other metrics."""

_ANSWERED = ("wrong_answer", "partial_answer", "refusal")
_NOTES = ("metric_errors", "metric_reasons")


class Measuring:
    def __init__(
        self,
        plan: Plan,
        scoring: Scoring,
        given: Mapping[str, functions.Function] | None = None,
        kept: Collection[str] = (),
        timeout: float | None = None,
    ) -> None:
        """`kept` are the metrics that a rescore takes over from its parent as they are."""
        self._plan, self._scoring, self._functions = plan, scoring, dict(given or {})
        self._kept, self._timeout = kept, timeout
        self._applied: set[str] = set()
        self._noted: set[str] = set()

    def check(self, item: Item) -> None:
        """Before any call. The first item that has gold passages settles their column."""
        for name, spec in self._own():
            with located(f"the metric {name}"):
                if spec.retrieval and not spec.target:
                    spec.target = gold_column(item, asked_for=True, taken=self._retrieved(item))
                if applies := self._applies(spec, item):
                    self._applied.add(name)
                if applies and spec.judge:
                    check_rubric(spec.judge, with_target(item, spec))

    def _retrieved(self, item: Item) -> str | None:
        """Beside a column of replies, `contexts` is what they were written from, and not gold."""
        elsewhere = any(name.startswith("retrieved") for name in item.tags)
        return "contexts" if reply_columns(self._plan.variants) and not elsewhere else None

    def check_applied(self, last: Item) -> None:
        """After the last item: a metric that fits none of them is a mistake."""
        for name, spec in self._own():
            if name in self._applied:
                continue
            lacking = "a column of gold passages" if spec.retrieval else "a target"
            if spec.target:
                lacking = f"a value in the column {spec.target!r}"
            raise InputError(
                f"The metric {name} needs {lacking}, and no item has one."
                f"{suggest(spec.target or '', last.tags)} The other columns are "
                f"{', '.join(last.tags) or 'none'}. Name the right one, as in "
                f"--metric '{name}={{verifier: {spec.retrieval or 'exact'}, target: COLUMN}}'."
            )

    def has_work(self, result: Result) -> bool:
        replies = result.replies
        return bool(replies and (self._plan.metrics or replies[-1].contexts is not None))

    async def measure(
        self, item: Item, result: Result, grade: Grade, before: Result | None = None
    ) -> None:
        """Add the metrics to a result that has a reply."""
        reply = self._scoring.ended(result.replies[-1])
        for name, _ in self._own() if result is before else ():
            _forget(name, result)
        for number, (name, spec) in enumerate(self._plan.metrics.items()):
            if name in self._kept:
                _copy(name, before or result, result)
                if before and "label" in str(spec.verifier):
                    result.label = result.label or before.label
                continue
            own = with_target(item, spec)
            verifier = self._verifier(spec, own.reference) if spec.verifier else None
            if verifier:
                with _isolated(name, result):
                    _keep(name, await judged(verifier, reply), result)
            elif not spec.verifier and self._applies(spec, item):
                with _isolated(name, result):
                    outcome = await self._outcome(name, own, reply, partial(grade, number))
                    _keep(name, outcome, result)
        if reply.contexts is not None:
            self._trace_retrieval(item, reply, result)

    def _own(self) -> list[tuple[str, MetricSpec]]:
        return [each for each in self._plan.metrics.items() if each[0] not in self._kept]

    def _applies(self, spec: MetricSpec, item: Item) -> bool:
        target = with_target(item, spec).reference
        if spec.verifier:
            return self._verifier(spec, target) is not None
        if spec.retrieval:
            return bool(spec.target and target)
        needs_target = spec.target or (spec.judge and spec.judge.builtin == "correctness")
        return bool(target or not needs_target)

    def _verifier(self, spec: MetricSpec, target: Target | None) -> Verifier | None:
        try:
            return self._scoring.built(spec.verifier, target, spec.target)
        except NoTargetError:
            return None

    async def _outcome(
        self,
        name: str,
        item: Item,
        reply: Reply,
        grade: Callable[[Judge, Item, Reply], Awaitable[Outcome]],
    ) -> Outcome:
        """Its `score` is the metric's value, and its `metrics` are the metric's parts."""
        spec = self._plan.metrics[name]
        if spec.judge and unanswered(reply):
            return Outcome(False, 0.0)
        if spec.judge:
            ruled = await grade(spec.judge, item, reply)
            return replace(ruled, metrics=dict(ruled.dimensions))
        if spec.function:
            offered = {"reply": reply.text, "target": item.target, "input": item.input}
            more = {"row": Row(row_of(item)), "contexts": reply.contexts}
            figures = await functions.measured(self._functions[name], offered | more, self._timeout)
            return Outcome(score=figures.pop("", None), metrics=dict(figures))
        if reply.contexts is None:
            self._note('Retrieval is measured only where a model returns {"reply", "contexts"}.')
        elif found := Retrieved.of(item.target or "", reply.contexts):
            return Outcome(
                score=(found.recall if spec.retrieval == "recall" else found.mrr)(spec.k)
            )
        return Outcome()

    def _trace_retrieval(self, item: Item, reply: Reply, result: Result) -> None:
        """Say which half of a RAG application failed. Gold passages are used even unasked."""
        asked = next((spec for spec in self._plan.metrics.values() if spec.retrieval), None)
        column = asked.target if asked else gold_column(item, asked_for=False)
        try:
            found = Retrieved.of(item.tags.get(column or "", ""), reply.contexts or [])
        except VerifierError as error:
            self._note(f"Retrieval is not measured. {error}")
            return
        if found and not asked:
            result.metrics = {"recall": found.recall(), "mrr": found.mrr()} | result.metrics
        # With only some of its gold passages, either half may be at fault.
        if found and result.passed is False and result.kind in _ANSWERED:
            result.kind = {0.0: "retrieval", 1.0: "generation"}.get(found.recall(), result.kind)

    def _note(self, message: str) -> None:
        if (gist := message[:30]) not in self._noted:
            self._noted.add(gist)
            progress.note(message)


def with_target(item: Item, spec: MetricSpec) -> Item:
    """The item as a metric sees it: with the metric's own column as its target."""
    if spec.target in (None, item.columns.get("target")):
        return item
    text = item.tags.get(spec.target or "", "")
    return replace(
        item,
        target=text if text.strip() else None,
        listed="cell" if elements(text) else None,
        decimal_mark=None,
    )


@contextmanager
def _isolated(name: str, result: Result) -> Iterator[None]:
    try:
        yield
    except VerifierError as error:
        result.metrics[name] = None
        message = settings.redact(str(error)).encode(errors="replace").decode()
        result.detail.setdefault("metric_errors", {})[name] = message


def _keep(name: str, outcome: Outcome, result: Result) -> None:
    """A part is named after its metric, as `tone.Warmth` is. `field.total` needs no more."""
    prefix = "" if name == "fields" else f"{name}."
    result.metrics |= {} if outcome.score is None else {name: outcome.score}
    result.metrics |= {prefix + part: value for part, value in outcome.metrics.items()}
    result.label = result.label or outcome.label
    verdict = outcome.detail.get("verdict")
    reason = verdict.message if verdict else outcome.detail.get("message")
    if reason and outcome.passed is False:
        result.detail.setdefault("metric_reasons", {})[name] = reason


def _figures_of(name: str, result: Result) -> list[str]:
    prefix = "field." if name == "fields" else f"{name}."
    return [key for key in result.metrics if key == name or key.startswith(prefix)]


def _copy(name: str, before: Result, result: Result) -> None:
    result.metrics = {
        key: before.metrics[key] for key in _figures_of(name, before)
    } | result.metrics
    for notes in _NOTES:
        if note := before.detail.get(notes, {}).get(name):
            result.detail.setdefault(notes, {})[name] = note


def _forget(name: str, result: Result) -> None:
    for key in _figures_of(name, result):
        del result.metrics[key]
    for notes in _NOTES:
        result.detail.get(notes, {}).pop(name, None)
