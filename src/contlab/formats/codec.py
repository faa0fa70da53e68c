"""JSON for the dataclasses that a run stores by the thousand, five times as fast as pydantic.

msgspec takes only exact types. What it refuses, such as a NumPy number from a user's function or
a whole number that was stored as 3.0, goes to pydantic, which defines the format.
"""

from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import msgspec
from pydantic import TypeAdapter

T = TypeVar("T")

_encode = msgspec.json.Encoder().encode


class Codec(Generic[T]):
    def __init__(self, row_type: type[T]) -> None:
        self._row_type = row_type

    def encode(self, value: T) -> bytes:
        try:
            return _encode(value)
        except (TypeError, ValueError):
            return self._adapter.serializer.to_json(value)

    def decode(self, data: bytes) -> T:
        try:
            return self._decoder.decode(data)
        except msgspec.DecodeError:
            return self._adapter.validate_json(data)

    @cached_property
    def _decoder(self) -> "msgspec.json.Decoder[T]":
        return msgspec.json.Decoder(self._row_type)

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._row_type)


@cache
def codec_for(row_type: Any) -> Codec[Any]:
    return Codec(row_type)
