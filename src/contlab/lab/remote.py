"""Use cases as HTTP and MCP offer them: options as JSON, and no reach outside the workspace."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, create_model

from contlab import workspace
from contlab.agent.referee.hiding import open_to_agents
from contlab.agent.review.subjects.naming import run_named
from contlab.errors import InputError
from contlab.evaluation import eval_file, paths
from contlab.evaluation.metrics.specs import entries, is_rubric_file
from contlab.evaluation.options import VariantOptions, variants_of
from contlab.evaluation.plan import Variant
from contlab.generate.studies.config import studies
from contlab.lab.api import UseCase
from contlab.lab.compare import CheckOptions, CompareOptions, from_file
from contlab.lab.training import LaunchOptions
from contlab.models.imports import is_reference
from contlab.models.stored import stored_source
from contlab.options import BaseOptions, offered, plain_type, validated
from contlab.registry import Store
from contlab.training.experiment import Experiment
from contlab.verifiers.specs import SHORTHANDS

M = TypeVar("M", bound=BaseModel)
Confine = Callable[[str], Path]

# Only a person at a shell may run code, or choose where a key or a message goes.
_LOCAL_ONLY = (
    *("allow_code", "allow_unconfined_code", "allow_dataset_code"),
    *("toolbox", "mcp", "state_check", "max_steps", "match_calls"),
    *("api_key_env", "mcp_key_env", "notify"),
    "restart",  # accepts a changed scorer
)
_PYTHON_ONLY = {
    "resume": ("models", "verifier", "metrics"),
    "gate": ("until_decided",),  # a request asks with `compare`, and then gates that run
    "failures": ("explain_with", "max_cost"),  # it only reads, so it must not spend
}
# These pick among a stored run's models and metrics, and open nothing.
_NAMES_ONLY = {
    *(("failures", "models"), ("save_cohort", "models")),
    *(("diff", "metrics"), ("gate", "metrics")),
}
_TAKE_A_LOG = ("review", "continue_run")


def json_schema(case: UseCase, base: type[M], without: Collection[str] = ()) -> type[M]:
    """The case's options in their plain types. Null stands for the default."""
    fields: dict[str, Any] = {}
    for name, field in offered(case.options).items():
        if name not in (*_LOCAL_ONLY, *without, *_PYTHON_ONLY.get(case.name, ())):
            kind, about = plain_type(field), field.description
            if field.is_required():
                fields[name] = kind, Field(description=about)
            else:
                about = f"{about} [default: {field.default}]" if field.default else about
                fields[name] = kind | None, Field(None, description=about)
    title = case.name.title().replace("_", "") + ("Body" if without else "Options")
    return create_model(title, __base__=base, **fields)


def prepare(
    store: Store, case: UseCase, values: Mapping[str, Any], *, for_agent: bool = False
) -> Callable[[], Any]:
    """Check a request at once, and give the work that it asks for."""
    confine = partial(open_to_agents, store) if for_agent else workspace.confined
    with workspace.confining():
        given = {
            name: value if (case.name, name) in _NAMES_ONLY else _confined(name, value, confine)
            for name, value in values.items()
            if value is not None
        }
        options = validated(case.options, given)
        if isinstance(options, CompareOptions | CheckOptions):
            options = _with_eval_file(options, given, confine)
        _check_files(options, confine, for_agent)
        ref = given.get("run") if case.name in _TAKE_A_LOG else None
        if ref and confine(os.path.expanduser(ref)).exists():  # noqa: PTH111
            found = run_named(store, ref, given.get("metric"), patterns=given.get("pattern", ()))
            options = options.model_copy(update={"run": found.run_id})

    def work() -> Any:
        # A trial's log is in the lab's own folder, which `confining` would pass over.
        follows_trials = {"run", "experiment"} & case.options.model_fields.keys()
        token = workspace.is_remote.set(True)
        try:
            with nullcontext() if follows_trials else workspace.confining():
                return case.perform(store, options)
        finally:
            workspace.is_remote.reset(token)

    return work


def dataset_source(given: str, confine: Confine = workspace.confined) -> str:
    """A built-in set, the hub, a run, or a file in the workspace."""
    if not given or given.startswith(("builtin:", "preset:", "hf://", "run:", "cohort:")):
        return given
    return confine(given).as_posix()


def check_runtime(name: str | None, confine: Confine = workspace.confined) -> None:
    """A runtime may be any model, and so a function or a folder of weights."""
    _check_models([name.strip()] if name else [], confine)


def _with_eval_file(
    options: CompareOptions | CheckOptions, given: Mapping[str, Any], confine: Confine
) -> BaseOptions:
    """An eval.yaml may have been uploaded, so it may ask for no more than a request may."""
    if not eval_file.is_eval_file(options.dataset):
        return options
    path = Path(str(options.dataset)).resolve()
    written = eval_file.read(Path(str(options.dataset)), CompareOptions)
    for name in filter(written.get, _LOCAL_ONLY):
        raise _shell_only(f"`{name}` in {options.dataset}")
    written = paths.moved(written, path.parent, Path.cwd())
    return from_file(path, {n: _confined(n, v, confine) for n, v in written.items()}, given)


def _confined(name: str, value: Any, confine: Confine) -> Any:
    if isinstance(value, Path):
        inside = confine(str(value))
        if name == "out" and inside.exists():
            raise InputError(f"{inside} exists, and is not replaced from here. Choose a new name.")
        return inside
    if name == "dataset" and isinstance(value, str):
        return dataset_source(value, confine)
    _check_names(name, value, confine)
    return value


def _check_names(name: str, value: Any, confine: Confine) -> None:
    """Of an option whose value may name a file, a function or a model."""
    if name == "runtime":
        check_runtime(value, confine)
    if name == "runs":
        for ref in value:
            confine(os.path.expanduser(ref))  # noqa: PTH111
    if name == "verifier":
        _check_verifier(value, confine)
    if name == "metrics":
        _check_metrics(value, confine)
    if name in ("template", "config", "preset", "baseline", "before", "after"):
        confine(value)
    if name in ("models", "variants", "judge", "reflector"):
        _check_models([value] if isinstance(value, str) else value, confine)


def _check_verifier(verifier: Any, confine: Confine) -> None:
    if is_reference(verifier):
        raise _shell_only(f"The function {verifier}")
    is_name = isinstance(verifier, str) and not verifier.lstrip().startswith(("{", "["))
    if is_name and verifier.strip().lower() not in SHORTHANDS:
        confine(verifier)


def _check_metrics(metrics: Any, confine: Confine) -> None:
    for _, entry in entries(metrics):
        if entry.function:
            raise _shell_only(f"The function {entry.function}")
        if entry.rubric and is_rubric_file(entry.rubric):
            confine(entry.rubric)
        _check_verifier(entry.verifier, confine)
        _check_models(filter(None, [entry.judge]), confine)


def _shell_only(what: str) -> InputError:
    return InputError(f"{what} is taken only from the command line or from Python.")


def _check_files(options: BaseOptions, confine: Confine, for_agent: bool) -> None:
    """What a file names must be inside the workspace too."""
    if isinstance(options, VariantOptions) and options.variants:
        _check_models(variants_of((), options), confine)
    if config := getattr(options, "config", None):
        study = studies().find(config)
        _check_models(study.file.models, confine)
        if study.file.tokenizer:
            _check_models([f"local/{study.tokenizer}"], confine)
    if isinstance(path := getattr(options, "experiment", None), Path):
        path = confine(str(path / "experiment.yaml" if path.is_dir() else path))
    if isinstance(options, LaunchOptions) and path:
        declared = Experiment.load(path).params
        for name in options.params if for_agent else ():
            if name in declared and not declared[name].bounded:
                raise InputError(f"{name} has no bounds or choices, so only a person may set it.")


def _check_models(models: Iterable[str | Variant], confine: Confine) -> None:
    """A name may be a function, a file of replies, or a folder of weights."""
    for each in models:
        if isinstance(each, Variant) and each.http:
            raise _shell_only(f"The http variant {each.name}, which may send any key anywhere,")
        if is_reference(name := each if isinstance(each, str) else each.model):
            raise _shell_only(f"The function {name}")
        provider, _, place = name.partition("/")
        if provider.lower() == "file" and stored_source(name):
            confine(place)
        if provider.lower() in ("local", "hf"):
            for link in filter(Path.is_symlink, workspace.confined(place).glob("*")):
                workspace.confined(str(link))
