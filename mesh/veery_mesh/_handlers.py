"""The services that this process answers for."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from google.protobuf.descriptor import ServiceDescriptor
from opentelemetry.trace import Tracer

from veery_mesh._merge import merged_handler
from veery_mesh._method import Method
from veery_mesh._tracing import DEFAULT_TRACER


class Servicer(Protocol):
    """Has an async method for each RPC, named in snake case, that takes the request alone.

    A streaming RPC's is an async generator. `X` may be left out where there is a `BatchX`.
    """

    @property
    def descriptor(self) -> ServiceDescriptor: ...


class Handler(NamedTuple):
    method: Method
    call: Any
    tracer: Tracer


class Handlers:
    def __init__(self, *servicers: Servicer) -> None:
        self._own: dict[str, Handler] = {}
        self._forwarded: list[Handler] = []
        for servicer in servicers:
            self.add(servicer)

    def add(self, servicer: Servicer, tracer: Tracer = DEFAULT_TRACER) -> None:
        """With a `tracer` of its own, a service is apart in traces even when it shares a process."""
        for method in map(Method.of, servicer.descriptor.methods):
            if method.batch and not hasattr(servicer, _snake_case(method.name)):
                call = merged_handler(getattr(servicer, _snake_case(method.batch.name)), method)
            else:
                call = getattr(servicer, _snake_case(method.name))
            self._own[method.path] = Handler(method, call, tracer)

    def forward(self, service: ServiceDescriptor, channel: Any, tracer: Tracer = DEFAULT_TRACER) -> None:
        """Answers a service's calls by passing them on through a `Channel`."""
        for method in map(Method.of, service.methods):
            make = channel.unary_stream if method.streaming else channel.unary_unary
            self._forwarded.append(Handler(method, make(method.path), tracer))

    def find(self, path: str) -> Handler | None:
        """The handler, if this process does the work itself."""
        return self._own.get(path)

    def __iter__(self) -> Iterator[Handler]:
        return iter([*self._own.values(), *self._forwarded])


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
