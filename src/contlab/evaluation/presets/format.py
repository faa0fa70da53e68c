"""The keys of a preset's file."""

from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    model_validator,
)

Row = dict[str, Any]
Converter = Callable[[Row, str], Row | None]
"""From a row with lower-case names, and its file's name, to the row to use. None skips it."""

Scoring = Literal["generate", "loglikelihood"]
Text = Annotated[str, Field(min_length=1)]
Column = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100)]

_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def _as_texts(ids: Any) -> Any:
    return [str(each) for each in ids] if isinstance(ids, list) else ids


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Examples(_Keys):
    """Where solved examples come from, and how they are shown."""

    split: Name = "train"
    share: Column | None = None
    """The column in which an item and its examples agree."""
    reply: Column | None = None
    """The column with an example's reply, where that is more than its target."""
    ids: Annotated[list[str], BeforeValidator(_as_texts)] = []
    """The examples, in order. With no split beside the file, they are rows of the file itself."""
    order: Literal["seeded", "first"] = "seeded"
    inline: bool = False
    """In the question's own message, and not as earlier turns."""


class Unanswerable(_Keys):
    """For a file in which some questions have no answer."""

    target: Text
    """What those have as their target, and what an empty reply stands for."""
    prompt: Text
    """For all of that file's questions."""


class Form(_Keys):
    """The keys that may differ between generating a reply and weighing the choices."""

    summary: Text
    convert: str | None = None
    """A converter of contlab's, as `module:function`."""
    input: Column | None = None
    target: Column | None = None
    drop: list[Column] = []
    """Columns that the run does not keep."""
    preamble: str = ""
    """Opens the message, before any inline examples."""
    prompt: Text | None = None
    system: Text | None = None
    shots: int = Field(0, ge=0, le=100)
    examples: Examples = Examples()


class Preset(Form):
    version: Literal[1]
    source: Text
    download: Annotated[str, Field(pattern=r"^hf://datasets/[\w.-]+/[\w.-]+/.+$")] | None = None
    header: list[Column] = []
    """The columns of a CSV file that has no header."""
    join: Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$", max_length=100)] | None = None
    """More columns for each id: in FOLDER/FILE beside the file, or under its own name in FOLDER."""
    id: Annotated[list[Column], _listed] = ["question_id", "task_id", "key", "id"]
    """The first of these that a row has, else its number from 0."""
    max_tokens: int | None = Field(None, ge=1)
    stop: Annotated[list[Text], _listed] = []
    tools: Literal["json", "native"] | None = None
    verifier: Any = None
    """A shorthand or a spec, in which `{column: NAME}` stands for that value of each row."""
    rubric: Text | None = None
    """For the model that `--judge` names."""
    metrics: dict[Name, Any] = {}
    """Further verifiers, by the name of their figure."""
    published: dict[Column, str] = {}
    """What the items of a published score have in these columns, where a file holds more."""
    unanswerable: Unanswerable | None = None
    scoring: Scoring = "generate"
    loglikelihood: Form | None = None
    """What differs under `--scoring loglikelihood`."""

    _name: str = PrivateAttr("")
    _path: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _has_a_prompt_to_open(self) -> Self:
        if self.preamble and not self.prompt:
            raise ValueError("a preamble opens a prompt, so give a prompt too")
        return self

    @property
    def name(self) -> str:
        return self._name

    @property
    def path(self) -> str | None:
        """None for one that comes with contlab."""
        return self._path

    def saved_as(self, name: str, path: str | None) -> Self:
        self._name, self._path = name, path
        return self

    @property
    def repository(self) -> str | None:
        return self.download and "/".join(self.download.split("/")[3:5])

    def joined_to(self, name: str) -> PurePosixPath | None:
        """The path of that file's further columns, from its folder."""
        folder, _, own = (self.join or "").partition("/")
        return PurePosixPath(folder, own or name) if folder else None

    @property
    def whole_prompt(self) -> str | None:
        return self.prompt and self.preamble + self.prompt

    @property
    def converter(self) -> Converter | None:
        if self.convert is None:
            return None
        module, _, name = self.convert.partition(":")
        converter: Converter = getattr(import_module(module), name)
        return converter

    @property
    def verifies_by_row(self) -> bool:
        return _names_a_column(self.verifier)

    def verifier_for(self, row: Mapping[str, Any]) -> Any:
        """Raises KeyError where the row lacks a column that the spec names."""
        return _filled(self.verifier, row)

    def scored_by(self, scoring: Scoring | None) -> Self:
        """The preset as it is under that scoring. None is its own default."""
        if (scoring or self.scoring) == "generate":
            return self.model_copy(update={"scoring": "generate"})
        form = self.loglikelihood
        own = {name: getattr(form, name) for name in form.model_fields_set} if form else {}
        for_replies = ("verifier", "metrics", "stop", "max_tokens", "rubric", "unanswerable")
        unset = {name: Preset.model_fields[name].default for name in for_replies}
        return self.model_copy(update=own | unset | {"scoring": "loglikelihood"})


def _column(spec: Any) -> str | None:
    is_column = isinstance(spec, dict) and list(spec) == ["column"]
    return str(spec["column"]).strip().lower() if is_column else None


def _names_a_column(spec: Any) -> bool:
    if isinstance(spec, dict):
        return bool(_column(spec)) or any(map(_names_a_column, spec.values()))
    return isinstance(spec, list) and any(map(_names_a_column, spec))


def _filled(spec: Any, row: Mapping[str, Any]) -> Any:
    if column := _column(spec):
        return row[column]
    if isinstance(spec, dict):
        return {key: _filled(value, row) for key, value in spec.items()}
    return [_filled(each, row) for each in spec] if isinstance(spec, list) else spec
