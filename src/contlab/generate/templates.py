"""A template as its author writes it, and compiled: from a seed to a problem and its wordings."""

import hashlib
import json
import keyword
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from contlab.errors import InputError, suggest
from contlab.expressions import Code
from contlab.formats import yamlfile
from contlab.generate import values
from contlab.generate.draws import Draws
from contlab.generate.language import Place
from contlab.generate.parameters import TRIES, Parameter, Sampler
from contlab.generate.values import Scope
from contlab.verifiers import SpecError, Verifier, build
from contlab.verifiers.text import Text

TranslationStatus = Literal[
    "source", "native-reviewed", "single-reviewer", "model-translated", "untranslated"
]


def locale_tag(typed: str) -> str:
    """`HI_latn` as `hi-Latn`."""
    language, *parts = typed.strip().replace("_", "-").lower().split("-")
    if not all(part.isascii() and part.isalnum() and len(part) <= 8 for part in (language, *parts)):
        raise ValueError(f"{typed[:40]!r} is not a locale tag, such as en or hi-Latn")
    return "-".join([language, *(p.title() if len(p) == 4 else p.upper() for p in parts)])


def known_format(version: int) -> int:
    if version != 1:
        raise ValueError(f"this contlab reads format 1, not {version}; upgrade it")
    return version


def _name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise ValueError(f"{name!r} cannot be a name in an expression; choose another")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Tag = Annotated[str, AfterValidator(locale_tag)]
Name = Annotated[str, AfterValidator(_name)]
Format = Annotated[int, AfterValidator(known_format), Field(description="Of this kind of file.")]
Texts = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=str | list[str])]


class Wording(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    translation_status: TranslationStatus = "untranslated"
    prompt: str = Field(pattern=r"\S", description="Text with {{ expressions }}.")
    words: dict[Name, JsonValue] = Field({}, description="Names that only this prompt sees.")


class TemplateFile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, title="contlab template")

    format: Format = 1
    id: str = Field(pattern=r"^[a-z][a-z0-9_]*(\.[a-z0-9_]+)+$", examples=["math.sum"])
    version: int = Field(ge=1, description="Raise it when the problems change.")
    description: str = ""
    difficulty: dict[str, dict[Name, JsonValue]] = Field(
        {"medium": {}}, min_length=1, description="For each level, the constants that it sets."
    )
    parameters: dict[Name, Parameter] = Field(min_length=1)
    derived: dict[Name, JsonValue] = Field(
        {}, description="Each is an expression, text with {{ expressions }}, or data."
    )
    require: Texts = Field([], description="Draw again until all of these are true.")
    verifier: JsonValue = Field(description="A shorthand, a spec or a list of specs.")
    target: Text | None = Field(None, description="The reference: a reply that passes.")
    example: Text | None = Field(
        None, description="For a format-only task: a reply that passes, never given as a reference."
    )
    near_miss: Texts = Field(min_length=1, description="Replies that must fail.")
    locales: dict[Tag, Wording] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_a_right_reply(self) -> Self:
        if (self.target is None) == (self.example is None):
            raise ValueError("give `target`, or `example` for a format-only task, and not both")
        return self


@dataclass(frozen=True, slots=True)
class Problem:
    """What a seed decides. No locale has a say in it."""

    fingerprint: str
    """The same for two seeds that drew the same values."""
    values: Scope
    verifier: Verifier
    right: str
    """A reply that should pass."""


@dataclass(frozen=True)
class Locale:
    status: TranslationStatus
    prompt: Code
    words: dict[str, Any]
    reads: set[str]
    """The problem's values that the prompt shows."""


class Template:
    def __init__(self, path: Path) -> None:
        self.path, self.place = path, Place(str(path), yamlfile.read_text(path))
        self.file = file = yamlfile.parse(self.place.content, TemplateFile, str(path))
        self.id, self.hash = file.id, self._hash()
        self._names: list[str] = []
        self._levels = self._compile_levels()
        self._samplers: dict[str, Sampler] = {}
        self._derived: dict[str, Code] = {}
        for name, parameter in file.parameters.items():
            self._samplers[name] = parameter.sampler(self._defining("parameters", name))
        for name, written in file.derived.items():
            self._derived[name] = self._defining("derived", name).value(written)
        self._required = [self._at("require", at).value(t) for at, t in enumerate(file.require)]
        self._spec = self._at("verifier").data(file.verifier)
        self.right_key = "example" if file.target is None else "target"
        self._right = self._at(self.right_key).text(getattr(file, self.right_key))
        self._near = [self._at("near_miss", at).text(t) for at, t in enumerate(file.near_miss)]
        self.locales = {tag: self._compile_locale(tag) for tag in file.locales}

    @property
    def title(self) -> str:
        return self.id.rpartition(".")[2].replace("_", " ").capitalize()

    def level(self, typed: str | None) -> str:
        """The difficulty that a user means. The default is medium, else the first."""
        named = {name.lower(): name for name in self._levels}
        if typed is None:
            return named.get("medium") or next(iter(self._levels))
        if typed.strip().lower() not in named:
            raise self._lacks("difficulty", typed, self._levels)
        return named[typed.strip().lower()]

    def locale(self, typed: str | None) -> str:
        """The locale that a user means. The default is the first."""
        try:
            tag = next(iter(self.locales)) if typed is None else locale_tag(typed)
        except ValueError as error:
            raise InputError(f"{error}.") from None
        if tag not in self.locales:
            raise self._lacks("locale", tag, self.locales)
        return tag

    def problem(self, seed: int, level: str) -> Problem:
        scope, drawn = self._draw(Draws(seed), level)
        right = self._right(scope)
        try:
            verifier = build(values.as_json(self._spec(scope)), right)
        except SpecError as error:
            raise self.place.at("verifier", *error.location).error(error) from None
        fingerprint = hashlib.sha256(values.text([level, drawn]).encode()).hexdigest()[:12]
        return Problem(fingerprint, scope, verifier, right)

    def prompt(self, problem: Problem, tag: str) -> str:
        locale = self.locales[tag]
        return str(locale.prompt(Scope({**problem.values, **locale.words}))).strip()

    def near_misses(self, problem: Problem) -> list[str]:
        return [near(Scope({**problem.values})) for near in self._near]

    def _draw(self, draws: Draws, level: str) -> tuple[Scope, list[Any]]:
        scope = Scope(self._levels[level])
        for _ in range(TRIES):
            for name, sampler in self._samplers.items():
                scope[name] = sampler(scope, draws)
            for name, code in self._derived.items():
                scope[name] = code(scope)
            if all(test(scope) for test in self._required):
                return scope, [scope[name] for name in self._samplers]
        raise self.place.at("require").error(f"no draw met it in {TRIES:,} tries; loosen it")

    def _hash(self) -> str:
        """Of the meaning: comments, quoting and line endings do not change it."""
        meaning = json.dumps(self.file.model_dump(exclude_defaults=True), separators=(",", ":"))
        return hashlib.sha256(meaning.encode()).hexdigest()[:16]

    def _compile_levels(self) -> dict[str, dict[str, Any]]:
        self._names += next(iter(self.file.difficulty.values()))
        for level, constants in self.file.difficulty.items():
            if set(constants) != set(self._names):
                problem = f"every level must set the same names: {', '.join(self._names)}"
                raise self.place.at("difficulty", level).error(problem)
        return dict(self.place.at("difficulty").constant(self.file.difficulty))

    def _compile_locale(self, tag: str) -> Locale:
        wording, place = self.file.locales[tag], self.place.at("locales", tag)
        if hidden := [name for name in wording.words if name in self._names]:
            problem = "the problem has this name too, and a locale may change only the wording"
            raise place.at("words", hidden[0]).error(problem)
        inside = place.at("prompt").knowing([*self._names, *wording.words])
        prompt, words = inside.text(wording.prompt), place.at("words").constant(wording.words)
        return Locale(wording.translation_status, prompt, words, inside.used - set(words))

    def _at(self, *location: str | int) -> Place:
        return self.place.at(*location).knowing(self._names)

    def _defining(self, section: str, name: str) -> Place:
        place = self._at(section, name)
        if name in self._names:
            raise place.error("this name is taken already")
        self._names.append(name)
        return place

    def _lacks(self, what: str, typed: str, known: Iterable[str]) -> InputError:
        return InputError(
            f"{self.id} has no {what} {typed!r}.{suggest(typed, known)} It has {', '.join(known)}."
        )
