"""`experiment.yaml`: a command, where it logs, and all that a follow-up may change."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from contlab.errors import InputError, suggest
from contlab.execution.jobs import Executor
from contlab.formats import yamlfile
from contlab.knowledge.corpus import load_corpus
from contlab.knowledge.records import Direction as Direction
from contlab.knowledge.records import Knob, MetricRule

Value = bool | int | float | str

_LARGEST = 1e300  # the distance between two bounds must be a float
PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][\w.-]*)\}")


def as_text(value: Any) -> Any:
    """A value as a command line takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


PathText = Annotated[str, Field(max_length=500)]
Word = Annotated[str, BeforeValidator(as_text)]


def _slurm_value(value: Any) -> Any:
    return value if isinstance(value, bool) else as_text(value)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Param(_Strict):
    """With no bounds and no choices, only a person may change it."""

    value: Value
    """What the command gets, unless `--set` or a follow-up gives another."""
    min: int | float | None = None
    """The lowest value that a follow-up may try."""
    max: int | float | None = None
    """The highest."""
    scale: Literal["linear", "log"] = "linear"
    """`log` searches by factors, as suits a learning rate."""
    choices: list[Value] | None = None
    """The values to choose among, in place of bounds."""
    role: str | None = None
    """What it does, where its name does not say. `seed` marks the random seed."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value(cls, data: Any) -> Any:
        return {"value": data} if isinstance(data, Value) else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.min, self.max) != (None, None) and not self.numeric:
            raise ValueError(f"min and max need a number as value, not {self.value!r}")
        if any(abs(bound or 0) > _LARGEST for bound in (self.min, self.max)):
            raise ValueError(f"min and max must lie between -{_LARGEST} and {_LARGEST}")
        if self.scale == "log" and self.min is not None and self.min <= 0:
            raise ValueError("scale: log needs a min above 0")
        self.value = self.accept(self.value)
        return self

    @property
    def numeric(self) -> bool:
        return not isinstance(self.value, bool | str)

    @property
    def bounded(self) -> bool:
        return (self.min, self.max, self.choices) != (None, None, None)

    @property
    def whole(self) -> bool:
        """Whether it takes only whole numbers: its value and bounds are all written as such."""
        given = (self.value, self.min, self.max)
        return self.numeric and not any(isinstance(number, float) for number in given)

    def accept(self, value: Value) -> Value:
        """`value`, which may be text, in this parameter's type. ValueError if it is not allowed."""
        if self.choices is not None:
            return _one_of(self.choices, value)
        if isinstance(self.value, bool):
            return _one_of([True, False], value)
        if not self.numeric:
            return str(as_text(value))
        number = _number(value)
        if number is None:
            raise ValueError(f"{value!r} is not a number")
        if self.min is not None and number < self.min:
            raise ValueError(f"{value} is below its min, {self.min}")
        if self.max is not None and number > self.max:
            raise ValueError(f"{value} is above its max, {self.max}")
        if self.whole and number != int(number):
            raise ValueError(
                f"{value} is not a whole number (write its value as {self.value}.0 to allow that)"
            )
        return int(number) if self.whole else float(number)


def _number(value: Value) -> int | float | None:
    if isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    if not math.isfinite(number):
        return None
    return int(value) if str(value).isdecimal() else number


def _one_of(choices: list[Value], value: Value) -> Value:
    text, number = as_text(value), _number(value)
    for choice in choices:
        if as_text(choice) == (text.lower() if isinstance(choice, bool) else text):
            return choice
    for choice in choices:
        if number is not None and not isinstance(choice, str) and _number(choice) == number:
            return choice
    raise ValueError(f"{value!r} is not one of {', '.join(map(as_text, choices))}")


class JudgedMetric(_Strict):
    name: str
    """As the log spells it."""
    direction: Direction | None = None
    """Whether lower or higher is better. By default the name decides."""
    keep: Literal["last", "best"] = "last"
    """Which model the script leaves behind."""

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Limit(_Strict):
    """Bounds on a figure that the script reports, such as its latency or its size."""

    min: float | None = None
    """The lowest last value that is allowed."""
    max: float | None = None
    """The highest."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give a min or a max, as in {max: 20}")
        return self

    def excess(self, value: float) -> float:
        """How far `value` lies outside. Zero or less is inside."""
        below = -math.inf if self.min is None else self.min - value
        return max(below, -math.inf if self.max is None else value - self.max)


class ModelEvaluation(_Strict):
    """How to compare the language model that a run saved with its parent's."""

    dataset: str
    """A path from the experiment's folder, or `builtin:NAME`."""
    model: str
    """The saved model's folder, such as `{run_dir}/model`."""
    verifier: str | None = None
    """As `compare --verifier`."""
    prompt: str | None = None
    """As `compare --prompt`."""
    system: str | None = None
    """As `compare --system`."""
    max_tokens: int | None = Field(None, gt=0)
    """As `compare --max-tokens`."""
    limit: int | None = Field(None, gt=0)
    """As `compare --limit`."""


class Resources(_Strict):
    """What one run takes of a machine. A GPU may be shared, as in 0.5."""

    cpus: int = Field(1, gt=0)
    """The cores to ask a cluster for."""
    gpus: float = Field(0, ge=0)
    """The GPUs to wait for."""

    @field_validator("gpus")
    @classmethod
    def _whole_or_a_share(cls, gpus: float) -> float:
        if gpus > 1 and not gpus.is_integer():
            raise ValueError("more than one GPU must be a whole number")
        return gpus


class Experiment(_Strict):
    name: str = ""
    """By default, its folder's."""
    domain: str | None = None
    """The field whose rules a review applies. By default the log decides."""
    command: list[Word] = Field(min_length=1)
    """Run with no shell. `{NAME}` is a parameter's value, and `{run_dir}` a new, empty folder."""
    logs: str = "{run_dir}"
    """Where the command writes its log. If there is none, what it prints is read."""
    pattern: list[str] = []
    """Regular expressions for printed metrics that are not `name value` pairs."""
    metric: JudgedMetric | None = None
    """What runs are judged by. By default it is picked from the log."""
    constraints: dict[str, Limit] = {}
    """A run that ends outside one of these cannot be the best."""
    timeout: float | None = Field(None, gt=0)
    """Seconds after which a run is ended."""
    params: dict[str, Param] = {}
    """All that a follow-up may change, by name."""
    evaluation: ModelEvaluation | None = None
    """A dataset on which to compare the language models that runs save."""
    resources: Resources = Resources()
    """What one run takes of a machine."""
    executor: Executor = "local"
    """Where runs start."""
    slurm: dict[str, Annotated[str | bool, BeforeValidator(_slurm_value)]] = {}
    """sbatch's long options, without their dashes."""
    stop_on: list[str] = []
    """The codes of findings that end a run while it is going, such as `diverged`."""
    snapshot: bool | None = None
    """Whether it runs on a copy of its folder. By default, only where it has to."""
    data: list[PathText] = []
    """Files and folders that a snapshot must link, and that edited code may read."""
    editable: list[PathText] = []
    """All that a code change may touch: files, folders and patterns such as `model/*.py`."""
    evaluate: list[Word] = []
    """Runs after the command, from unchanged files. Its metric is the one that counts."""
    holdout: list[Word] = []
    """As `evaluate`, but only `confirm` runs it."""
    hidden: list[PathText] = []
    """What `holdout` may read, and edited code and `evaluate` may not."""
    folder: Path = Path()
    """Where the command runs. By default, the file's own folder."""
    file: Path | None = None
    """What it was loaded from."""

    @field_validator("command", "evaluate", "holdout", mode="before")
    @classmethod
    def _no_shell(cls, command: Any) -> Any:
        if isinstance(command, str):
            raise ValueError("give a list of arguments, as in [python, train.py]; no shell is used")
        if isinstance(command, list) and any(isinstance(part, dict) for part in command):
            raise ValueError('put quotes around a placeholder, as in "{lr}"')
        return command

    @field_validator("stop_on", "data", "pattern", "editable", "hidden", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("slurm")
    @classmethod
    def _as_sbatch_spells_them(cls, options: dict[str, str | bool]) -> dict[str, str | bool]:
        return {name.lstrip("-").replace("_", "-"): value for name, value in options.items()}

    @model_validator(mode="before")
    @classmethod
    def _is_no_evaluation(cls, given: object) -> object:
        if isinstance(given, dict) and "dataset" in given and "command" not in given:
            raise ValueError("This describes an evaluation. Give it to `contlab compare`.")
        return given

    @classmethod
    def load(cls, path: Path) -> Self:
        """From the file, or from the `experiment.yaml` in a folder."""
        path = path / "experiment.yaml" if path.is_dir() else path
        text = yamlfile.read_text(path)
        found = yamlfile.parse(text, cls, str(path))
        yamlfile.refuse_nul(text, str(path))
        unknown = (*found._loose_ends(), *found._unknown_roles(), *found._unknown_findings())
        for location, problem in unknown:
            raise InputError(f"{path}, line {yamlfile.line_of(text, location)}: {problem}")
        folder = (path.parent / found.folder).resolve()
        name = found.name or folder.name
        return found.model_copy(update={"folder": folder, "file": path.resolve(), "name": name})

    @property
    def values(self) -> dict[str, Value]:
        return {name: param.value for name, param in self.params.items()}

    def with_values(self, changes: Mapping[str, Value]) -> Self:
        """A copy with these values, each checked against what the file declares."""
        params = dict(self.params)
        for name, value in changes.items():
            if name not in params:
                raise InputError(
                    f"The experiment declares no parameter {name!r}; its parameters are "
                    f"{', '.join(params) or 'none'}.{suggest(name, params)}"
                )
            try:
                params[name] = params[name].model_copy(update={"value": params[name].accept(value)})
            except ValueError as error:
                raise InputError(
                    f"{name}: {error}. Give another value, or change `params` in the experiment."
                ) from error
        return self.model_copy(update={"params": params})

    def fill(self, text: str, run_dir: Path) -> str:
        """`text` with its placeholders filled. Other braces, as in JSON, stay as they are."""
        known = {**self.values, "run_dir": str(run_dir)}
        return PLACEHOLDER.sub(lambda match: as_text(known.get(match[1], match[0])), text)

    def arguments(self, run_dir: Path, command: Sequence[str] | None = None) -> list[str]:
        return [self.fill(part, run_dir) for part in command or self.command]

    def path(self, name: str) -> Path:
        """Where a name under `data` or `hidden` leads. It may be absolute, or start with `~`."""
        return Path(os.path.normpath(self.folder / os.path.expanduser(name)))  # noqa: PTH111

    def log_path(self, cwd: Path, run_dir: Path) -> Path:
        return (cwd / self.fill(self.logs, run_dir)).resolve()

    def _unknown_findings(self) -> Iterator[tuple[tuple[str, int], str]]:
        for place, code in enumerate(self.stop_on):
            known = sorted({rule.finding for rule in load_corpus().of(MetricRule)})
            if code not in known:
                hint = suggest(code, known) or " Try diverged, overfit or plateau."
                yield ("stop_on", place), f"{code!r} is no finding's code.{hint}"

    def _loose_ends(self) -> list[tuple[tuple[str | int, ...], str]]:
        texts: dict[tuple[str | int, ...], str] = {("logs",): self.logs}
        for key in ("command", "evaluate", "holdout"):
            texts |= {(key, place): part for place, part in enumerate(getattr(self, key))}
        known = [*self.params, "run_dir"]
        return [
            (location, f"{{{name}}} is not under `params`; declare it there.{suggest(name, known)}")
            for location, text in texts.items()
            for name in PLACEHOLDER.findall(text)
            if name not in known
        ]

    def _unknown_roles(self) -> Iterator[tuple[tuple[str, ...], str]]:
        """With a misspelt role, advice would miss the parameter, or a seed could be tuned."""
        given = {name: param.role for name, param in self.params.items() if param.role}
        if not given:
            return
        corpus = load_corpus()
        for name, role in given.items():
            if not corpus.role_of(role):
                known = ", ".join(sorted(knob.id for knob in corpus.of(Knob)))
                yield ("params", name, "role"), f"{role!r} is no role. Use one of {known}."
