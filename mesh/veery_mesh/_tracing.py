"""Spans, made only inside a sampled trace, so that other calls pay next to nothing for them."""

import random
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from veery_mesh._method import Method, Service

_tracer = trace.get_tracer("veery_mesh")
_propagator = TraceContextTextMapPropagator()
_UNTRACED = nullcontext()


def is_traced() -> bool:
    return trace.get_current_span().is_recording()


def span(name: str, kind: trace.SpanKind = trace.SpanKind.INTERNAL) -> AbstractContextManager[object]:
    return _start(name, kind) if is_traced() else _UNTRACED


def with_span(service: Service, method: Method) -> Service:
    async def call(request: Any) -> Any:
        with span(method.path[1:], trace.SpanKind.CLIENT):
            return await service(request)

    return call


def trace_metadata() -> tuple[tuple[str, str], ...]:
    carrier: dict[str, str] = {}
    if is_traced():
        _propagator.inject(carrier)
    return tuple(carrier.items())


def server_span(method: Method, metadata: Mapping[str, Any], share: float) -> AbstractContextManager[object]:
    """Continues the caller's trace, or starts one for a `share` of the calls that have none."""
    if "traceparent" in metadata:
        return _start(method.path[1:], trace.SpanKind.SERVER, _propagator.extract(metadata))
    if share and random.random() < share:
        return _start(method.path[1:], trace.SpanKind.SERVER)
    return _UNTRACED


def _start(name: str, kind: trace.SpanKind, parent: Any = None) -> AbstractContextManager[object]:
    # An exception's message can quote what a user typed, so it stays out of the span.
    return _tracer.start_as_current_span(
        name, parent, kind, record_exception=False, set_status_on_exception=False
    )
