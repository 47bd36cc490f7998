"""Sends spans to a collector, with each server as a service of its own wherever it runs."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache

from opentelemetry.trace import NoOpTracer, Tracer

Tracers = Callable[[str], Tracer]


@asynccontextmanager
async def exporting(endpoint: str) -> AsyncIterator[Tracers]:
    """Gives the tracer of each server, by its name."""
    if not endpoint:
        yield lambda _: NoOpTracer()
        return
    # These take a fifth of a second to import.
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.sdk.trace.sampling import ALWAYS_ON

    exporter = BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=2), 8192, schedule_delay_millis=1000)
    instance = f"{socket.gethostname()}:{os.getpid()}"

    @cache
    def tracer_of(server: str) -> Tracer:
        names = {"service.name": server, "service.namespace": "veery", "service.instance.id": instance}
        # The mesh has sampled already. A second sampler, from OTEL_TRACES_SAMPLER, would drop forced traces.
        provider = TracerProvider(ALWAYS_ON, Resource.create(names), shutdown_on_exit=False)
        provider.add_span_processor(exporter)
        return provider.get_tracer("veery")

    try:
        yield tracer_of
    finally:
        await asyncio.to_thread(exporter.shutdown)
