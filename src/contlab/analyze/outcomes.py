"""A run's results without their texts, as arrays: read in one pass, and cached for a large run."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from importlib.metadata import version
from math import nan
from pathlib import Path
from struct import Struct
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from contlab.analyze.annotations import Annotation, annotations_by_cell, overruled_kind
from contlab.analyze.kinds import kind_of_error
from contlab.analyze.wording import Metric
from contlab.errors import StoreError
from contlab.evaluation.copies import Copies, copy_weights, find_copies
from contlab.evaluation.records import Item
from contlab.evaluation.stored import Evaluation, cell_key, cell_parts, item_key
from contlab.registry import Table, digest

T = TypeVar("T")
Rows = NDArray[np.intp]
"""Positions in `Outcomes.results`."""
Records = NDArray[Any]

SCORED, UNSCORED, ERROR = range(3)
Measure = IntEnum(
    "Measure", "DIMENSION CAPABILITY DEPTH FIRST_FAILED_TURN ADAPTED IN_WORD METRIC LABEL", start=0
)
"""A label's `name` is the class that was due, and its `value` the word of the one given."""

_VERSION = 5
_FILE = "index.npz"
_FEWEST_RESULTS_KEPT = 5000  # fewer are read in a moment, so a file would save nothing
_MOST_WORDS_FOR_ERRORS = 3000  # bounds memory when every error message is different
_STATUSES = {"scored": SCORED, "unscored": UNSCORED, "error": ERROR}

# Each column with its `struct` code. `kind`, `error` and `name` are positions in `Index.words`.
_ITEMS = "hash:Q original:i unit:i"
_RESULTS = "item:i variant:h sample:h unit:i status:b passed:b score:d kind:i error:i cut:?"
_REPLIES = "row:i cached:? latency:d cost:d input_tokens:d output_tokens:d"
_MEASURES = "row:i group:b name:i value:d"

_making: dict[str, Lock] = {}


class Outcomes:
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self._state = evaluation, _state(evaluation)
        self.is_kept = self._state is not None
        self._index = _index(evaluation, self._state)
        self.results, self._words = self._index.results, list(self._index.words)
        self.items = self._index.items
        self.copies = Copies(self.items["original"], self.items["unit"])
        self.models = [variant.name for variant in evaluation.plan.variants]
        self.annotations: dict[str, list[Annotation]] = annotations_by_cell(evaluation)

    @cached_property
    def metric(self) -> Metric | None:
        passes = self.results["passed"][self.results["status"] == SCORED]
        if not len(passes):
            return None
        return "mean_score" if (passes < 0).any() else "accuracy"

    @cached_property
    def kinds(self) -> NDArray[np.int32]:
        """Each result's failure kind after annotations, as a number for `word`. 0 is none."""
        kinds: NDArray[np.int32] = np.where(self.results["passed"] == 1, 0, self.results["kind"])
        for key, log in self.annotations.items():
            if kind := overruled_kind(log):
                self._words += [] if kind in self._words else [kind]
                kinds[self.rows_at(key)] = self._words.index(kind)
        return kinds

    def cached(self, name: str, shape: Any, make: Callable[[], T]) -> T:
        """What `make` finds in the run's texts, kept with the index. `shape` is its type."""
        if self._state is None:
            return make()
        adapter, found = TypeAdapter[T](shape), self._index.derived
        # Annotations move results between kinds, and another version may word things otherwise.
        under = digest([version("contlab"), to_jsonable_python(self.annotations)])
        if name in found and found[name][0] == under:
            with suppress(ValidationError):
                return adapter.validate_json(found[name][1])
        found[name] = under, adapter.dump_json(made := make()).decode()
        _save(self.evaluation, self._state, self._index)
        return made

    def item(self, position: int) -> Item:
        found = self.evaluation.items.get(item_key(position))
        assert found, "a result is stored after its item"
        return found

    def of_model(self, name: str) -> Rows:
        return np.flatnonzero(self.results["variant"] == self.models.index(name))

    def weights(self, rows: Rows) -> NDArray[np.float64]:
        """1, divided among the copies of each item that these rows are of."""
        items, item = np.unique(self.results["item"][rows], return_inverse=True)
        return copy_weights(self.copies.originals[items])[item]

    def keys(self, rows: Rows) -> list[str]:
        cells = self.results[["item", "variant", "sample"]][rows].tolist()
        return [cell_key(item_key(item), variant, sample) for item, variant, sample in cells]

    def rows_at(self, key: str) -> Rows:
        """The one row of a cell's key, or none."""
        item = int(key.partition("/")[0])
        rows = np.arange(*np.searchsorted(self._items, [item, item + 1]))
        return rows.compress([found == key for found in self.keys(rows)])

    def are_at(self, rows: Rows, cells: list[tuple[int, int, int]]) -> NDArray[np.bool_]:
        """For each row, whether it is one of these cells, given as by `cell_parts`."""
        own = self.results[rows]
        weights = np.array([2**32, 2**16, 1])
        numbers = np.column_stack([own["item"], own["variant"], own["sample"]]) @ weights
        return np.isin(numbers, np.array(cells, np.int64).reshape(-1, 3) @ weights)

    def replies(self, rows: Rows) -> Records:
        return self._index.replies[_belonging(self._reply_starts, rows)]

    def first_replies(self, rows: Rows) -> Records:
        """Of rows that have a reply, as every scored one does."""
        return self._index.replies[self._reply_starts[rows]]

    def measures(self, rows: Rows) -> Records:
        return self._index.measures[_belonging(self._measure_starts, rows)]

    def names(self, group: Measure, *, known: bool = False) -> list[str]:
        """Those that any result has a measure of, or with `known` one that is not NaN."""
        measures = self._index.measures
        kept = (measures["group"] == group) & ~(known & np.isnan(measures["value"]))
        return list(map(self.word, np.flatnonzero(np.bincount(measures["name"][kept])).tolist()))

    def word(self, number: int) -> str:
        return self._words[number]

    def number(self, word: str) -> int:
        """-1 for a word that no result has."""
        return self._words.index(word) if word in self._words else -1

    def counted(self, words: NDArray[np.int32]) -> Counter[str]:
        """Count the numbered words, commonest first, leaving out the empty one."""
        numbers, counts = np.unique(words[words > 0], return_counts=True)
        found = Counter(dict(zip(map(self.word, numbers), counts.tolist(), strict=True)))
        return Counter(dict(found.most_common()))

    @cached_property
    def _items(self) -> NDArray[np.int64]:
        return self.results["item"].astype(np.int64)

    @cached_property
    def _reply_starts(self) -> Rows:
        return np.searchsorted(self._index.replies["row"], np.arange(len(self.results) + 1))

    @cached_property
    def _measure_starts(self) -> Rows:
        return np.searchsorted(self._index.measures["row"], np.arange(len(self.results) + 1))


def _belonging(starts: Rows, rows: Rows) -> Rows:
    """The positions from each row's start up to the next row's, joined."""
    sizes = starts[rows + 1] - starts[rows]
    shifts: Rows = np.repeat(starts[rows] - sizes.cumsum() + sizes, sizes)
    return shifts + np.arange(len(shifts))


@dataclass
class Index:
    items: Records
    """In the dataset's order. `original` and `unit` are as in `Copies`."""
    results: Records
    """In the order of the keys, each with its item's `unit`.

    `passed` is -1 without a verdict, and `cut` says that a reply reached the token cap.
    """
    replies: Records
    """`row` is a position in `results`. NaN is unknown, and so makes any sum of it unknown."""
    measures: Records
    words: list[str]
    derived: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By name, what `Outcomes.cached` has kept: what it was made under, and its JSON."""


def is_large(evaluation: Evaluation) -> bool:
    return evaluation.cells >= _FEWEST_RESULTS_KEPT


def _state(evaluation: Evaluation) -> list[int] | None:
    """What a cached index must have been made in. None for a run that is small, or live."""
    store, run_id = evaluation.store, evaluation.run.run_id
    if not is_large(evaluation):
        return None
    # Whoever takes a run up again logs an event before writing, which outdates this state.
    state = [_VERSION, len(store.events(run_id)), len(evaluation.results)]
    return None if store.is_alive(run_id) else state


def _index(evaluation: Evaluation, state: list[int] | None) -> Index:
    if state is None:
        return _read(evaluation)
    # A page asks several things at once, and they wait for the one that makes the file.
    with _making.setdefault(evaluation.run.run_id, Lock()):
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile, StoreError):
            return _load(evaluation.store.artifact(evaluation.run.run_id, _FILE), state)
        _save(evaluation, state, found := _read(evaluation))
    return found


def _load(path: Path, state: list[int]) -> Index:
    with path.open("rb") as file, np.load(file) as kept:
        if kept["state"].tolist() != state:
            raise ValueError("out of date")
        words, derived = (json.loads(kept[name].item()) for name in ("words", "derived"))
        return Index(
            kept["items"], kept["results"], kept["replies"], kept["measures"], words, derived
        )


def _save(evaluation: Evaluation, state: list[int], found: Index) -> None:
    texts = {name: json.dumps(getattr(found, name)).encode() for name in ("words", "derived")}
    arrays: dict[str, Any] = vars(found) | texts | {"state": state}
    with suppress(OSError, StoreError):  # a lab that cannot be written is only slower
        path = evaluation.store.artifact(evaluation.run.run_id, _FILE)
        draft = path.with_name(f"{uuid4()}.tmp")
        try:
            with draft.open("wb") as file:
                np.savez(file, **arrays)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@dataclass(slots=True)
class _Reply:
    """This and the three below are a stored result without its texts, which reads faster."""

    finish: str = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency: float = 0.0
    cost: float | None = None
    cached: bool = False
    adapted: tuple[str, ...] = ()


@dataclass(slots=True)
class _TurnVerdict:
    capability: str | None = None
    passed: bool | None = None


@dataclass(slots=True)
class _Verdict:
    message: str = ""


@dataclass(slots=True)
class _Detail:
    verdict: _Verdict | None = None
    turns: tuple[_TurnVerdict, ...] = ()


@dataclass(slots=True)
class _Result:
    status: str
    detail: _Detail
    passed: bool | None = None
    score: float | None = None
    kind: str | None = None
    dimensions: dict[str, float] = field(default_factory=dict)
    replies: tuple[_Reply, ...] = ()
    error: str | None = None
    billed: _Reply | None = None
    metrics: dict[str, float | list[float | None] | None] = field(default_factory=dict)
    label: tuple[str, str] | None = None


class _Packed:
    """Rows as bytes, which take a tenth of the memory of tuples."""

    def __init__(self, layout: str) -> None:
        self._columns = [(name, code) for name, code in (c.split(":") for c in layout.split())]
        self._pack = Struct("=" + "".join(code for _, code in self._columns)).pack
        self._bytes = bytearray()

    def add(self, *values: float) -> None:
        self._bytes += self._pack(*values)

    def records(self) -> Records:
        return np.frombuffer(self._bytes, np.dtype(self._columns))


class _Numbering(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def _read(evaluation: Evaluation) -> Index:
    from contlab.verifiers.text import INSIDE_A_WORD

    results, replies, measures = _Packed(_RESULTS), _Packed(_REPLIES), _Packed(_MEASURES)
    words, items = _Numbering({"": 0}), _items(evaluation)
    units = items["unit"]
    table = Table(evaluation.store, evaluation.run.run_id, "results", _Result, plain=True)
    for row, (key, result) in enumerate(table.items()):
        cut = result.kind == "truncated"
        for reply in (*result.replies, result.billed) if result.billed else result.replies:
            cut |= reply.finish == "length"
            replies.add(
                row,
                reply.cached,
                reply.latency,
                nan if reply.cost is None else reply.cost,
                nan if reply.input_tokens is None else reply.input_tokens,
                nan if reply.output_tokens is None else reply.output_tokens,
            )
            for change in reply.adapted:
                measures.add(row, Measure.ADAPTED, words[change], 1)
        if result.detail.verdict and result.detail.verdict.message == INSIDE_A_WORD:
            measures.add(row, Measure.IN_WORD, words[INSIDE_A_WORD], 1)
        if result.dimensions or result.detail.turns or result.metrics or result.label:
            for group, name, value in _measures(result, words):
                measures.add(row, group, words[name], value)
        item, variant, sample = cell_parts(key)
        error, kind = (result.error or "")[:2000], result.kind
        kind = kind_of_error(kind, error) if result.status == "error" else kind
        results.add(
            item,
            variant,
            sample,
            units[item],
            _STATUSES[result.status],
            -1 if result.passed is None else result.passed,
            bool(result.passed) if result.score is None else result.score,
            words[kind or ""],
            words[error] if len(words) < _MOST_WORDS_FOR_ERRORS else words.get(error, 0),
            cut,
        )
    return Index(items, results.records(), replies.records(), measures.records(), list(words))


def _items(evaluation: Evaluation) -> Records:
    rows = _Packed(_ITEMS)

    def noting_hashes() -> Iterator[Item]:
        for item in evaluation.items:
            rows.add(int.from_bytes(blake2b(item.hash.encode(), digest_size=8).digest()), 0, 0)
            yield item

    copies, items = find_copies(noting_hashes(), evaluation.plan), rows.records()
    items["original"], items["unit"] = copies.originals, copies.units
    return items


def _measures(result: _Result, words: _Numbering) -> list[tuple[Measure, str, float]]:
    if result.status == "error":
        return []
    found = [
        (Measure.METRIC, name, nan if part is None else part)
        for name, value in result.metrics.items()
        for part in (value if isinstance(value, list) else (value,))
    ]
    if result.label:
        found.append((Measure.LABEL, result.label[0], words[result.label[1]]))
    if result.status != "scored":
        return found
    found += [(Measure.DIMENSION, name, value) for name, value in result.dimensions.items()]
    judged = [(at, t) for at, t in enumerate(result.detail.turns, 1) if t.passed is not None]
    found += [(Measure.DEPTH, str(at), bool(turn.passed)) for at, turn in judged]
    found += [(Measure.CAPABILITY, t.capability, bool(t.passed)) for _, t in judged if t.capability]
    return (
        found + [(Measure.FIRST_FAILED_TURN, str(at), 1.0) for at, t in judged if not t.passed][:1]
    )
