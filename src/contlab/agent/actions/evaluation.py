"""The actions on an evaluation: rescore, ask again, ask more, or evolve a prompt."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from contlab.agent.review.policy import ActionContext, ActionType, SearchSpace, SuccessRates, remedy
from contlab.agent.review.subjects import Effect
from contlab.agent.review.subjects.evaluation import EvaluationSubject
from contlab.agent.runtimes.envelope import Proposal, Value
from contlab.analyze import cohorts
from contlab.analyze.finishing import finished
from contlab.errors import InputError
from contlab.evaluation import applications, comparing, running
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.drafts import draft, redraft
from contlab.evaluation.options import Options
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.records import Item, Result
from contlab.evaluation.running import Ending
from contlab.knowledge.records import Intervention, Knob
from contlab.models.stored import stored_source
from contlab.registry import Run, Store
from contlab.training.experiment import Param
from contlab.verifiers import build

_VERIFIERS = ("number", "choice", "json", "contains", "exact")
"""The stricter first. None reads a file or runs code."""

_ITEMS_TRIED = 500  # enough to rank five verifiers, and quick on a run of any size
_JUDGED = ("format", "wrong_answer", "partial_answer")
_COST_OF_A_WRONG_VERDICT = 5  # rule of thumb: a lax verifier is worse than a strict one
_HIGHEST_CAP = 16_384  # rule of thumb: many hosted models refuse a larger max_tokens
_TEXTS = frozenset({"instruction", "prompt"})
_MIN_ITEMS = 30  # rule of thumb: fewer leave too little for three splits
_CALLS_AN_ITEM = 6  # rule of thumb: pays for a few candidate prompts and the final test
_MAX_CALLS = 2000  # bounds what one approval can spend
_PLAIN_START = "Answer the task."
_NO_TEXT = ("image", "loglikelihood")


class Rescore(ActionType[EvaluationSubject]):
    name = "eval.rescore"
    description = "Score the stored replies with another verifier. No model is called."
    subject = EvaluationSubject

    def space(self, subject: EvaluationSubject) -> SearchSpace | None:
        plan = subject.evaluation.plan
        if plan.suite != "text" or subject.value is None:
            return None
        same_replies = [
            each for each in subject.lineage if each.evaluation.plan.variants == plan.variants
        ]
        current = _verifier(subject)
        choices = list(dict.fromkeys([*_VERIFIERS, current]))
        return SearchSpace(
            {"verifier": Param.model_validate({"value": current, "choices": choices})},
            tried={each.run_id: {"verifier": _verifier(each)} for each in same_replies},
        )

    def suggest(
        self, subject: EvaluationSubject, success_rates: SuccessRates
    ) -> Iterator[Proposal]:
        for finding, intervention in islice(subject.remedies(self.name), 1):
            sample = list(islice(subject.evaluation.results_by_item(), _ITEMS_TRIED))
            fixed = {name: _fixed(name, sample, subject.evaluation.plan) for name in _VERIFIERS}
            best = max(fixed, key=lambda name: fixed[name])
            if fixed[best] > 0:
                yield remedy(self.name, {"verifier": best}, finding, intervention, f" (`{best}`)")

    def run(self, subject: EvaluationSubject, context: ActionContext) -> Run:
        ending = comparing.rescore(
            subject.store, subject.run_id, Options(verifier=context.action.params["verifier"])
        )
        return child_of(subject.store, context, ending)


def _verifier(subject: EvaluationSubject) -> str:
    return name if isinstance(name := subject.params["verifier"], str) else "its own spec"


def _fixed(name: str, sample: list[tuple[Item, list[Result]]], plan: Plan) -> int:
    """How many format failures a verifier passes, less a penalty for other changed verdicts."""
    fixed = 0
    for item, results in sample:
        try:
            verifier = build(name, plan.in_column(item.reference))
        except InputError:
            return 0
        for result in (each for each in results if each.passed or each.kind in _JUDGED):
            if bool(verifier.check(result.replies[-1].text).passed) != bool(result.passed):
                fixed += 1 if result.kind == "format" else -_COST_OF_A_WRONG_VERDICT
    return fixed


def _can_ask_again(plan: Plan) -> bool:
    """Its models were asked from here. An application's code is the user's to run."""
    others = (applications.is_one(each) or stored_source(each.model) for each in plan.variants)
    return not (plan.needs_python or plan.imported_from or any(others))


class Rerun(ActionType[EvaluationSubject]):
    name = "eval.rerun"
    description = (
        "Ask the same models the same items again, with another `max_tokens`, an `instruction` "
        "added to the system prompt, or another `prompt` template; with `cohort`, only the items "
        "of that cohort. It calls the models."
    )
    subject = EvaluationSubject

    def space(self, subject: EvaluationSubject) -> SearchSpace | None:
        plan, cap = subject.evaluation.plan, subject.max_tokens
        if not _can_ask_again(plan):
            return None
        params = {"max_tokens": Param(value=cap, min=1, max=max(cap, _HIGHEST_CAP))}
        params |= {name: Param(value="") for name in sorted(_TEXTS)}
        if saved := cohorts.saved_from(subject.store, subject.run_id):
            params["cohort"] = Param(value="", choices=["", *saved])
        values = {name: param.value for name, param in params.items()}
        return SearchSpace(
            params,
            tried={
                each.run_id: values | {"max_tokens": each.max_tokens}
                for each in subject.lineage
                if {**each.params, "max_tokens": cap} == subject.params
                and each.evaluation.plan.dataset == plan.dataset
            },
            tunes=_TEXTS,
            tuned_on=Path(plan.dataset.name).name,
            free_text=_TEXTS,
        )

    def suggest(
        self, subject: EvaluationSubject, success_rates: SuccessRates
    ) -> Iterator[Proposal]:
        remedies = sorted(
            subject.remedies(self.name), key=lambda r: -success_rates.get(r[1].id, 0.5)
        )
        for finding, intervention in remedies:
            if changes := _changes(subject, intervention):
                yield remedy(self.name, changes, finding, intervention)

    def run(self, subject: EvaluationSubject, context: ActionContext) -> Run:
        parent, changes = subject.evaluation, context.action.params
        cohort = changes.get("cohort")
        source = cohorts.find(subject.store, str(cohort)) if cohort else parent
        variants = [_changed(variant, changes) for variant in parent.plan.variants]
        drafted = redraft(source, variants)
        limits = running.last_limits(parent)
        ending = comparing.start(subject.store, drafted, limits, parent_id=subject.run_id)
        return child_of(subject.store, context, ending)


def _changes(subject: EvaluationSubject, intervention: Intervention) -> dict[str, Value]:
    if intervention.knob == "max_tokens":
        factor = subject.corpus.get(Knob, "max_tokens").factor
        cap = min(round(subject.max_tokens * factor), _HIGHEST_CAP)
        return {"max_tokens": cap} if cap > subject.max_tokens else {}
    sentence = str(intervention.value or "")
    return {} if sentence in subject.params["system"] else {"instruction": sentence}


def _changed(variant: Variant, changes: Mapping[str, Value]) -> Variant:
    params = dict(variant.params)
    if cap := changes.get("max_tokens"):
        params.pop("max_completion_tokens", None)
        params["max_tokens"] = cap
    system = "\n\n".join(filter(None, [variant.system, str(changes.get("instruction", ""))]))
    prompt = changes.get("prompt") or variant.prompt
    return variant.model_copy(update={"params": params, "system": system or None, "prompt": prompt})


class Extend(ActionType[EvaluationSubject]):
    name = "eval.extend"
    description = (
        "Ask the items that the run's limit left out, only until an anytime-valid test decides. "
        "Replies that the run has are not paid for again."
    )
    subject = EvaluationSubject

    def space(self, subject: EvaluationSubject) -> SearchSpace | None:
        plan = subject.evaluation.plan
        has_more = plan.limit is not None and _source(subject)
        return (
            SearchSpace({}, {})
            if has_more and len(plan.variants) > 1 and _can_ask_again(plan)
            else None
        )

    def suggest(
        self, subject: EvaluationSubject, success_rates: SuccessRates
    ) -> Iterator[Proposal]:
        for finding, intervention in islice(subject.remedies(self.name), 1):
            yield remedy(self.name, {}, finding, intervention)

    def run(self, subject: EvaluationSubject, context: ActionContext) -> Run:
        parent = subject.evaluation
        plan, columns = parent.plan, next(iter(parent.items)).columns
        named = {
            role: columns.get(role) if plan.dataset.path else None for role in ("input", "target")
        }
        scoring = plan.suite_options.get("scoring")
        if plan.protocol:
            preset = plan.protocol.name.split(" ")[0]
            dataset = open_dataset(_source(subject) or "", preset=preset, scoring=scoring)
        else:
            dataset = open_dataset(
                _source(subject) or "", input=named["input"], target=named["target"]
            )
        drafted = draft(
            dataset,
            plan.variants,
            verifier=plan.judge or plan.verifier,
            shots=0,  # the parent's plan has them
            suite_options=plan.suite_options,
        )
        hashes = {item.hash for item in drafted.items}
        if dataset.hash != plan.dataset.hash or any(i.hash not in hashes for i in parent.items):
            raise InputError(f"{plan.dataset.name} is no longer what run {subject.run_id} read.")
        drafted.plan.dataset.name = plan.dataset.name
        more = {"dataset": drafted.plan.dataset, "limit": None, "margin": comparing.DEFAULT_MARGIN}
        drafted.plan, drafted.answered = plan.model_copy(update=more), parent
        limits = running.last_limits(parent)
        ending = comparing.start(subject.store, drafted, limits, parent_id=subject.run_id)
        return child_of(subject.store, context, ending)

    def measure(self, subject: EvaluationSubject, child: Run) -> Effect:
        """It has helped if the comparison is now decided, whichever way."""
        extended = subject.like(child)
        stopping = extended.report.stopping
        closed = bool(stopping and stopping.reason in ("winner", "margin"))
        # The parent's rate is of fewer items, so it is no figure to set beside this one.
        return Effect(None, extended.value, closed)


def _source(subject: EvaluationSubject) -> Path | str | None:
    dataset = subject.evaluation.plan.dataset
    if dataset.path:
        path = (subject.store.home.resolve() / dataset.path).resolve()
        return path if path.is_file() else None
    return dataset.name if dataset.name.startswith(("builtin:", "hf://", "preset:")) else None


class Evolve(ActionType[EvaluationSubject]):
    name = "evolve.start"
    description = (
        "Search for a better system prompt for the leading model, on this run's items, within "
        "`budget` calls, and test it once on held-out ones. That model also writes the prompts."
    )
    subject = EvaluationSubject

    def space(self, subject: EvaluationSubject) -> SearchSpace | None:
        plan = subject.evaluation.plan
        too_few = plan.dataset.items < _MIN_ITEMS or plan.selected_on_failure
        if not _can_ask_again(plan) or too_few or plan.suite in _NO_TEXT or subject.value is None:
            return None
        budget = {"budget": Param(value=0, min=0, max=_MAX_CALLS)}
        return SearchSpace(
            budget, {}, tunes=frozenset(budget), tuned_on=plan.dataset.name.split("/")[-1]
        )

    def suggest(
        self, subject: EvaluationSubject, success_rates: SuccessRates
    ) -> Iterator[Proposal]:
        budget = min(_CALLS_AN_ITEM * subject.evaluation.plan.dataset.items, _MAX_CALLS)
        for finding, intervention in islice(subject.remedies(self.name), 1):
            yield remedy(self.name, {"budget": budget}, finding, intervention)

    def run(self, subject: EvaluationSubject, context: ActionContext) -> Run:
        from contlab.evolve import evolving

        plan, models = subject.evaluation.plan, subject.report.models
        leader = plan.variants[models.index(max(models, key=lambda model: model.value or 0))]
        goal = evolving.Goal(
            **dict(running.last_limits(subject.evaluation)),
            reflector=leader.model,
            instruction=leader.system or _PLAIN_START,
            budget=int(context.action.params.get("budget", 1)),
            prompt=leader.prompt,
            params=leader.params,
            api_key_env=plan.api_key_env,
        )
        evolved = evolving.evolve(subject.store, f"run:{subject.run_id}", [leader.model], goal)
        context.started(child := subject.store.get(evolved.result.run_id))
        if evolved.by_keyboard:
            raise KeyboardInterrupt
        return child

    def measure(self, subject: EvaluationSubject, child: Run) -> Effect:
        from contlab.evolve import evolving

        row = evolving.evolution_view(subject.store, child).ranking[0]
        helped = row.gain.difference > 0 if row.gain and row.gain.significant else None
        return Effect(row.baseline_test, row.test, helped)


def child_of(store: Store, context: ActionContext, ending: Ending) -> Run:
    """The run behind a finished evaluation. Ctrl+C goes on to the caller."""
    result = finished(ending)
    child = store.get(result.report.run_id)
    context.started(child)
    result.or_interrupt()
    return child
