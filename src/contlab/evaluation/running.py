"""Start and resume an evaluation. Every workflow that asks a model comes through here."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Unpack

from contlab import progress
from contlab.errors import InputError, StoreError
from contlab.evaluation.cells import Attempts, Results, lane
from contlab.evaluation.datasets import file_hash
from contlab.evaluation.drafts import Draft, check_confinement
from contlab.evaluation.equipment import equipment_for
from contlab.evaluation.images import SUITE as IMAGE_SUITE
from contlab.evaluation.images import ImageJournal, Images
from contlab.evaluation.judge.grading import Grader
from contlab.evaluation.metrics.functions import Function
from contlab.evaluation.metrics.measuring import Measuring
from contlab.evaluation.origins import Origins
from contlab.evaluation.plan import Plan
from contlab.evaluation.records import Item
from contlab.evaluation.scorers import Scorers
from contlab.evaluation.scoring import Scoring, VerifierFunction
from contlab.evaluation.stored import Evaluation, item_key
from contlab.evaluation.suite import Attempting
from contlab.evaluation.suites import suite_for
from contlab.execution.blocking import run_blocking
from contlab.execution.cells import run_cells
from contlab.execution.lifecycle import finalising, reopen
from contlab.execution.writer import Journal, Writer
from contlab.models.budget import Budget
from contlab.models.cache import ReplyCache
from contlab.models.calls import Model, Reply
from contlab.models.client import ModelClient, then_close
from contlab.models.limits import Limits
from contlab.registry import Store
from contlab.registry.records import RunLabels
from contlab.system.paths import relative
from contlab.verifiers.base import VERIFIER_VERSION
from contlab.workspace import as_text

Models = Mapping[str, Model]
"""By the name that the variants give them."""


@dataclass
class Ending:
    """How one invocation ended. A run that stopped short can be resumed."""

    evaluation: Evaluation
    calls: int = 0
    stopped_by: KeyboardInterrupt | StoreError | None = None


def start(
    store: Store, draft: Draft, models: Models, limits: Limits, **fields: Unpack[RunLabels]
) -> Ending:
    check_limits(models, limits)
    scorers = Scorers(draft.verifier_function, draft.metric_functions).completed(draft.plan)
    with created(store, draft, models, "compare", **fields) as evaluation:
        if draft.answered:
            evaluation.replies.put_all(_taken_over(draft.answered, evaluation))
        ending = run_to_end(evaluation, models, limits, scorers)
    return refreshed(ending)


def resume(
    evaluation: Evaluation,
    models: Models,
    limits: Limits,
    function: VerifierFunction | None = None,
    metrics: Mapping[str, Function] | None = None,
) -> Ending:
    """Ask what has no result yet, and retry errors. Stored replies are not asked for again."""
    check_limits(models, limits)
    evaluation.plan.keeps_verdicts = False  # what is asked now has no verdict to keep
    scorers = Scorers(function, metrics or {}).completed(evaluation.plan)
    _check_unchanged(evaluation, models, scorers.verifier)
    check_confinement(evaluation.items, evaluation.plan)
    with reopen(evaluation.store, evaluation.run):
        # Were this process killed, the old figures would pass for the current ones.
        evaluation.store.update(evaluation.run.run_id, summary={})
        if _is_decided(evaluation):
            progress.note("This run had stopped once it was decided. Asking all remaining items.")
            evaluation.plan.margin = None
            evaluation.store.update(evaluation.run.run_id, params=dict(evaluation.plan))
        ending = run_to_end(evaluation, models, limits, scorers)
    return refreshed(ending)


def last_limits(evaluation: Evaluation) -> Limits:
    """The limits under which the run, or the run that it rescores, last asked its models."""
    store, run = evaluation.store, evaluation.run
    asked = [event.data for event in store.events(run.run_id) if event.type == "asking"]
    if limits := next((data for data in asked[::-1] if data["max_calls"] != 0), None):
        return Limits(**limits)
    with suppress(InputError):
        if run.kind == "rescore" and run.parent_id:
            return last_limits(Evaluation(store, store.get(run.parent_id)))
    return Limits()


@contextmanager
def created(
    store: Store, draft: Draft, models: Models, kind: str, **fields: Unpack[RunLabels]
) -> Iterator[Evaluation]:
    """A new run that holds the draft's items, alive for as long as the block lasts."""
    plan = draft.plan.model_copy(update={"verifier_version": VERIFIER_VERSION}, deep=True)
    plan.endpoints |= {name: model.identity for name, model in models.items()}
    if plan.selected_on_failure:
        plan.margin = None
    if draft.path:
        plan.dataset.path = as_text(relative(draft.path.resolve(), store.real_home))
    fields.setdefault("name", plan.dataset.name)
    code = {name: model.provenance for name, model in models.items() if model.provenance}
    fields["provenance"] = {
        "dataset_hash": plan.dataset.hash,
        **fields.get("provenance", {}),
        **({"code": code} if code else {}),
        **(equipment_for(plan).provenance() if kind == "compare" else {}),
    }
    names = [variant.name for variant in plan.variants]
    with store.start(kind, params=dict(plan), models=names, **fields) as run:
        evaluation, origins = Evaluation(store, run), Origins()
        placed = zip(_places(draft.items, plan), origins.noting(draft.items), strict=False)
        evaluation.items.put_all((item_key(at), item) for at, item in placed)
        if draft.baseline_scores:
            _keep_baseline(evaluation, draft.baseline_scores)
        if draft.given:
            evaluation.replies.put_all(draft.given.keyed(evaluation.items.items(), plan.samples))
        if templates := origins.templates():
            store.update(run.run_id, provenance=run.provenance | {"templates": templates})
        yield evaluation


async def fill(
    evaluation: Evaluation,
    models: Models,
    client: ModelClient,
    scorers: Scorers | None = None,
    rescored: Evaluation | None = None,
) -> int:
    """Give every cell a result, and say how many are errors. Several runs may share one client."""
    scorers = scorers or Scorers().completed(evaluation.plan)
    plan, writer = evaluation.plan, Writer(evaluation.store, evaluation.run.run_id)
    scoring = Scoring(plan, function := scorers.verifier)
    suite: Attempting = suite_for(plan, scoring)
    images = Images(evaluation.store, evaluation.run.run_id)
    journal, rulings = Journal(evaluation.replies, writer), Journal(evaluation.rulings, writer)
    replies = ImageJournal(journal, images) if plan.suite == IMAGE_SUITE else journal
    each = plan.dataset.items * plan.samples
    width = min(client.limits.concurrency, each)
    with ExitStack() as stack:
        if client.limits.executor == "ray":
            from contlab.evaluation.ray_cells import Workers

            suite = workers = stack.enter_context(closing(Workers(plan, models, function, width)))
            models = workers.models
        grader = Grader(plan, client, models, rulings, images)
        measuring = Measuring(plan, scoring, scorers.metrics, scorers.kept, client.limits.timeout)
        tasks = {v.name: stack.enter_context(progress.task(v.name, each)) for v in plan.variants}
        results = Results(evaluation, writer, tasks, rescored is not None)
        limits = None if rescored else client.limits
        actor = equipment_for(plan).actor(evaluation, scoring, writer, limits)
        work = Attempts(plan, suite, client, models, replies, grader, measuring, rescored, actor)
        lanes = [lane(evaluation, number) for number in range(len(plan.variants))]
        await run_cells(lanes, work, results, width, partial(stop_asking, client))
        if (rule := results.stopping) and rule.owes():
            results.stopping = None
            owed = (cell for cell in lane(evaluation, 0) if rule.is_owed(cell[0]))
            await run_cells([owed], work, results, width, partial(stop_asking, client))
    return results.errors


def stop_asking(client: ModelClient) -> None:
    """Calls in flight go on, and those that wait for their turn are refused."""
    client.budget.max_calls = 0


def run_to_end(
    evaluation: Evaluation,
    models: Models,
    limits: Limits,
    scorers: Scorers,
    rescored: Evaluation | None = None,
) -> Ending:
    store, run_id = evaluation.store, evaluation.run.run_id
    spent = 0.0
    if limits.max_cost is not None:
        spent = sum(reply.cost or 0 for reply in evaluation.paid())
    with closing(ReplyCache(store.home)) as cache:
        client = ModelClient(limits, cache, spent)
        try:
            with finalising(store, evaluation.run):
                store.append_event(run_id, "asking", limits.model_dump())
                work = fill(evaluation, models, client, scorers, rescored)
                errors = run_blocking(then_close(work, models.values()))
                store.append_event(
                    run_id, "ended", {"calls": client.budget.calls, "errors": errors}
                )
                store.update(run_id, status="failed" if errors == evaluation.cells else "done")
        except (KeyboardInterrupt, StoreError) as error:
            return Ending(evaluation, client.budget.calls, error)
    return Ending(evaluation, client.budget.calls)


def _taken_over(old: Evaluation, new: Evaluation) -> Iterator[tuple[str, Reply]]:
    places = {item.hash: key for key, item in new.items.items()}
    for key, item in old.items.items():
        for slot, reply in old.replies.items(f"{key}/"):
            yield places[item.hash] + slot.removeprefix(key), replace(reply, cached=True)


def _places(items: Iterable[Item], plan: Plan) -> Iterable[int]:
    if plan.margin is None:
        return count()
    from contlab.evaluation.stopping import shuffled_places

    return shuffled_places(items, plan)


def _is_decided(evaluation: Evaluation) -> bool:
    """Whether a run that stops when decided has done so, and left items unasked."""
    if evaluation.plan.margin is None or evaluation.run.status != "done":
        return False
    from contlab.evaluation.baseline import BaselineRule
    from contlab.evaluation.stopping import StoppingRule, replayed

    if len(evaluation.results) == evaluation.cells:
        return False
    if evaluation.plan.baseline:
        return replayed(BaselineRule, evaluation).test.reason is not None
    return replayed(StoppingRule, evaluation).test.reason is not None


def _keep_baseline(evaluation: Evaluation, scores: Mapping[str, float]) -> None:
    from contlab.evaluation.baseline import kept_scores

    items = enumerate(evaluation.labels())
    kept_scores(evaluation).put_all(
        (item_key(at), scores[item.hash]) for at, item in items if item.hash in scores
    )


def refreshed(ending: Ending) -> Ending:
    """With the status that the run has now that its lease is gone."""
    ending.evaluation.run = ending.evaluation.store.get(ending.evaluation.run.run_id)
    return ending


def check_limits(models: Models, limits: Limits) -> None:
    for model in models.values():
        Budget(limits.max_cost).check_priced(model)
    if limits.executor == "ray":
        from contlab.execution.backends.ray import Cluster, Needs

        Cluster().capacity(Needs())


def check_has_items(evaluation: Evaluation) -> None:
    if len(evaluation.items) != evaluation.plan.dataset.items:
        raise InputError(
            f"Run {evaluation.run.run_id} stopped before its first call, while it was still "
            "saving its items. Nothing was spent; start it again."
        )


def check_same_models(run_id: str, plan: Plan, models: Models) -> None:
    """Refuse to resume with a model that is not the one which gave the earlier replies."""
    for name, model in models.items():
        if model.identity != plan.endpoints[name]:
            raise InputError(
                f"{name} has changed since run {run_id} started: it was {plan.endpoints[name]}, "
                f"and is now {model.identity}. Restore it to resume, or start a new run."
            )


def _check_unchanged(
    evaluation: Evaluation, models: Models, function: VerifierFunction | None
) -> None:
    plan, store, run_id = evaluation.plan, evaluation.store, evaluation.run.run_id
    if not store.is_alive(run_id):
        check_has_items(evaluation)
    # A file that has gone is no loss, since the run has its own copy of the items.
    path = (store.real_home / plan.dataset.path).resolve() if plan.dataset.path else None
    if path and path.is_file() and file_hash(path) != plan.dataset.hash:
        raise InputError(
            f"The dataset {path} has changed since run {run_id} started. "
            "Restore it to resume, or start a new run."
        )
    check_same_models(run_id, plan, models)
    equipment_for(plan).check_unchanged(run_id)
    if plan.verifier_function and not function:
        raise InputError(
            f"Run {run_id} is scored by the Python function {plan.verifier_function}. "
            "Resume it from Python, with contlab.resume(run, verifier=...)."
        )
