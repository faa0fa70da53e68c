"""What an evaluation asks, and of whom. It is stored as the run's parameters."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from contlab.models.calls import MAX_TOKENS, Message, Request
from contlab.models.http_target import HttpTarget
from contlab.verifiers.targets import Target

_NOT_PARAMS = {
    "model": "name the model with -m",
    "messages": "they come from the dataset",
    "tools": "they come from the dataset",
    "n": "use --samples",
    **dict.fromkeys(
        ("api_key", "api-key", "authorization"), "it would be stored; use --api-key-env"
    ),
}


class Variant(BaseModel):
    """A model with its prompt and parameters. Results call it by `name`."""

    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1)
    model: str = Field(min_length=1)
    system: str | None = None
    prompt: str | None = None
    params: dict[str, Any] = {}
    """`max_tokens`, `temperature` and anything else that the server takes."""
    http: HttpTarget | None = None
    """An application's own endpoint, in place of `model`."""

    @model_validator(mode="before")
    @classmethod
    def _name_http(cls, given: Any) -> Any:
        is_http = isinstance(given, dict) and given.get("http")
        return given | {"model": f"http/{given.get('name')}"} if is_http else given

    @field_validator("params")
    @classmethod
    def _check_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name in params:
            if name.lower() in _NOT_PARAMS:
                raise ValueError(f"{name!r} cannot be a parameter: {_NOT_PARAMS[name.lower()]}")
        cap, temperature = params.get("max_tokens", 1), params.get("temperature", 0)
        if type(cap) is not int or cap < 1:
            raise ValueError(f"max_tokens must be a whole number from 1, not {cap!r}")
        if type(temperature) not in (int, float) or not 0 <= temperature < 100:
            raise ValueError(f"temperature must be a number from 0, not {temperature!r}")
        return params

    def request(
        self, messages: list[Message], tools: list[dict[str, Any]] | None, sample: int, **more: Any
    ) -> Request:
        """`more` are further fields of the request."""
        params = dict(self.params)
        cap = params.pop("max_tokens", None) or params.pop("max_completion_tokens", MAX_TOKENS)
        temperature = float(params.pop("temperature", 0))
        return Request(messages, cap, temperature, params, tools, sample, **more)


class DatasetRecord(BaseModel, defer_build=True):
    """Where the items came from. The run keeps its own copy of them."""

    name: str
    path: str | None = None
    """Relative to the lab's folder. None unless they came from a file."""
    hash: str
    items: int
    """How many the run holds, after any limit."""


class Judge(BaseModel, defer_build=True):
    model: str
    rubric: str
    api_key_env: str | None = None
    builtin: str | None = None
    """The rubric's name, if it is one of the package's."""

    @property
    def key(self) -> str:
        """Its name among a run's models. The same model may also be one that is judged."""
        return f"judge {self.model}"


class MetricSpec(BaseModel, defer_build=True):
    """A further figure on each reply. One of `verifier`, `judge`, `function` and `retrieval`."""

    verifier: Any = None
    judge: Judge | None = None
    function: str | None = None
    source: str | None = None
    """A hash of the function's code."""
    reference: str | None = None
    """Where the function is on this machine, as `file.py:name`. No part of what is measured."""
    retrieval: Literal["recall", "mrr"] | None = None
    k: int | None = None
    """Only the first so many retrieved passages count."""
    target: str | None = None
    """The column with its reference, where that is not the item's target."""
    direction: Literal["max", "min"] = "max"


class Protocol(BaseModel, defer_build=True):
    """How a published benchmark is asked and scored, as a report names it."""

    name: str
    summary: str
    source: str
    stop: list[str] = []
    """A reply ends before the first of these, whether or not its server stopped there."""
    blank: str | None = None
    """What an empty reply stands for, where some questions have no answer."""


class Baseline(BaseModel, defer_build=True):
    source: str
    """A run's id, or a file's name."""
    model: str


class Notice(BaseModel, defer_build=True):
    """A warning beside a result."""

    code: str
    message: str


class Plan(BaseModel, defer_build=True):
    version: int = 1
    dataset: DatasetRecord
    variants: list[Variant]
    endpoints: dict[str, str] = {}
    """For each model, what its name stood for: an address, or a fingerprint of its weights."""
    api_key_env: str | None = None
    """The name of the setting that holds the key for `NAME@URL` models."""
    suite: str = "text"
    suite_options: dict[str, Any] = {}
    verifier: Any = None
    """A shorthand's name, a spec, or a list of specs. None means `exact`."""
    verifier_function: str | None = None
    """The name of the Python function that stood in for `verifier`."""
    verifier_source: str | None = None
    """A hash of that function's code."""
    verifier_reference: str | None = None
    """Where that function is, as `file.py:name`, unless it was given from Python."""
    verifier_version: int = 1
    """Of the verifiers that the run began with."""
    judge: Judge | None = None
    """Scores every reply, in place of any verifier."""
    metrics: dict[str, MetricSpec] = {}
    """Measured beside the verdict. A verifier or a suite may add figures of its own."""
    classes: dict[str, list[str]] = {}
    """Under `label`: all the targets, by their column and field, also those past any limit."""
    keeps_verdicts: bool = False
    """A rescore that only adds metrics."""
    protocol: Protocol | None = None
    imported_from: str | None = None
    """The tool that asked the models, and gave the verdicts."""
    folder: str | None = None
    """Where names such as app.py:fn start from, relative to the lab's folder."""
    eval_file: str | None = None
    """The eval.yaml that it was started from, relative to the lab's folder."""
    overrides_row_verifiers: bool = False
    decimal_mark: Literal[".", ",", "unsettled"] | None = None
    """Of the whole target column, so that a sample or a cohort reads its numbers as the run did."""
    samples: int = 1
    limit: int | None = None
    """Set where it left some items out."""
    seed: int = 0
    margin: float | None = None
    """Set for a run that stops once it is decided: models this close count as equal."""
    baseline: Baseline | None = None
    """What its one model is decided against. `margin` is then the drop to rule out."""
    selected_on_failure: bool = False
    """Items chosen for failing improve by chance alone, so such a run proves nothing."""
    warnings: list[Notice] = []
    """What was found before the first call. Every report of the run repeats it."""

    def in_column(self, target: Target | None) -> Target | None:
        """`target` with its column's decimal mark, unless it has been given one."""
        if target is None or target.decimal_mark or self.decimal_mark != ",":
            return target
        return target._replace(decimal_mark=",")

    @property
    def judges(self) -> list[Judge]:
        """The one that gives the verdicts, and those of the metrics."""
        every = (self.judge, *(spec.judge for spec in self.metrics.values()))
        return [judge for judge in every if judge]

    @property
    def needs_python(self) -> bool:
        """A model or the verifier was a function, which only its own program can give again."""
        functions = [name for name in self.endpoints.values() if name.startswith("python:")]
        functions += [name for name, m in self.metrics.items() if m.function and not m.reference]
        functions += ["tools"] * (self.suite == "agent")  # which no follow-up may run by itself
        return bool(functions or (self.verifier_function and not self.verifier_reference))
