"""From what the user asks for to a plan and its items, all checked before the first call."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from contlab import confinement, progress
from contlab.errors import InputError
from contlab.evaluation import protocols
from contlab.evaluation.datasets import Dataset, select
from contlab.evaluation.datasets.dataset import refuse
from contlab.evaluation.equipment import equipment_for
from contlab.evaluation.given import GivenReplies, are_all_given, reply_columns
from contlab.evaluation.judge import conversations
from contlab.evaluation.judge.grading import check_rubric
from contlab.evaluation.left_out import noting_left_out
from contlab.evaluation.likelihood.suite import LikelihoodSuite
from contlab.evaluation.metrics.functions import Function, described
from contlab.evaluation.metrics.measuring import Measuring
from contlab.evaluation.metrics.specs import Metrics
from contlab.evaluation.plan import DatasetRecord, Judge, MetricSpec, Notice, Plan, Variant
from contlab.evaluation.records import Item
from contlab.evaluation.scoring import Scoring, VerifierFunction
from contlab.evaluation.stored import Evaluation
from contlab.evaluation.suites import suite_for, suite_name
from contlab.models.imports import is_reference
from contlab.verifiers.base import excerpt
from contlab.verifiers.specs import TYPES
from contlab.verifiers.targets import NumberColumn

MAX_VARIANTS = 100  # every pair is tested, which is 4,950 tests
MAX_SAMPLES = 1000  # fits a cell's key, which has four digits for the sample


@dataclass
class Draft:
    """An evaluation that is ready to run. `items` can be read more than once."""

    plan: Plan
    items: Iterable[Item]
    path: Path | None = None
    verifier_function: VerifierFunction | None = None
    answered: Evaluation | None = None
    """A run of the same variants on some of these items, whose replies are taken over."""
    given: GivenReplies | None = None
    metric_functions: Mapping[str, Function] = field(default_factory=dict)
    baseline_scores: Mapping[str, float] = field(default_factory=dict)
    """By the item's hash."""


def draft(
    dataset: Dataset,
    variants: Sequence[Variant],
    *,
    verifier: Any = None,
    metrics: Metrics | None = None,
    samples: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    shots: int | None = None,
    suite_options: dict[str, Any] | None = None,
    allow_code: bool = False,
) -> Draft:
    """`verifier` is a spec, a Python function or a judge.

    By default there is one sample, or as many as a file of replies has for each item.
    """
    given, metrics = GivenReplies(variants), metrics or Metrics()
    samples = given.samples() if samples is None else samples
    _check_size(variants, samples, limit)
    dataset.columns.replies = reply_columns(variants)
    dataset.columns.acts = "agent" in (suite_options or {})
    dataset.columns.asks_nothing = are_all_given(variants)
    function = verifier if callable(verifier) else None
    plan = Plan(
        dataset=DatasetRecord(name=dataset.name, hash=dataset.hash, items=0),
        variants=list(variants),
        suite_options=dict(suite_options or {}),
        **scored_by(verifier),
        metrics=metrics.specs,
        samples=samples,
        seed=seed,
    )
    protocols.follow(dataset, plan)
    located = dataset.items(needs_input=not all(variant.prompt for variant in plan.variants))
    items = _Spool(noting_left_out(checked(located, plan, allow_code), plan))
    conversations.check(plan, items)
    given.check(items, plan)
    unmeasured = plan.model_copy(update={"metrics": {}})
    protocols.add_shots(dataset, plan, shots, items, lambda d: checked(d.items(), unmeasured, True))
    if limit is not None and limit < len(items):
        chosen, plan.limit = select(items, limit, seed), limit
        kept = (item for position, item in enumerate(items) if position in chosen)
        items = _Spool(noting_left_out(kept, plan))
    plan.dataset.items = len(items)
    equipment_for(plan).prepare(items, dataset.path)
    warn(plan)
    return Draft(plan, items, dataset.path, function, None, given, metrics.functions)


def redraft(source: Evaluation, variants: Sequence[Variant], *, allow_code: bool = False) -> Draft:
    """A stored run's items and verifier, for other variants."""
    if tool := source.plan.imported_from:
        raise InputError(
            f"These items were imported from {tool}, without all that it takes to ask them again. "
            "Run them there, or `contlab compare` their dataset."
        )
    _check_size(variants, source.plan.samples, None)
    if (function := source.plan.verifier_function) and not source.plan.verifier_reference:
        raise InputError(
            f"These items are scored by the Python function {function}, which is gone."
        )
    plan = source.plan.model_copy(update={"variants": list(variants), "endpoints": {}}, deep=True)
    located = by_id(source.items.values())
    items = _Spool(noting_left_out(checked(located, plan, allow_code), plan))
    (given := GivenReplies(variants)).check(items, plan, whole=False)
    equipment_for(plan).prepare(items)
    warn(plan)
    return Draft(plan, items, given=given)


def checked(
    located: Iterable[tuple[str, Item]],
    plan: Plan,
    allow_code: bool,
    report: Callable[[InputError], None] = refuse,
    kept: Collection[str] = (),
) -> Iterator[Item]:
    """The items, once each is known to be fit to ask and score. The first sets `plan.suite`,
    and all together `plan.decimal_mark` and `plan.classes`. `kept` metrics are not checked."""
    suite, numbers, scoring = None, NumberColumn(), Scoring(plan, allow_code=allow_code)
    measuring, item = Measuring(plan, scoring, kept=kept), None
    lists_explained = bool(plan.protocol)
    with progress.task("Checking items") as task:
        for place, item in located:
            try:
                if suite is None:
                    plan.suite = suite_name(item, plan)
                    suite = suite_for(plan, Scoring(plan) if plan.keeps_verdicts else scoring)
                    _note_idle_options(plan)
                    is_judged = plan.suite in ("agent", "text", "image")
                    if plan.judge and not (is_judged or conversations.is_rated(item)):
                        raise InputError(f"A judge scores text or images, not {plan.suite} items.")
                if suite_name(item, plan) != plan.suite:
                    raise InputError(
                        f"This is a {suite_name(item, plan)} item among {plan.suite} items. "
                        "Fill in its columns, or give each kind a file of its own."
                    )
                suite.check(item, plan.variants)
                if plan.suite == "text" and not plan.keeps_verdicts and (target := item.reference):
                    numbers.add(target, item.verifier, partial(scoring.verifier, item.verifier))
                    lists_explained = lists_explained or _noted_list(item, scoring)
                if plan.judge:
                    check_rubric(plan.judge, item)
                measuring.check(item)
            except InputError as error:
                report(InputError(f"{place}: {error}"))
            task.done += 1
            yield item
    if isinstance(suite, LikelihoodSuite):
        suite.settle(plan)
    if item and report is refuse:
        measuring.check_applied(item)
    _settle_numbers(plan, numbers)


def check_confinement(items: Iterable[Item], plan: Plan) -> None:
    """Before a run goes on, since it may have begun on a system that could confine its code."""
    names = [name for name, kind in TYPES.items() if kind.executable]
    run_wide = repr([plan.verifier, plan.metrics])

    def may_run_code(item: Item) -> bool:
        specs = f"{run_wide}{item.verifier}{item.script}"
        return any(name in specs for name in names)

    for item in filter(may_run_code, items):
        if not confinement.refusal():  # asked no sooner, as it starts a process to find out
            return
        next(checked(by_id([item]), plan.model_copy(deep=True), True))


def by_id(items: Iterable[Item]) -> Iterator[tuple[str, Item]]:
    """Stored items, each after the place that an error names."""
    return ((f"Item {item.id!r}", item) for item in items)


def _noted_list(item: Item, scoring: Scoring) -> bool:
    """Say how a list is read, since its author may have meant it as the answer."""
    if not item.listed or scoring.example(item) == item.target:
        return False
    progress.note(
        f"Any one answer of a list such as {excerpt(item.target or '', 60)} is right. "
        "If the list itself is the answer, use --verifier json."
    )
    return True


def _settle_numbers(plan: Plan, numbers: NumberColumn) -> None:
    plan.decimal_mark = plan.decimal_mark or numbers.mark or "unsettled"
    plan.warnings = [each for each in plan.warnings if each.code != "ambiguous_numbers"]
    if plan.decimal_mark == "unsettled" and (doubt := numbers.doubt()):
        plan.warnings.append(Notice(code="ambiguous_numbers", message=doubt))
    elif plan.decimal_mark == "," and numbers.ambiguous:
        progress.note(
            f"Other targets have a decimal comma, so {numbers.ambiguous!r} is read that way too."
        )


def scored_by(verifier: Any) -> dict[str, Any]:
    """The plan's fields for scoring: by a judge, a function or a spec."""
    judge = verifier if isinstance(verifier, Judge) else None
    is_function = callable(verifier) or is_reference(verifier)
    function = described(verifier) if is_function else MetricSpec()
    return {
        "verifier": None if judge or is_function else verifier,
        "verifier_function": function.function,
        "verifier_source": function.source,
        "verifier_reference": function.reference,
        "judge": judge,
    }


def function_name(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def warn(plan: Plan) -> None:
    for warning in plan.warnings:
        progress.note(f"Warning: {warning.message}")


def _note_idle_options(plan: Plan) -> None:
    if plan.suite == "tool-routing" and (plan.verifier or plan.verifier_function):
        progress.note("Tool routing is scored against `expect`, so the verifier is not used.")
    if plan.suite == "text" and "tools" in plan.suite_options:
        progress.note("The dataset offers no tools, so --tools changes nothing.")


def _check_size(variants: Sequence[Variant], samples: int, limit: int | None) -> None:
    if not variants:
        raise InputError("Name at least one model with -m, or give --variants.")
    if len(variants) > MAX_VARIANTS:
        raise InputError(f"One run compares at most {MAX_VARIANTS} models or variants.")
    name, times = Counter(variant.name for variant in variants).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{name!r} is named {times} times. To compare a model with itself, use --samples, "
            "or --variants with a name for each."
        )
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"--samples must be from 1 to {MAX_SAMPLES}.")
    if limit is not None and limit < 1:
        raise InputError("--limit must be at least 1.")


class _Spool:
    """Items kept in a temporary file, so that the dataset is read once, in a stream."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._file = tempfile.SpooledTemporaryFile(2**22)  # noqa: SIM115
        self._count, stream = 0, iter(items)
        try:
            while batch := list(islice(stream, 200)):
                pickle.dump(batch, self._file)
                self._count += len(batch)
        except OSError as error:
            raise InputError(f"No temporary file can be written: {error}.") from error

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        left, offset = self._count, 0
        while left:
            self._file.seek(offset)
            batch = pickle.load(self._file)
            left, offset = left - len(batch), self._file.tell()
            yield from batch

    def __del__(self) -> None:
        self._file.close()
