"""The actions on a training run: train again, or compare the model that it saved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from contlab.agent.actions.evaluation import child_of
from contlab.agent.review import stored
from contlab.agent.review.policy import ActionContext, ActionType, Policy, SearchSpace, SuccessRates
from contlab.agent.review.subjects import Effect, TrainingSubject
from contlab.agent.review.subjects.evaluation import EvaluationSubject
from contlab.agent.runtimes.envelope import Proposal, proposed
from contlab.agent.search.history import ScoredRun
from contlab.agent.search.steps import Search, Step
from contlab.errors import InputError, missing_extra
from contlab.evaluation import comparing
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.drafts import draft
from contlab.evaluation.options import verifier_spec
from contlab.evaluation.plan import Variant
from contlab.models import hf
from contlab.models.limits import Limits
from contlab.models.local import open_local
from contlab.registry import Run
from contlab.training.experiment import Value, as_text
from contlab.training.trials.commands import was_typed
from contlab.training.trials.following import see_through
from contlab.training.trials.launching import launch
from contlab.training.trials.pruning import pruning

_NAMED = 3  # changes in a follow-up's name


@dataclass(frozen=True)
class Plan:
    """What `continue` knows and a review by itself does not."""

    runs_left: int = 1
    priors: Sequence[ScoredRun] = ()
    pending: Sequence[Mapping[str, Value]] = ()
    """The parameters of the trials that are running."""


class QueueRun(ActionType[TrainingSubject]):
    name = "experiment.queue_run"
    description = "Run the experiment's command again, with other values of its parameters."
    subject = TrainingSubject

    def __init__(self, plan: Plan | None = None) -> None:
        self.plan = plan

    def space(self, subject: TrainingSubject) -> SearchSpace | None:
        runnable = subject.experiment and not was_typed(subject.experiment)
        return self._space(subject) if runnable else None

    def _space(self, subject: TrainingSubject) -> SearchSpace:
        assert subject.experiment
        params = subject.experiment.params
        return SearchSpace(
            params,
            tried={run.run_id: run.params for run in subject.lineage_runs},
            tunes=frozenset(params),
            tuned_on=subject.primary.metric if subject.primary else "",
        )

    def suggest(self, subject: TrainingSubject, success_rates: SuccessRates) -> Iterator[Proposal]:
        search = search_from(subject, success_rates, self.plan)
        if steps := [] if self.plan else search.remedies():
            yield from map(self._proposal, steps)
            return
        policy = Policy(subject.corpus, subject.run_id, {self.name: self._space(subject)})
        while step := search.next_step(self.plan.runs_left if self.plan else 1):
            proposal = self._proposal(step)
            if stored.action_status(subject.store, policy.action(proposal)).state == "pending":
                yield proposal
                return
            # It was dismissed, or stopped by hand.
            point = {**subject.params, **step.changes}
            search = replace(search, avoided=[*search.avoided, point])

    def _proposal(self, step: Step) -> Proposal:
        return Proposal(
            kind=self.name,
            params=proposed(step.changes),
            rationale=step.rationale,
            finding=step.finding,
            intervention=step.intervention,
            predicted=step.predicted,
        )

    def run(self, subject: TrainingSubject, context: ActionContext) -> Run:
        assert subject.experiment
        store, changes = subject.store, context.action.params
        shown = [f"{name}={as_text(value)}" for name, value in changes.items()]
        name = ", ".join([subject.experiment.name, *shown[:_NAMED], *["…"][: len(shown[_NAMED:])]])
        started = launch(
            store,
            subject.experiment,
            changes,
            name=name,
            parent_id=subject.run_id,
            executor=context.executor,
            parallel=context.parallel,
            on_start=context.started,
        )
        pruner = context.pruner
        with (
            pruning(store, started, pruner.metric, pruner.is_hopeless) if pruner else nullcontext()
        ):
            return see_through(store, started.run_id, context.stop)


def search_from(
    subject: TrainingSubject, success_rates: SuccessRates, plan: Plan | None = None
) -> Search:
    """Runs made with other code guide the search as imported runs do, and cannot win."""
    assert subject.experiment
    plan, same, other = plan or Plan(), list[ScoredRun](), list[ScoredRun]()
    for each in subject.lineage:
        (other if subject.edited(each) else same).append(each.scored)
    return Search(
        subject.experiment.params,
        subject.scored.diagnosed,
        same,
        subject.corpus,
        imported=[*plan.priors, *other],
        pending=plan.pending,
        avoided=[run.params for run in subject.lineage_runs],
        success_rates=success_rates,
    )


class CompareCheckpoints(ActionType[TrainingSubject]):
    name = "eval.checkpoint"
    description = (
        "Compare the language model that this run saved with its parent's, on the dataset under "
        "`evaluation` in the experiment."
    )
    subject = TrainingSubject

    def space(self, subject: TrainingSubject) -> SearchSpace | None:
        return SearchSpace({}, {}) if _saved_models(subject) else None

    def suggest(self, subject: TrainingSubject, success_rates: SuccessRates) -> Iterator[Proposal]:
        finding, intervention = next(subject.remedies(self.name), (None, None))
        yield Proposal(
            kind=self.name,
            rationale="A better loss need not mean better answers. " + self.description,
            finding=finding.code if finding else None,
            intervention=intervention.id if intervention else None,
        )

    def run(self, subject: TrainingSubject, context: ActionContext) -> Run:
        assert subject.experiment and subject.experiment.evaluation
        wanted, folder = subject.experiment.evaluation, subject.experiment.folder
        params = {"max_tokens": wanted.max_tokens} if wanted.max_tokens else {}
        variants = [
            Variant(
                name=name,
                model=_model_name(path),
                system=wanted.system,
                prompt=wanted.prompt,
                params=params,
            )
            for name, path in _saved_models(subject).items()
        ]
        drafted = draft(
            open_dataset(_beside(folder, wanted.dataset)),
            variants,
            verifier=verifier_spec(wanted.verifier and _beside(folder, wanted.verifier)),
            limit=wanted.limit,
        )
        ending = comparing.start(subject.store, drafted, Limits(), parent_id=subject.run_id)
        return child_of(subject.store, context, ending)

    def measure(self, subject: TrainingSubject, child: Run) -> Effect:
        report = EvaluationSubject(subject.store, subject.corpus, child).report
        before, after = next((pair.rates for pair in report.pairs if pair.rates), (None, None))
        helped = None if report.winner is None else report.winner == report.models[1].model
        return Effect(before, after, helped)


def _saved_models(subject: TrainingSubject) -> dict[str, Path]:
    """The model folders of the parent and of this run, or nothing unless both exist."""
    experiment, parent = subject.experiment, subject.parent
    if not (experiment and experiment.evaluation and parent):
        return {}
    folders = {
        name: run.launch.cwd / run.experiment.fill(experiment.evaluation.model, run.run_dir)
        for name, run in (("parent", parent.training), ("follow-up", subject.training))
        if run.launch and run.experiment and run.run_dir and run.run.status == "done"
    }
    return folders if len({path for path in folders.values() if path.is_dir()}) == 2 else {}


def _model_name(folder: Path) -> str:
    """Without the hf extra, a whole chat model of Llama's layout still runs."""
    if hf.is_installed():
        return f"hf/{folder}"
    try:
        open_local(str(folder))
    except InputError as error:
        raise missing_extra(f"The model in {folder}", "hf") from error
    return f"local/{folder}"


def _beside(folder: Path, name: str) -> str:
    """A file from the experiment's folder. Any other name, such as a shorthand, stays as it is."""
    return str(folder / name) if (folder / name).is_file() else name
