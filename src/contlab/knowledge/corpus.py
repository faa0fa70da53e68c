"""The corpus: the package's records, extended or replaced by those in the user's own folder."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from contlab import settings
from contlab.errors import InputError, NotFoundError, suggest
from contlab.formats import yamlfile
from contlab.knowledge.records import (
    CHECKED,
    GENERAL,
    CorpusFile,
    Intervention,
    Knob,
    MetricRule,
    Playbook,
    Record,
    Stage,
)

BUILT_IN = Path(__file__).parent / "data"
_PARSED = Path(__file__).parent / "__pycache__" / "corpus.json"

R = TypeVar("R")


class RecordOrigin(BaseModel):
    file: str
    built_in: bool
    credit: str


@dataclass(frozen=True, eq=False)
class Corpus:
    records: dict[str, Record]  # by id; the user's own come first
    provenance: dict[str, RecordOrigin]
    places: dict[str, tuple[str, int]]  # each record's section and position in its file

    @cached_property
    def version(self) -> str:
        """A hash of every record, which a change of layout or comments leaves alone."""
        text = "\n".join(record.model_dump_json() for record in self.records.values())
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @cached_property
    def domains(self) -> list[str]:
        return sorted({domain for playbook in self.of(Playbook) for domain in playbook.domains})

    def __contains__(self, id: str) -> bool:
        return id in self.records

    def __getitem__(self, id: str) -> Record:
        if id not in self.records:
            raise NotFoundError(f"The corpus has no record {id!r}.{suggest(id, self.records)}")
        return self.records[id]

    def get(self, kind: type[R], id: str) -> R:
        record = self[id]
        if not isinstance(record, kind):
            raise NotFoundError(f"{id!r} is a {record.kind}, not a {kind.__name__}.")
        return record

    def of(self, kind: type[R]) -> list[R]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [each for each in self.records.values() if isinstance(each, kind)]
        return list(self._by_kind[kind])

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        return {}

    def playbooks(self, domain: str) -> list[Playbook]:
        return [playbook for playbook in self.of(Playbook) if domain in playbook.domains]

    def rules(self, domain: str, stage: Stage) -> list[MetricRule]:
        """In the order in which they are asked: the general ones, then the domain's own."""
        if (domain, stage) not in self._rules:
            self._rules[domain, stage] = self._ordered_rules(domain, stage)
        return list(self._rules[domain, stage])

    @cached_property
    def _rules(self) -> dict[tuple[str, Stage], list[MetricRule]]:
        return {}

    def _ordered_rules(self, domain: str, stage: Stage) -> list[MetricRule]:
        own = self.playbooks(domain)
        general = self.playbooks(GENERAL) if all(each.training for each in own) else []
        asked = [each for each in general + own if not each.stages or stage in each.stages]
        ids = list(dict.fromkeys(id for playbook in asked for id in playbook.rules))
        rules = [rule for id in ids if (rule := self.get(MetricRule, id)).applies_to(domain)]
        places = {id: place for place, id in enumerate(ids)}
        return sorted(
            rules,
            key=lambda rule: (places.get(rule.refines or "", places[rule.id]), not rule.refines),
        )

    def interventions_for(self, rule: MetricRule, domain: str) -> list[Intervention]:
        """What to try when `rule` holds, best first."""
        treating = [each for each in self.of(Intervention) if rule.finding in each.findings]
        own = [each for each in treating if not self.provenance[each.id].built_in]
        listed = [self.get(Intervention, id) for id in rule.interventions] or treating
        return [each for each in dict.fromkeys(own + listed) if each.applies_to(domain)]

    def role_of(self, parameter: str) -> str | None:
        """The knob that a parameter's name stands for: `optimizer.LR` is `learning_rate`."""
        return self._roles.get(_letters(parameter)) or self._roles.get(
            _letters(re.split(r"[./]|__", parameter)[-1])
        )

    @cached_property
    def _roles(self) -> dict[str, str]:
        knobs = reversed(self.of(Knob))
        return {_letters(name): knob.id for knob in knobs for name in (knob.id, *knob.aliases)}

    def dangling(self) -> Iterable[tuple[str, str]]:
        """Each record that names one which is missing or of another kind, and what is wrong."""
        for record, kind, id in self._broken_links:
            known = [each.id for each in self.records.values() if each.kind == kind]
            yield record.id, f"there is no {kind} {id!r}.{suggest(id, known)}"

    @cached_property
    def _broken_links(self) -> list[tuple[Record, str, str]]:
        return [
            (record, kind, id)
            for record in self.records.values()
            for kind, id in record.links()
            if id not in self.records or self.records[id].kind != kind
        ]

    def where(self, id: str) -> str:
        """The file and line of a record."""
        origin = self.provenance[id]
        path = BUILT_IN / origin.file if origin.built_in else Path(origin.file)
        return f"{origin.file}, line {yamlfile.line_of(yamlfile.read_text(path), self.places[id])}"


def user_folder() -> Path:
    """`$CONTLAB_CORPUS`, else `corpus/` in the lab's home."""
    return settings.user_folder("CONTLAB_CORPUS", "corpus")


def load_corpus() -> Corpus:
    """The corpus in force. One with a dangling reference is refused."""
    corpus = read_corpus()
    for id, problem in corpus.dangling():
        raise InputError(
            f"{corpus.where(id)}: {id}: {problem} `contlab corpus check` lists every problem."
        )
    return corpus


def read_corpus() -> Corpus:
    """The records as they are written, whether or not their references hold."""
    own = _files(user_folder())
    return _read(tuple((path, yamlfile.read_text(path)) for path in own))


@lru_cache(maxsize=4)
def _read(own: tuple[tuple[Path, str], ...]) -> Corpus:
    corpus = Corpus({}, {}, {})
    _add(corpus, [(str(path), _parse(text, path)) for path, text in own], built_in=False)
    _add(corpus, _built_in(), built_in=True)
    return corpus


@lru_cache(maxsize=1)
def _built_in() -> list[tuple[str, CorpusFile]]:
    """Parsing and checking the YAML takes 0.1 s, so the result is cached beside the bytecode.

    The cache is used only for exactly these texts. A read-only installation does without it.
    """
    texts = {path.name: yamlfile.read_text(path) for path in _files(BUILT_IN)}
    key = hashlib.sha256(repr(texts).encode()).hexdigest()
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads(_PARSED.read_bytes())[key]
        return [(name, CorpusFile.model_validate(kept[name], context=CHECKED)) for name in texts]
    files = {name: _parse(text, BUILT_IN / name) for name, text in texts.items()}
    # Processes that write at once write the same bytes, and half a file is not valid JSON.
    with suppress(OSError):
        _PARSED.parent.mkdir(exist_ok=True)
        kept = {name: file.model_dump(exclude_unset=True) for name, file in files.items()}
        _PARSED.write_text(json.dumps({key: kept}), "utf-8")
    return list(files.items())


def _parse(text: str, path: Path) -> CorpusFile:
    return yamlfile.parse(text if text.strip() else "{}", CorpusFile, str(path))


def _add(corpus: Corpus, files: Sequence[tuple[str, CorpusFile]], *, built_in: bool) -> None:
    for name, file in files:
        for place, record in file.records():
            earlier = corpus.provenance.get(record.id)
            if earlier and earlier.built_in == built_in:
                raise InputError(
                    f"{name}: the id {record.id!r} is already used in "
                    f"{corpus.where(record.id)}. Rename one of them."
                )
            if earlier is None:
                origin = RecordOrigin(file=name, built_in=built_in, credit=file.credit)
                corpus.records[record.id] = record
                corpus.provenance[record.id], corpus.places[record.id] = origin, place


def _files(folder: Path) -> list[Path]:
    paths = folder.rglob("[!.]*") if folder.is_dir() else ()
    return sorted(p for p in paths if p.suffix.lower() in (".yaml", ".yml") and p.is_file())


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
