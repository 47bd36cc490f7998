"""Spans, made only inside a sampled trace, so that other calls pay next to nothing for them.

A span has names, addresses and status codes. Nothing of a request, and no exception's message, which
may quote one, goes into it.
"""

import random
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from veery_mesh._errors import Error
from veery_mesh._method import Method

DEFAULT_TRACER = trace.get_tracer("veery_mesh")
# Tells a server that its caller chose not to trace. Only the flags at its end are read.
DECLINED = (("traceparent", f"00-{1:032x}-{1:016x}-00"),)

# That of the service whose code is running. Services in one process each have their own.
_tracer: ContextVar[Tracer] = ContextVar("tracer", default=DEFAULT_TRACER)
_propagator = TraceContextTextMapPropagator()
_UNTRACED = nullcontext()

Scope = AbstractContextManager[object]


def is_traced() -> bool:
    current = trace.get_current_span()
    return current is not trace.INVALID_SPAN and current.get_span_context().trace_flags.sampled


def trace_id() -> str:
    """That of the current trace, or "" if there is none."""
    return trace.format_trace_id(trace.get_current_span().get_span_context().trace_id) if is_traced() else ""


def span(name: str) -> Scope:
    return _span(name, SpanKind.INTERNAL, _tracer.get()) if is_traced() else _UNTRACED


@contextmanager
def traced() -> Iterator[str]:
    """Has the calls made inside it traced, whatever the share sampled. Gives the trace's id."""
    if is_traced():
        yield trace_id()
        return
    ids = random.getrandbits(128) or 1, random.getrandbits(64) or 1
    root = trace.SpanContext(*ids, is_remote=True, trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED))
    with trace.use_span(trace.NonRecordingSpan(root), record_exception=False, set_status_on_exception=False):
        yield trace_id()


def traceparent() -> str:
    """The current span as a W3C `traceparent`, to store with work that is done later; else ""."""
    return dict(trace_metadata()).get("traceparent", "")


def resumed(name: str, parent: str, tracer: Tracer) -> Scope:
    """A span for work that a stored `traceparent` led to."""
    return _span(name, SpanKind.CONSUMER, tracer, _propagator.extract({"traceparent": parent}))


def trace_metadata() -> tuple[tuple[str, str], ...]:
    carrier: dict[str, str] = {}
    if is_traced():
        _propagator.inject(carrier)
    return tuple(carrier.items())


def client_span(method: Method) -> Scope:
    return _span(method.short_name, SpanKind.INTERNAL, _tracer.get())


def attempt_span(method: Method, address: str) -> Scope:
    return _span("attempt", SpanKind.CLIENT, _tracer.get(), None, {**_rpc(method), "server.address": address})


def server_span(method: Method, tracer: Tracer, metadata: Mapping[str, Any] | None = None) -> Scope:
    """Continues the trace in `metadata`, else the current one, else starts one."""
    parent = _propagator.extract(metadata) if metadata else None
    return _span(method.short_name, SpanKind.SERVER, tracer, parent, _rpc(method))


def _rpc(method: Method) -> dict[str, str]:
    return {"rpc.system": "grpc", "rpc.service": method.service, "rpc.method": method.name}


@contextmanager
def _span(
    name: str,
    kind: SpanKind,
    tracer: Tracer,
    parent: Context | None = None,
    attributes: Mapping[str, str] | None = None,
) -> Iterator[None]:
    started = tracer.start_span(name, parent, kind, attributes)
    if not started.get_span_context().is_valid:
        # No tracing SDK is installed here, but servers further on may have one.
        started = trace.NonRecordingSpan(trace.get_current_span(parent).get_span_context())
    restore = _tracer.set(tracer)
    try:
        with trace.use_span(started, end_on_exit=True, record_exception=False, set_status_on_exception=False):
            try:
                yield
            except BaseException as error:
                what = (
                    f"{error.code.name} {error.reason}" if isinstance(error, Error) else type(error).__name__
                )
                started.set_status(trace.StatusCode.ERROR, what.strip())
                raise
    finally:
        _tracer.reset(restore)
