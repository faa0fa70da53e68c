"""Typed views of a run's keyed rows: a table of any type, and series of points."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter

from contlab.errors import NotFoundError, suggest
from contlab.registry.records import digest
from contlab.registry.store import Row, Store

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")
_ROWS_A_WRITE = 500  # few enough that another writer does not wait long
_POINT_BYTES = 16  # a step and a value
_CHUNK_BYTES = 1024 * _POINT_BYTES  # a growing series rewrites only its last chunk


@cache
def _adapter(row_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(row_type)


class Table(Generic[T]):
    """`row_type` is any type that pydantic knows. One with fewer fields reads faster."""

    def __init__(
        self, store: Store, run_id: str, name: str, row_type: type[T], *, plain: bool = False
    ) -> None:
        """`plain` rows, dataclasses of JSON values with no validators, are several times faster."""
        self._store, self._run_id, self._name = store, run_id, name
        self._encode: Callable[[T], bytes]
        self._decode: Callable[[bytes], T]
        if plain:
            from contlab.formats.codec import codec_for

            codec = codec_for(row_type)  # type: ignore[arg-type]
            self._encode, self._decode = codec.encode, codec.decode
        else:
            adapter = _adapter(row_type)  # type: ignore[arg-type]
            self._encode, self._decode = adapter.serializer.to_json, adapter.validator.validate_json

    def __len__(self) -> int:
        return self._store.count_rows(self._run_id, self._name)

    def __iter__(self) -> Iterator[T]:
        return self.values()

    def row(self, key: str, value: T) -> Row:
        """The row as `Store.put_rows` takes it, for writing to several tables in one step."""
        return self._name, key, self._encode(value)

    def put(self, key: str, value: T) -> None:
        self.put_all([(key, value)])

    def put_all(self, entries: Iterable[tuple[str, T]]) -> None:
        rows = (self.row(key, value) for key, value in entries)
        while batch := list(islice(rows, _ROWS_A_WRITE)):
            self._store.put_rows(self._run_id, batch)

    def get(self, key: str) -> T | None:
        value = self._store.row(self._run_id, self._name, key)
        return None if value is None else self._decode(value)

    def at(self, keys: Collection[str]) -> dict[str, T]:
        """Those that it has of a few hundred keys, read in one step."""
        found = self._store.rows_at(self._run_id, self._name, keys)
        return {key: self._decode(value) for key, value in found}

    def items(self, prefix: str = "") -> Iterator[tuple[str, T]]:
        for key, value in self._store.rows(self._run_id, self._name, prefix):
            yield key, self._decode(value)

    def values(self, prefix: str = "") -> Iterator[T]:
        return (value for _, value in self.items(prefix))


class Series(NamedTuple):
    steps: NDArray[np.float64]
    values: NDArray[np.float64]


class SeriesTable:
    """Raw float64 points in chunks, so that NaN survives and growth is cheap."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id
        self._lengths = Table(store, run_id, "series", int)
        self._chunks = Table(store, run_id, "points", str)

    def names(self) -> list[str]:
        return [name for name, length in self._lengths.items() if length]

    def put(self, name: str, steps: ArrayLike, values: ArrayLike) -> None:
        """Set a series to these points, writing only the chunks that changed. None removes it."""
        import numpy as np

        points = np.column_stack([steps, values]).astype("<f8").tobytes()
        chunks = (
            (f"{digest(name)}/{number:07d}", b64encode(points[at : at + _CHUNK_BYTES]).decode())
            for number, at in enumerate(range(0, len(points), _CHUNK_BYTES))
        )
        self._chunks.put_all((key, text) for key, text in chunks if self._chunks.get(key) != text)
        self._lengths.put(name, len(points) // _POINT_BYTES)

    def get(self, name: str) -> Series:
        length = self._lengths.get(name)
        if not length:
            raise NotFoundError(f"The run has no series {name!r}.{suggest(name, self.names())}")
        return _series(self._store.rows(self._run_id, "points", f"{digest(name)}/"), length)

    def all(self) -> dict[str, Series]:
        """In two queries, however many there are."""
        lengths = {name: length for name, length in self._lengths.items() if length}
        names = {digest(name): name for name in lengths}
        rows = self._store.rows(self._run_id, "points")
        found = {
            names[key]: _series(chunks, lengths[names[key]])
            for key, chunks in groupby(rows, lambda row: row[0].partition("/")[0])
            if key in names
        }
        return {name: found[name] for name in lengths}


def _series(chunks: Iterable[tuple[str, bytes]], length: int) -> Series:
    import numpy as np

    data = b"".join(b64decode(text) for _, text in chunks)  # which passes over JSON's quotes
    points = np.frombuffer(data, "<f8").reshape(-1, 2)[:length]
    return Series(points[:, 0].copy(), points[:, 1].copy())
