"""Did an application retrieve the gold passages, and how early?"""

import re
from dataclasses import dataclass

from contlab.evaluation.passages import ID_KEYS, passage_text, passages
from contlab.evaluation.records import Item
from contlab.models.calls import Passage
from contlab.verifiers import VerifierError
from contlab.verifiers.base import excerpt

_GOLD = re.compile(
    r"(gold|golden|reference|relevant|expected|supporting|ground.?truth).?"
    r"((context|passage|doc|document|chunk|source)s?(.?ids?)?|ids?)"
)
# These may be what was retrieved, so they are gold only for a metric that the user asked for.
_PERHAPS_GOLD = re.compile(r"(context|passage|doc|document|chunk|source)s?(.?ids?)?")
_SHORTEST_EXCERPT = 20  # characters; a shorter text turns up in other passages by chance


def gold_column(item: Item, *, asked_for: bool) -> str | None:
    patterns = (_GOLD, _PERHAPS_GOLD) if asked_for else (_GOLD,)
    return next((name for each in patterns for name in item.tags if each.fullmatch(name)), None)


@dataclass(frozen=True)
class Retrieved:
    ranks: list[int | None]
    """For each gold passage, where it was first retrieved, from 1."""

    @classmethod
    def of(cls, gold: str, retrieved: list[Passage]) -> "Retrieved | None":
        """None for an item that has no gold passage."""
        if not (wanted := list(dict.fromkeys(map(_Forms.of, _gold(gold))))):
            return None
        found = [_Forms.of(each) for each in retrieved]
        ranks = [
            next((rank for rank, each in enumerate(found, 1) if each.is_(one)), None)
            for one in wanted
        ]
        if found and not any(ranks):
            _check_comparable(wanted, found)
        return cls(ranks)

    def recall(self, k: int | None = None) -> float:
        return len(self._within(k)) / len(self.ranks)

    def mrr(self, k: int | None = None) -> float:
        return 1 / min(found) if (found := self._within(k)) else 0.0

    def _within(self, k: int | None) -> list[int]:
        return [rank for rank in self.ranks if rank and rank <= (k or rank)]


def _gold(cell: str) -> list[Passage]:
    """A cell may also list ids, as in `doc1; doc2`."""
    parts = [part.strip() for part in re.split("[;|,]", cell) if part.strip()]
    are_ids = not cell.lstrip().startswith("[") and all(map(_is_id, parts))
    return list(parts) if are_ids else passages(cell) or []


def _is_id(text: str) -> bool:
    return text.isascii() and len(text.split()) == 1


@dataclass(frozen=True)
class _Forms:
    """All that a passage goes by, without letter case and spacing."""

    text: str
    names: frozenset[str]

    @classmethod
    def of(cls, passage: Passage) -> "_Forms":
        names = [passage]
        if isinstance(passage, dict):
            inner = passage.get("metadata")
            fields = (inner if isinstance(inner, dict) else {}) | passage
            names = [str(fields[key]) for key in ID_KEYS if fields.get(key) is not None]
        text = _loose(passage_text(passage))
        return cls(text, frozenset({text, *(_loose(str(name)) for name in names)} - {""}))

    def is_(self, gold: "_Forms") -> bool:
        """By id, or by text: a chunk may hold the gold passage, or be a part of it."""
        # Chunks may share a source or a title, so a gold passage goes by its text if it has one.
        if gold.text in self.names or (_is_id(self.text) and self.text in gold.names):
            return True
        shorter, longer = sorted((self.text, gold.text), key=len)
        return len(shorter) >= _SHORTEST_EXCERPT and not _is_id(shorter) and shorter in longer


def _loose(text: str) -> str:
    return " ".join(text.casefold().split())


def _check_comparable(wanted: list[_Forms], found: list[_Forms]) -> None:
    """Ids never equal texts, and a recall of 0 would then say nothing of the retriever."""
    for ids, texts, which in ((wanted, found, "gold"), (found, wanted, "retrieved")):
        if all(_is_id(each.text) for each in ids) and all(
            len(each.names) == 1 and len(each.text.split()) > 3 for each in texts
        ):
            raise VerifierError(
                f"The {which} passages are ids, such as {excerpt(ids[0].text, 40)!r}, and the "
                'others are texts. Return each passage as {"id": …, "text": …}.'
            )
