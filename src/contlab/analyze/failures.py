"""A run's failures: filtered, tallied in full, and read a page at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from contlab.analyze.cases import Case, Cases
from contlab.analyze.kinds import ERRORS, MEANINGS, as_kind
from contlab.analyze.names import find_model
from contlab.analyze.outcomes import Outcomes, Rows
from contlab.analyze.patterns.records import Explained, Pattern
from contlab.analyze.tags import tag_values
from contlab.errors import InputError, NotFoundError, suggest
from contlab.evaluation.records import RECOVERABLE
from contlab.evaluation.stored import Evaluation, cell_parts
from contlab.models.calls import Model
from contlab.options import BaseOptions

if TYPE_CHECKING:
    from contlab.models.limits import Limits

Mask = NDArray[np.bool_]

_FIRST_PAGE = 100


class Selection(BaseOptions):
    """A failure must fit every field that is given, and any one of a field's values."""

    kinds: list[str] = []
    """Only these kinds."""
    models: list[str] = []
    """Only these models or variants."""
    items: list[str] = []
    """Only the items with these ids."""
    tags: dict[str, list[str]] = {}
    """Only items whose tag has one of these values."""
    text: str | None = None
    """Only where the item, a reply or an error holds this text, in any letter case."""


class Mix(BaseModel):
    counts: dict[str, int]
    """By kind, commonest first."""
    total: int
    errors: int
    """Among `total`: those with no verdict, since no reply came or it could not be scored."""
    not_asked: int = 0
    """Among `errors`: those that a limit on cost or calls held back."""
    recoverable: int
    recoverable_share: float | None
    """Of the failures that are not errors."""


class ModelMix(Mix):
    model: str


class Failures(Mix):
    run_id: str
    models: list[ModelMix]
    available: dict[str, int]
    """What `counts` would be with no filter on the kind."""
    offset: int
    failures: list[Case]
    patterns: list[Pattern] = []
    """What they have in common, over all pages. Given with the first page only."""
    explained: Explained | None = None
    """Set where a model was asked for further patterns."""


class Explainer(NamedTuple):
    model: Model
    limits: "Limits"


def failures(
    evaluation: Evaluation,
    selection: Selection | None = None,
    *,
    offset: int = 0,
    limit: int | None = None,
    explainer: Explainer | None = None,
    with_patterns: bool = True,
) -> Failures:
    """In the dataset's order. Errors are listed too, under their own kinds."""
    listing = Listing(evaluation, selection or Selection(), offset, limit)
    outcomes, found = listing.outcomes, listing.tallies()
    found.failures = list(listing.cases())
    found.patterns = listing.patterns() if with_patterns else []
    if explainer:
        from contlab.analyze.patterns.explaining import explain
        from contlab.analyze.patterns.finding import described

        groups, found.explained = explain(outcomes, listing.rows, *explainer)
        found.patterns += described(outcomes, sorted(groups, key=lambda each: -len(each.rows)))
    return found


class Listing:
    """The parts of `Failures`, for a caller that shows each as it comes."""

    def __init__(
        self,
        evaluation: Evaluation,
        selection: Selection,
        offset: int = 0,
        limit: int | None = None,
    ) -> None:
        if offset < 0 or (limit or 0) < 0:
            raise InputError("--offset and --limit cannot be negative.")
        self._selection, self._offset, self._limit = selection, offset, limit
        self._is_all = not any(value for _, value in selection)
        self.outcomes = outcomes = Outcomes(evaluation)
        self._among = _among(outcomes, selection)
        self._available = _failing(outcomes, self._among, selection.text)
        self.rows = of_kinds(outcomes, self._available, selection.kinds)

    def tallies(self) -> Failures:
        """With no case and no pattern."""
        outcomes, rows = self.outcomes, self.rows
        variants = outcomes.results["variant"][rows]
        return Failures(
            **dict(_mix(outcomes, rows)),
            run_id=outcomes.evaluation.run.run_id,
            models=[
                ModelMix(**dict(_mix(outcomes, rows[variants == at])), model=model)
                for at, model in enumerate(outcomes.models)
            ],
            available=outcomes.counted(outcomes.kinds[self._available]),
            offset=self._offset,
            failures=[],
        )

    def cases(self) -> Iterator[Case]:
        """A large run keeps its first page, which then needs no suite and no verifier."""
        rows = self.rows[self._offset :][: self._limit]
        if self._is_all and not self._offset and len(rows) and self.outcomes.is_kept:
            first = self.rows[:_FIRST_PAGE]
            kept = self.outcomes.cached("first_page", list[Case], lambda: list(self._read(first)))
            yield from kept[: len(rows)]
            rows = rows[_FIRST_PAGE:]
        if len(rows):
            yield from self._read(rows)

    def _read(self, rows: Rows) -> Iterator[Case]:
        return Cases(self.outcomes.evaluation).at(self.outcomes.keys(rows))

    def patterns(self) -> list[Pattern]:
        if self._offset:
            return []
        find = self._find_patterns
        return self.outcomes.cached("patterns", list[Pattern], find) if self._is_all else find()

    def _find_patterns(self) -> list[Pattern]:
        from contlab.analyze.patterns.finding import patterns

        outcomes, among, wanted = self.outcomes, self._among, self._selection
        passes = among[:0] if wanted.kinds or wanted.text else among[outcomes.kinds[among] == 0]
        return patterns(outcomes, self.rows, among, passes)


def _mix(outcomes: Outcomes, rows: Rows) -> Mix:
    counts: Counter[str] = outcomes.counted(outcomes.kinds[rows])
    errors = sum(counts[kind] for kind in ERRORS)
    recoverable = sum(counts[kind] for kind in RECOVERABLE)
    return Mix(
        counts=counts,
        total=len(rows),
        errors=errors,
        not_asked=counts["not_asked"],
        recoverable=recoverable,
        recoverable_share=recoverable / (len(rows) - errors) if len(rows) > errors else None,
    )


def of_any_kind(outcomes: Outcomes, selection: Selection) -> Rows:
    """The failures and errors that fit all of the selection but its kinds."""
    return _failing(outcomes, _among(outcomes, selection), selection.text)


def _among(outcomes: Outcomes, selection: Selection) -> Rows:
    """The results of the selection's models and items, whatever became of them."""
    evaluation, results = outcomes.evaluation, outcomes.results
    chosen = np.ones(len(results), dtype=bool)
    if selection.models:
        numbers = [outcomes.models.index(find_model(evaluation, m)) for m in selection.models]
        chosen &= np.isin(results["variant"], numbers)
    if selection.items:
        chosen &= np.isin(results["item"], _positions(evaluation, selection.items))
    for tag, values in selection.tags.items():
        chosen &= _tagged(evaluation, tag, values)[results["item"]]
    return np.flatnonzero(chosen)


def _failing(outcomes: Outcomes, among: Rows, text: str | None) -> Rows:
    rows = among[outcomes.kinds[among] > 0]
    return rows[mentioning(outcomes, rows, text)] if text else rows


def of_kinds(outcomes: Outcomes, rows: Rows, kinds: list[str]) -> Rows:
    if not kinds:
        return rows
    present = {outcomes.word(word): word for word in np.unique(outcomes.kinds) if word}
    wanted, known = [as_kind(kind) for kind in kinds], {*present, *MEANINGS}
    if unknown := next((kind for kind in wanted if kind not in known), None):
        raise InputError(
            f"There is no failure kind {unknown!r}.{suggest(unknown, known)} "
            f"This run has {', '.join(present) or 'no failure'}."
        )
    return rows[np.isin(outcomes.kinds[rows], [present.get(kind, 0) for kind in wanted])]


def _positions(evaluation: Evaluation, ids: list[str]) -> list[int]:
    wanted = set(ids)
    found = {item.id: at for at, item in enumerate(evaluation.labels()) if item.id in wanted}
    if missing := wanted - found.keys():
        raise NotFoundError(f"Run {evaluation.run.run_id} has no item {min(missing)!r}.")
    return list(found.values())


def _tagged(evaluation: Evaluation, tag: str, values: list[str]) -> Mask:
    wanted = {value.strip().casefold() for value in values}
    found = ((value or "").casefold() in wanted for value in tag_values(evaluation, tag))
    return np.fromiter(found, dtype=bool)


def mentioning(outcomes: Outcomes, rows: Rows, text: str) -> Mask:
    evaluation, needle = outcomes.evaluation, text.casefold()
    items = [
        int(key)
        for key, item in candidates(evaluation, "items", needle)
        if _holds([item["input"], item["target"], item["script"].get("turns")], needle)
        or _holds(item["tags"] if item["input"] is None else None, needle)
    ]
    cells = [
        cell_parts(key)
        for key, result in candidates(evaluation, "results", needle)
        if any(needle in reply["text"].casefold() for reply in result["replies"])
        or _holds([[reply["tool_calls"] for reply in result["replies"]], result["error"]], needle)
    ]
    found = outcomes.are_at(rows, cells)
    found |= np.isin(outcomes.results["item"][rows], items)
    return found


def candidates(evaluation: Evaluation, table: str, needle: str) -> Iterator[tuple[str, Any]]:
    """Rows whose JSON holds the needle somewhere. The rest need not be parsed."""
    escaped = to_json(needle)[1:-1]
    for key, row in evaluation.store.rows(evaluation.run.run_id, table):
        if escaped in (row.lower() if row.isascii() else row.decode().casefold().encode()):
            yield key, from_json(row)


def _holds(value: Any, needle: str) -> bool:
    if isinstance(value, str):
        return needle in value.casefold()
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(_holds(part, needle) for part in parts)
