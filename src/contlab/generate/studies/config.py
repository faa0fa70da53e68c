"""A study as its author writes it, checked against its templates before any call."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from contlab.errors import InputError
from contlab.formats import yamlfile
from contlab.generate import catalog
from contlab.generate.instances import Instance, instances
from contlab.generate.language import Place
from contlab.generate.templates import Format, Tag, Template

MAX_RESULTS = 200_000  # the artifact holds every row, and is read whole


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(description="A template's id, or its file.")
    count: int = Field(ge=1)
    difficulty: str | None = None


class StudyFile(BaseModel):
    model_config = ConfigDict(extra="forbid", title="contlab study")

    format: Format = 1
    id: str = Field(pattern=r"^[a-z][a-z0-9_.-]*$")
    description: str = ""
    templates: list[Part] = Field(min_length=1)
    locales: list[Tag] = Field(min_length=1)
    models: list[str] = Field(
        min_length=1, description="As for compare, or mock/right, mock/wrong, mock/alternating."
    )
    pairs: list[tuple[Tag, Tag]] = Field([], description="Locales to compare, problem by problem.")
    tokenizer: str | None = Field(None, description="A hub id or a folder, to count tokens with.")
    system: str | None = None
    max_tokens: int | None = Field(None, ge=1)
    accept_model_translated: bool = Field(
        False, description="Allow publication with such locales. The artifact says so."
    )


class Share(NamedTuple):
    template: Template
    problems: int
    difficulty: str


class Study:
    def __init__(self, path: Path) -> None:
        self.path, self._place = path, Place(str(path), yamlfile.read_text(path))
        self.file = file = yamlfile.parse(self._place.content, StudyFile, str(path))
        self.id, known = file.id, catalog.templates()
        self.shares = [self._share(at, known) for at in range(len(file.templates))]
        self._refuse_repeats("templates", [(s.template.id, s.difficulty) for s in self.shares])
        self._refuse_repeats("locales", file.locales)
        self._refuse_repeats("models", file.models)
        self._refuse_repeats("pairs", [frozenset(pair) for pair in file.pairs])
        for at, pair in enumerate(file.pairs):
            if len(set(pair) & set(file.locales)) < 2:
                raise self._place.at("pairs", at).error("a pair is two of the study's locales")
        problems = sum(share.problems for share in self.shares)
        if problems * len(file.locales) * len(file.models) > MAX_RESULTS:
            limit = f"a study holds at most {MAX_RESULTS:,} results; lower the counts"
            raise self._place.at("templates").error(limit)

    @property
    def tokenizer(self) -> str | None:
        """A folder beside the study's file, or else a name on the hub."""
        if (name := self.file.tokenizer) is None:
            return None
        beside = self.path.parent / name
        return str(beside) if beside.is_dir() else name

    def instances(self, salt: str) -> Iterator[tuple[Template, Instance]]:
        for share in self.shares:
            made = instances(
                share.template, share.problems, self.file.locales, share.difficulty, salt
            )
            yield from ((share.template, instance) for instance in made)

    def _share(self, at: int, known: catalog.Catalog[Template]) -> Share:
        part = self.file.templates[at]
        try:
            template = known.find(part.id, self.path.parent)
            for tag in self.file.locales:
                template.locale(tag)
            return Share(template, part.count, template.level(part.difficulty))
        except InputError as error:
            raise self._place.at("templates", at).error(error) from None

    def _refuse_repeats(self, section: str, entries: Sequence[object]) -> None:
        for at, entry in enumerate(entries):
            if entry in entries[:at]:
                raise self._place.at(section, at).error("this is listed twice")


def studies() -> catalog.Catalog[Study]:
    return catalog.gather("study", "studies", Study)
