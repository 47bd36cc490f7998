"""The services that this process implements."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

from google.protobuf.descriptor import ServiceDescriptor

from veery_mesh._merge import merged_handler
from veery_mesh._method import Method


class Servicer(Protocol):
    """Has an async method for each RPC, named in snake case, that takes the request alone.

    A streaming RPC's is an async generator. `X` may be left out where there is a `BatchX`.
    """

    @property
    def descriptor(self) -> ServiceDescriptor: ...


class Handlers:
    def __init__(self) -> None:
        self._by_path: dict[str, tuple[Method, Any]] = {}
        self._forwarded: list[tuple[Method, Any]] = []

    def add(self, servicer: Servicer) -> None:
        for method in map(Method.of, servicer.descriptor.methods):
            if method.batch and not hasattr(servicer, _snake_case(method.name)):
                handler = merged_handler(getattr(servicer, _snake_case(method.batch.name)), method)
            else:
                handler = getattr(servicer, _snake_case(method.name))
            self._by_path[method.path] = method, handler

    def forward(self, service: ServiceDescriptor, channel: Any) -> None:
        """Answers a service's calls by passing them on through a `Channel`."""
        for method in map(Method.of, service.methods):
            make = channel.unary_stream if method.streaming else channel.unary_unary
            self._forwarded.append((method, make(method.path)))

    def find(self, path: str) -> Any | None:
        found = self._by_path.get(path)
        return found[1] if found else None

    def __iter__(self) -> Iterator[tuple[Method, Any]]:
        return iter([*self._by_path.values(), *self._forwarded])


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
