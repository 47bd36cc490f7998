"""Lets a handler answer with bytes that it has joined itself, which are then not parsed and rewritten."""

from functools import lru_cache
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

M = TypeVar("M", bound=Message)


def serialised(kind: type[M], wire: bytes) -> M:
    """Stands in for the message in `wire`, which is parsed only if this process looks inside it."""
    return cast("M", Serialised(kind, wire))


def embedded(field_number: int, wire: bytes) -> bytes:
    """A serialised message as a field of another. Fields that are joined make a message."""
    return _heading(field_number, len(wire)) + wire


class Serialised:
    __slots__ = ("_kind", "_parsed", "_wire")

    def __init__(self, kind: type[Message], wire: bytes) -> None:
        self._kind = kind
        self._wire = wire
        self._parsed: Message | None = None

    def __getattr__(self, name: str) -> Any:
        if self._parsed is None:
            self._parsed = self._kind.FromString(self.SerializeToString())
        return getattr(self._parsed, name)

    def SerializeToString(self) -> bytes:
        return self._wire if self._parsed is None else self._parsed.SerializeToString()


@lru_cache(maxsize=16_384)
def _heading(field_number: int, size: int) -> bytes:
    return _varint(field_number << 3 | 2) + _varint(size)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
