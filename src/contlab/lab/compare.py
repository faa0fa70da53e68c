"""Check a dataset, ask models, and resume or rescore. Each run ends in its report."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import Field, PrivateAttr

from contlab import workspace
from contlab.confinement.options import ConfinementOptions
from contlab.errors import InputError
from contlab.evaluation import applications, comparing, eval_file
from contlab.evaluation.datasets import open_dataset
from contlab.evaluation.drafts import Draft, redraft
from contlab.evaluation.estimate import Estimate, Remainder
from contlab.evaluation.options import (
    CallOptions,
    ColumnOptions,
    GivenMetrics,
    GivenModels,
    GivenRows,
    GivenVerifier,
    Options,
    ScoreOptions,
    VariantOptions,
    variants_of,
    verifier_spec,
)
from contlab.evaluation.paths import moved, working_in
from contlab.evaluation.plan import Plan, Variant
from contlab.evaluation.running import Ending
from contlab.evaluation.stored import KINDS, Evaluation
from contlab.models.imports import is_reference
from contlab.models.limits import Limits
from contlab.options import BaseOptions, Plain, RunOptions, validated
from contlab.registry import RunFilter, Store
from contlab.registry.provenance import state_of
from contlab.registry.records import RunLabels
from contlab.system.paths import expanded

if TYPE_CHECKING:
    from contlab.analyze.finishing import Finished
    from contlab.evaluation.integrity import Integrity
    from contlab.evolve.evolving import Evolved

_VERIFIER = ScoreOptions.model_fields["verifier"].description
_Given = TypeVar("_Given", bound="_FromFile")


class _FromFile(BaseOptions):
    dataset: GivenRows = Field(kw_only=False)
    """An eval.yaml, a data file (CSV, JSONL, Parquet…), hf://PATH, builtin:NAME or preset:NAME."""
    _eval_file: Path | None = PrivateAttr(None)


class CheckOptions(_FromFile, ColumnOptions):
    verifier: GivenVerifier = Field(default=None, description=_VERIFIER)


class CompareOptions(_FromFile, Options):
    models: GivenModels = Field(default=(), kw_only=False)
    """Each as PROVIDER/NAME, NAME@URL, app.py:FUNCTION, column/COLUMN or file/PATH."""
    baseline: Annotated[str | Path | None, Plain(str | None)] = None
    """With --until-decided, ask one model against this run, exported file or `previous`."""
    baseline_model: str | None = None
    """The model of the baseline. [default: its only one, or the one of the same name]"""
    difference: float | None = Field(None, gt=0, le=1)
    """With --estimate, the difference in accuracy that you want to detect. [default: 0.05]"""


def from_file(path: Path, written: Mapping[str, Any], given: Mapping[str, Any]) -> CompareOptions:
    """The options of the eval.yaml at `path`, under those that were given."""
    given = {name: value for name, value in given.items() if name != "dataset"}
    options = validated(CompareOptions, eval_file.merged(written, given))
    options._eval_file = path
    return options


@contextmanager
def _opened(options: _Given) -> Iterator[_Given | CompareOptions]:
    """An eval.yaml is run from its own folder."""
    if not eval_file.is_eval_file(options.dataset) or options._eval_file:
        yield options
        return
    path = expanded(str(options.dataset))
    written, path = eval_file.read(path, CompareOptions), path.parent.resolve() / path.name
    flags = {name: getattr(options, name) for name in options.model_fields_set}
    given = moved(flags, Path.cwd(), path.parent)
    with working_in(path.parent):
        yield from_file(path, written, given)


def check(options: CheckOptions | CompareOptions) -> "Integrity":
    """List every problem in a dataset or an eval.yaml, with no model call."""
    with _opened(options) as asked:
        if isinstance(asked, CompareOptions):
            return _check_comparison(asked)
        return _check_dataset(asked, asked.prompt)


def _check_dataset(options: CheckOptions | CompareOptions, prompt: str | None) -> "Integrity":
    from contlab.evaluation.integrity import check_integrity

    dataset = open_dataset(
        options.dataset, input=options.input, target=options.target, preset=options.preset
    )
    verifier = verifier_spec(options.verifier)
    return check_integrity(dataset, prompt, None if is_reference(verifier) else verifier)


def _check_comparison(options: CompareOptions) -> "Integrity":
    """All that a dry run checks, and all that is checked in a dataset alone."""
    from contlab.evaluation.integrity import Integrity

    variants = variants_of(options.models, options)
    prompts = [each.prompt for each in variants] or [options.prompt]
    prompt = prompts[0] if all(prompts) else None
    if not variants:
        return _check_dataset(options, prompt)
    try:
        plan = comparing.drafted(
            options.dataset, options.models, options, has_baseline=options.baseline is not None
        ).plan
        comparing.resolved(plan, to_call=False)
    except InputError as error:
        found = _check_dataset(options, prompt)
        return found.model_copy(update={"ok": False, "problems": found.problems or [str(error)]})
    # Alone, a dataset may lack what the file gives it, such as tools, or replies for no input.
    with suppress(InputError):
        if (found := _check_dataset(options, prompt)).suite == plan.suite:
            return found
    name, items = plan.dataset.name, plan.dataset.items
    return Integrity(
        dataset=name, suite=plan.suite, items=items, ok=True, problems=[], warnings=plan.warnings
    )


def _finished(ending: Ending) -> "Finished":
    """The statistics load once the calls are made, so that the first call does not wait."""
    from contlab.analyze.finishing import finished

    return finished(ending)


def compare(store: Store, options: CompareOptions) -> "Finished":
    """Ask models a dataset, and test the differences."""
    with _opened(options) as asked:
        made, state = _drafted(store, asked), state_of(path) if (path := asked._eval_file) else {}
        limits, tags = asked.limits(), asked.tags
        return _finished(
            comparing.start(store, made, limits, asked.models, tags=tags, provenance=state)
        )


def estimate(store: Store, options: CompareOptions) -> Estimate:
    """Check a comparison and estimate its cost, with no model call."""
    with _opened(options) as asked:
        made = _drafted(store, asked)
        found = comparing.estimated(store, made, asked.limits(), asked.models)
    from contlab.analyze.sample_size import sample_size

    return found.model_copy(update={"sample_size": sample_size(store, made.plan, asked.difference)})


def _drafted(store: Store, options: CompareOptions) -> Draft:
    has_baseline = options.baseline is not None
    made = comparing.drafted(options.dataset, options.models, options, has_baseline=has_baseline)
    if path := options._eval_file:
        made.plan.eval_file = applications.from_lab(path)
        made.plan.folder = applications.from_lab(Path.cwd())
    if has_baseline:
        from contlab.lab.baselines import set_baseline

        set_baseline(store, made, str(options.baseline), options.baseline_model)
    return made


class ResumeOptions(RunOptions, Limits, ConfinementOptions):
    models: GivenModels = Field(default=(), kw_only=False)
    """The run's Python functions again, if it had any."""
    verifier: GivenVerifier = None
    """The run's Python verifier again, if it had one."""
    metrics: GivenMetrics = ()
    """The run's Python metrics again, if it had any."""


def resume(store: Store, options: ResumeOptions) -> "Finished | Evolved":
    """Finish a stopped run, and retry its errors. Limits that are not given stay as they were."""
    run = store.find(options.run, (*KINDS, "evolve"))
    # A search's test is resumed through the search, whose budget holds it too.
    run = next(iter(store.runs(RunFilter(kinds=["evolve"], id_part=run.parent_id or " "))), run)
    if run.kind == "evolve":
        from contlab.evolve import evolving

        return evolving.resume(store, run.run_id, options)
    again = options.models, options.verifier, options.metrics
    with working_in(applications.folder_of(Evaluation(store, run).plan)):
        return _finished(comparing.resume(store, run.run_id, options, *again))


def estimate_resume(store: Store, options: RunOptions) -> Remainder:
    """Estimate the cost of finishing a comparison, with no model call."""
    return comparing.cost_to_resume(Evaluation.find(store, options.run))


class RescoreOptions(ScoreOptions, RunOptions):
    verifier: GivenVerifier = Field(default=None, kw_only=False, description=_VERIFIER)


def rescore(store: Store, options: RescoreOptions) -> "Finished":
    """Score stored replies again as a child run. Only a judge is called, if you name one."""
    return _finished(comparing.rescore(store, options.run, options))


class RunCohortOptions(VariantOptions, CallOptions):
    cohort: str = Field(kw_only=False)
    """Its name, its run id, or `latest`."""
    models: GivenModels = ()
    """Ask these, and not the models that failed."""


def run_cohort(store: Store, options: RunCohortOptions) -> "Finished":
    """Ask only a cohort's items. What no option changes stays as it was when they failed."""
    from contlab.analyze import cohorts

    cohort = cohorts.find(store, options.cohort)
    made = _cohort_draft(cohort, options)
    name = f"{cohort.run.name}, {_what_changed(cohort.plan.variants, made.plan.variants)}"
    labels: RunLabels = {"name": name, "parent_id": cohort.run.run_id, "tags": options.tags}
    return _finished(comparing.start(store, made, options.limits(), options.models, **labels))


def estimate_cohort(store: Store, options: RunCohortOptions) -> Estimate:
    """Estimate the cost of asking a cohort's items, with no model call."""
    from contlab.analyze import cohorts

    made = _cohort_draft(cohorts.find(store, options.cohort), options)
    return comparing.estimated(store, made, options.limits(), options.models)


def _what_changed(earlier: list[Variant], now: list[Variant]) -> str:
    by_name, changes = {variant.name: variant for variant in earlier}, []
    for new in now:
        old = by_name.get(new.name, earlier[0])
        changes += [new.name.partition("@")[0]] * (by_name.keys() != {each.name for each in now})
        changes += ["a new system prompt"] * (new.system != old.system)
        changes += ["a new prompt"] * (new.prompt != old.prompt)
        changes += [f"{k}={v}" for k, v in new.params.items() if v != old.params.get(k)]
    return f"with {', '.join(dict.fromkeys(changes))}" if changes else "asked again"


def _cohort_draft(cohort: Evaluation, options: RunCohortOptions) -> Draft:
    models = options.models
    earlier = cohort.plan.variants
    if models or options.variants:
        by_name = {variant.name: variant for variant in earlier}
        wanted = variants_of(models, options)
        variants = [_over(by_name.get(new.name, earlier[0]), new) for new in wanted]
    else:
        bare = [Variant(name=each.name, model=each.model, http=each.http) for each in earlier]
        wanted = variants_of((), options.model_copy(update={"variants": bare}))
        variants = list(map(_over, earlier, wanted))
    is_changed = any(applications.is_one(each) and each not in earlier for each in variants)
    if is_changed and workspace.is_remote.get():
        raise InputError("Only the command line or Python may change what an application is sent.")
    drafted = redraft(cohort, variants, allow_code=options.allow_code)
    drafted.plan.eval_file = None  # a part of its items is no point on its trend
    if models or options.variants:
        applications.prepare(drafted.plan, drafted.items)
    drafted.plan.api_key_env = options.api_key_env or _key_for(variants, cohort.plan)
    return drafted


def _over(old: Variant, new: Variant) -> Variant:
    merged = old.model_dump(exclude={"http"}) | new.model_dump(exclude_none=True)
    return Variant(**merged | {"params": old.params | new.params})


def _key_for(variants: list[Variant], plan: Plan) -> str | None:
    """A key that was given for one address never follows the cohort to another."""
    known = [(each.model, each.http) for each in plan.variants]
    return plan.api_key_env if all((each.model, each.http) in known for each in variants) else None
