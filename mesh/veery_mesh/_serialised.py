"""Lets a handler answer with bytes that it has joined itself, which are then not parsed and rewritten."""

from typing import Any, TypeVar, cast

from google.protobuf.message import Message

M = TypeVar("M", bound=Message)


def serialised(kind: type[M], wire: bytes) -> M:
    """Stands in for the message in `wire`, which is parsed only if this process looks inside it."""
    return cast("M", _Serialised(kind, wire))


class _Serialised:
    def __init__(self, kind: type[Message], wire: bytes) -> None:
        self._kind = kind
        self._wire = wire
        self._parsed: Message | None = None

    def __getattr__(self, name: str) -> Any:
        if self._parsed is None:
            self._parsed = self._kind.FromString(self._wire)
        return getattr(self._parsed, name)

    def SerializeToString(self) -> bytes:
        return self._wire if self._parsed is None else self._parsed.SerializeToString()
