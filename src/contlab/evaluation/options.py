"""The options of a comparison, in groups that other use cases share."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SkipValidation

from contlab.confinement.options import ConfinementOptions
from contlab.errors import InputError
from contlab.evaluation.acting.options import AgentOptions
from contlab.evaluation.drafts import function_name
from contlab.evaluation.judge.builtin import judge_with
from contlab.evaluation.metrics.specs import Metrics, entries, read_metrics
from contlab.evaluation.plan import Variant
from contlab.formats import yamlfile
from contlab.models.imports import is_reference
from contlab.models.limits import Limits
from contlab.options import BaseOptions, Plain, validated
from contlab.verifiers import read_spec

Function = Callable[..., Any]
Models = str | Function | Iterable[str | Function] | Mapping[str, str | Function]
"""Names and Python functions. A mapping gives each the name that results call it by."""

Rows = str | Path | Iterable[Mapping[str, Any]]

GivenModels = Annotated[Models, SkipValidation, Plain(list[str])]
GivenRows = Annotated[Rows, SkipValidation, Plain(str)]
GivenVerifier = Annotated[Any, Plain(str)]
GivenMetrics = Annotated[Any, Plain(list[str])]


class CallOptions(Limits, ConfinementOptions):
    allow_code: bool = False
    """Let verifiers run code that a model wrote."""
    api_key_env: str | None = None
    """The variable that holds the key for NAME@URL models."""
    tags: list[str] = []
    """Tag the run."""


class ScoreOptions(CallOptions):
    verifier: GivenVerifier = None
    """How a reply is scored: exact (the default), number, choice, contains, json, qa, f1, label,
    fields, chrf, math, a YAML or JSON file, or file.py:FUNCTION."""
    metrics: GivenMetrics = ()
    """Another score to report, as [NAME=]VERIFIER. Also recall, mrr, or with --judge,
    faithfulness."""
    judge: str | None = None
    """Score with this model and a rubric, in place of a verifier."""
    rubric: Path | None = None
    """What the judge is told: faithfulness, relevance, correctness, or a file. A line such as
    `Accuracy (1-10)` in it gets its own score."""
    rubric_text: str | None = None
    """The rubric itself, in place of a file."""


class PromptOptions(BaseOptions):
    prompt: str | None = None
    """Builds the question from columns, as in 'Q: {question}'."""


class ColumnOptions(PromptOptions):
    input: str | None = None
    """The column that holds the question."""
    target: str | None = None
    """The column with the expected answer. Several, with commas between, make a JSON object."""
    preset: str | None = None
    """Read and score the dataset as this benchmark (see `presets`); none, to read it as it is."""


class VariantOptions(PromptOptions):
    system: str | None = None
    """A system prompt."""
    max_tokens: int | None = None
    """The most tokens in each reply. [default: 1024]"""
    temperature: float | None = None
    """The sampling temperature. [default: 0]"""
    params: dict[str, Any] = {}
    """Anything else that the server takes, each as JSON or plain text."""
    variants: Annotated[Path | list[Variant] | None, Plain(Path)] = None
    """A YAML or JSON list of {name, model, system, prompt, params} to compare."""


class Options(VariantOptions, ColumnOptions, ScoreOptions, AgentOptions):
    limit: int | None = None
    """Ask only this many items, sampled with --seed and balanced over the dataset's tags."""
    samples: int = 1
    """Ask each item this many times."""
    shots: int | None = None
    """Put this many solved examples before each question. [default: 0, or the preset's]"""
    seed: int = 0
    """Chooses the sample of items, their order, the solved examples and a search's splits."""
    images: bool = False
    """The prompts are for image models, on the OpenAI images API."""
    scoring: Literal["generate", "loglikelihood"] = "generate"
    """loglikelihood picks among a `choices` column by the model's own probabilities."""
    until_decided: bool = False
    """Drop each model once it is beaten, and stop when the answer is known."""
    margin: float | None = Field(None, ge=0, le=0.5)
    """With --until-decided, stop when the rest are this close. [default: 0.02]"""


def metrics_of(options: ScoreOptions) -> Metrics:
    return read_metrics(options.metrics, options.judge, options.api_key_env)


def scorer(options: ScoreOptions) -> Any:
    """What gives the verdicts: a judge, or else the verifier."""
    rubric = options.rubric or options.rubric_text
    judges_metrics = any(each.rubric and not each.judge for _, each in entries(options.metrics))
    if rubric is None and (options.judge is None or judges_metrics):
        return verifier_spec(options.verifier)
    if options.judge is None or rubric is None:
        raise InputError("--judge MODEL and --rubric FILE go together.")
    if options.verifier is not None:
        raise InputError("Score with --verifier or with --judge, not both.")
    return judge_with(options.judge, rubric, options.api_key_env)


def verifier_spec(verifier: Any) -> Any:
    """A shorthand or a file's name as a spec. A spec, a function or its name stays as it is."""
    is_text = isinstance(verifier, str | Path) and not is_reference(verifier)
    return read_spec(str(verifier)) if is_text else verifier


def named_models(models: Models) -> list[tuple[str, str | Function]]:
    if isinstance(models, Mapping):
        return list(models.items())
    named: list[tuple[str, str | Function]] = []
    for model in [models] if isinstance(models, str) or callable(models) else models:
        name = model if isinstance(model, str) else function_name(model)
        if callable(model) and name in dict(named):
            name = f"{name}-{len(named) + 1}"
        named.append((name, model))
    return named


def variants_of(models: Models, options: VariantOptions) -> list[Variant]:
    """One for each model, then the file's. The options are defaults that a variant may override."""
    listed = options.variants or []
    if isinstance(listed, Path):
        listed = _read_variants(listed)
    plain = [
        validated(Variant, {"name": name, "model": model if isinstance(model, str) else name})
        for name, model in named_models(models)
    ]
    flags = {"max_tokens": options.max_tokens, "temperature": options.temperature}
    params = {name: value for name, value in flags.items() if value is not None} | options.params
    defaults = {"system": options.system, "prompt": options.prompt}
    return [
        validated(
            Variant,
            defaults | variant.model_dump(exclude_none=True) | {"params": params | variant.params},
        )
        for variant in [*plain, *listed]
    ]


class _VariantsFile(BaseModel, defer_build=True):
    variants: list[Variant]


def _read_variants(path: Path) -> list[Variant]:
    """A list, a list under `variants`, or a line of JSON for each."""
    text = yamlfile.read_text(path)
    if path.suffix.lower() == ".jsonl":
        text = (
            "[" + "\n".join(line and f"{line}," for line in map(str.strip, text.split("\n"))) + "]"
        )
    if isinstance(yamlfile.parse(text, object, str(path)), dict):
        return yamlfile.parse(text, _VariantsFile, str(path)).variants
    return yamlfile.parse(text, list[Variant], str(path))
