"""Sends a process's spans to a collector."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exporting_traces(endpoint: str) -> Iterator[None]:
    if not endpoint:
        yield
        return
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": "veery"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=2)))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()
