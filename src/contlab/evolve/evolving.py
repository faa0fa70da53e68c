"""Start or resume a search for a better prompt."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import Field

from contlab import progress
from contlab.analyze import cohorts
from contlab.errors import InputError
from contlab.evaluation import comparing
from contlab.evaluation.acting.options import AgentOptions
from contlab.evaluation.drafts import Draft, check_confinement, redraft
from contlab.evaluation.options import Options, Rows, variants_of
from contlab.evaluation.records import Item
from contlab.evaluation.running import check_same_models
from contlab.evaluation.scoring import Scoring
from contlab.evaluation.stored import Evaluation, item_key
from contlab.evolve import splits
from contlab.evolve.race import race
from contlab.evolve.records import KIND, Search, Terms
from contlab.evolve.results import Evolution, evolution, small_test
from contlab.execution.lifecycle import finalising, reopen
from contlab.models.budget import Budget
from contlab.models.calls import Model
from contlab.models.endpoints import resolve
from contlab.models.limits import Limits
from contlab.registry import Run, Status, Store


class Goal(Options):
    UNUSED = (
        "system",
        "preset",
        "metrics",
        "scoring",
        *(AgentOptions.model_fields.keys() - {"tools"}),
        "variants",
        "temperature",
        "samples",
        "shots",
        "images",
        "until_decided",
        "margin",
        "executor",
        "max_calls",
    )

    reflector: str
    """The model that reads failures and writes new instructions."""
    instruction: str = Field(pattern=r"\S", max_length=50_000)
    """The prompt to start from."""
    budget: int = Field(ge=1)
    """The most calls in all: every racer, reflection, judge, retry and the final test."""
    quality_floor: float | None = Field(None, ge=0, le=1)
    """Choose the cheapest prompt that reaches this on validation, from 0 to 1."""


@dataclass
class Evolved:
    result: Evolution
    by_keyboard: bool

    @property
    def exit_code(self) -> int:
        return 130 if self.by_keyboard else 0 if self.result.status == "done" else 4

    def or_interrupt(self) -> Evolution:
        if self.by_keyboard:
            progress.note(f"Stopped. Search {self.result.run_id} can be resumed.")
            raise KeyboardInterrupt
        return self.result


def evolve(store: Store, dataset: Rows, models: list[str], goal: Goal) -> Evolved:
    """`dataset` may also be `run:RUN`, for a comparison's items, or `cohort:NAME`."""
    drafted, parent_id, failures = _drafted(store, dataset, models, goal)
    plan, items = drafted.plan, list(drafted.items)
    if plan.suite == "agent":
        raise InputError("evolve runs no tools. Compare instructions for an agent with --variants.")
    _check_scored(drafted, items)
    turns = max(len(item.script.get("turns", "1")) for item in items) + bool(plan.judge)
    allowance = goal.budget // len(plan.variants)
    units = splits.split(items, plan, allowance, turns, failures)
    parts = {name: [item for unit in each for item in unit] for name, each in units.items()}
    sizes = {name: len(part) for name, part in parts.items()}
    given = dict(goal) | {"plan": plan, "sizes": sizes, "calls_an_item": turns}
    terms = Terms(**given, test_units=len(units["test"]))
    resolved = _resolved(terms, goal.limits())
    terms.plan.endpoints = {name: model.identity for name, model in resolved.items()}
    for warning in small_test(terms):
        progress.note(warning.message)
    called = list(dict.fromkeys(model.name for model in resolved.values()))
    with store.start(
        KIND,
        params=dict(terms),
        models=called,
        name=plan.dataset.name,
        parent_id=parent_id,
        tags=goal.tags,
    ) as run:
        search = Search(store, run)
        for name, part in parts.items():
            search.items.put_all((f"{name}/{item_key(at)}", item) for at, item in enumerate(part))
        return _run(search, resolved, goal.limits())


def resume(store: Store, ref: str, limits: Limits) -> Evolved:
    search = Search(store, store.find(ref, [KIND]))
    terms, events = search.terms, store.events(search.run.run_id)
    earlier = next((event.data for event in events[::-1] if event.type == "asking"), None)
    if earlier is None:
        raise InputError("This search stopped before its first call. Start it again.")
    merged = limits.over(Limits.model_validate(earlier))
    resolved = _resolved(terms, merged)
    check_same_models(search.run.run_id, terms.plan, resolved)
    check_confinement(search.items.values(), terms.plan)
    with reopen(store, search.run):
        return _run(search, resolved, merged)


def evolution_view(store: Store, run: Run) -> Evolution:
    return evolution(Search(store, run))


def _run(search: Search, models: Mapping[str, Model], limits: Limits) -> Evolved:
    store, run_id, by_keyboard = search.store, search.run.run_id, True
    with suppress(KeyboardInterrupt), finalising(store, search.run):
        store.append_event(run_id, "asking", limits.model_dump())
        race(search, models, limits)
        ranking = evolution(search).ranking
        best, finished = ranking[0], all(row.finished for row in ranking)
        headline = f"{best.baseline_test:.0%} → {best.test:.0%}" if best.finished else "unfinished"
        status: Status = "done" if finished else "interrupted"
        store.update(run_id, status=status, summary={"headline": headline})
        by_keyboard = False
    return Evolved(evolution_view(store, store.get(run_id)), by_keyboard)


def _drafted(
    store: Store, dataset: Rows, models: list[str], goal: Goal
) -> tuple[Draft, str | None, set[str] | None]:
    source, _, ref = dataset.partition(":") if isinstance(dataset, str) else ("", "", "")
    if source not in ("run", "cohort"):
        return comparing.drafted(dataset, models, goal), None, None
    if goal.verifier or goal.judge:
        raise InputError("A run's items keep their scoring. Rescore the run, and evolve on that.")
    cohort = cohorts.find(store, ref) if source == "cohort" else None
    parent = Evaluation.find(store, cohort.run.parent_id or "" if cohort else ref)
    if parent.plan.selected_on_failure:
        raise InputError("These items were all selected on failure, so no fair test can be drawn.")
    first = parent.plan.variants[0]
    cap = {"max_tokens": goal.max_tokens} if goal.max_tokens else {}
    kept = {"prompt": goal.prompt or first.prompt, "params": first.params | goal.params | cap}
    variants = variants_of(models, goal.model_copy(update=kept))
    drafted = redraft(parent, variants, allow_code=goal.allow_code)
    settings = {"samples": 1, "margin": None, "seed": goal.seed, "api_key_env": goal.api_key_env}
    drafted = replace(drafted, plan=drafted.plan.model_copy(update=settings))
    failures = {item.hash for item in cohort.items} if cohort else None
    return drafted, (cohort or parent).run.run_id, failures


def _check_scored(drafted: Draft, items: list[Item]) -> None:
    plan, scoring = drafted.plan, Scoring(drafted.plan)
    if plan.suite == "text" and not plan.judge:
        for item in (item for item in items if not scoring.verifier(item.verifier, item.reference)):
            raise InputError(
                f"Item {item.id!r} has no target or verifier, so no prompt can do better on it. "
                "For a goal with no reference, add --judge MODEL --rubric FILE."
            )


def _resolved(terms: Terms, limits: Limits) -> dict[str, Model]:
    models = comparing.resolved(terms.plan)
    if terms.reflector not in models:
        models[terms.reflector] = resolve(terms.reflector, terms.plan.api_key_env)
    for model in models.values():
        Budget(limits.max_cost).check_priced(model)
    return models
