"""Did an application retrieve the gold passages, and how early?"""

import re
from dataclasses import dataclass

from contlab import regexes
from contlab.evaluation.passages import is_id, passage_text, passages
from contlab.evaluation.records import Item
from contlab.models.answers import as_passages
from contlab.models.calls import Passage
from contlab.verifiers import VerifierError
from contlab.verifiers.base import excerpt

_GOLD = regexes.lazy(
    r"(gold|golden|reference|relevant|expected|supporting|ground.?truth).?"
    r"((context|passage|doc|document|chunk|source)s?(.?ids?)?|ids?)"
)
# These may be what was retrieved, so they are gold only for a metric that the user asked for.
_PERHAPS_GOLD = regexes.lazy(r"(context|passage|doc|document|chunk|source)s?(.?ids?)?")
_SHORTEST_EXCERPT = 20  # characters; a shorter text turns up in other passages by chance
_DEEPEST_PATH = 20  # folders; bounds the names of one passage
_SUFFIX = regexes.lazy(r"\.[a-z]{2,5}\Z")
_HOP = regexes.lazy(r"\A<\d+-hop> ")  # Ragas puts this before the gold passages that it draws


def gold_column(item: Item, *, asked_for: bool, taken: str | None = None) -> str | None:
    patterns = (_GOLD, _PERHAPS_GOLD) if asked_for else (_GOLD,)
    names = [name for name in item.tags if name != taken]
    return next((name for each in patterns for name in names if each.fullmatch(name)), None)


@dataclass(frozen=True)
class Retrieved:
    ranks: list[int | None]
    """For each gold passage, where it was first retrieved, from 1."""

    @classmethod
    def of(cls, gold: str, retrieved: list[Passage]) -> "Retrieved | None":
        """None for an item that has no gold passage."""
        found = [_Forms.of(each) for each in as_passages(retrieved)]
        if not (wanted := list(dict.fromkeys(map(_Forms.of, _gold(gold, found))))):
            return None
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


def _gold(cell: str, found: list["_Forms"]) -> list[Passage]:
    """A cell may also list ids, as in `doc1; doc2`, or titles."""
    if not cell.lstrip().startswith(("[", "{")):
        ids, titles = (
            [part.strip() for part in re.split(between, cell) if part.strip()]
            for between in ("[;|,]", "[;|]")
        )
        if all(map(is_id, ids)):
            return list(ids)
        if any(_loose(title) in each.names for title in titles for each in found):
            return list(titles)
    return passages(cell) or []


@dataclass(frozen=True)
class _Forms:
    """All that a passage goes by, without letter case and spacing."""

    text: str
    names: frozenset[str]
    own_ids: frozenset[str]

    @classmethod
    def of(cls, passage: Passage) -> "_Forms":
        text = _HOP.sub("", _loose(passage_text(passage)))
        fields = passage if isinstance(passage, dict) else {"": passage} if is_id(text) else {}
        ids = {key: _loose(value) for key, value in fields.items() if key != "text"}
        names = {text, *(name for each in ids.values() for name in _file_names(each))} - {""}
        own_ids = {ids[key] for key in ("id", "passage_id", "chunk_id") if key in ids}
        return cls(text, frozenset(names), frozenset(own_ids))

    def is_(self, gold: "_Forms") -> bool:
        """By id, or by text: a chunk may hold the gold passage, or be a part of it."""
        # Chunks may share a source or a title, so a gold passage goes by its text if it has one.
        if gold.text in self.names or self.own_ids & gold.own_ids:
            return True
        shorter, longer = sorted((self.text, gold.text), key=len)
        if is_id(shorter):
            return is_id(self.text) and self.text in gold.names
        if len(shorter) >= _SHORTEST_EXCERPT and shorter in longer:
            return True
        half = max(len(shorter) // 2, _SHORTEST_EXCERPT)
        return _runs_into(shorter, longer, half) or _runs_into(longer, shorter, half)


def _file_names(name: str) -> list[str]:
    """A loader says `data/docs/faq.pdf`, where a person writes `docs/faq.pdf` or `faq`."""
    if not (suffix := _SUFFIX.search(name)):
        return [name]
    parts = re.split(r"[/\\]", name)[-_DEEPEST_PATH:]
    tails = ["/".join(parts[at:]) for at in range(len(parts))]
    return [name, *tails, parts[-1].removesuffix(suffix[0])]


def _runs_into(first: str, second: str, least: int) -> bool:
    """One ends as the other begins, as when a text is cut into chunks in two ways."""
    at = first.rfind(second[:least]) if len(second) >= least else -1
    return at >= 0 and second.startswith(first[at:])


def _loose(text: str) -> str:
    return " ".join(text.casefold().split())


def _check_comparable(wanted: list[_Forms], found: list[_Forms]) -> None:
    """Ids never equal texts, and a recall of 0 would then say nothing of the retriever."""
    for ids, texts, which in ((wanted, found, "gold"), (found, wanted, "retrieved")):
        if all(is_id(each.text) for each in ids) and all(
            len(each.names) == 1 and len(each.text.split()) > 3 for each in texts
        ):
            raise VerifierError(
                f"The {which} passages are ids, such as {excerpt(ids[0].text, 40)!r}, and the "
                'others are texts. Return each passage as {"id": …, "text": …}.'
            )
