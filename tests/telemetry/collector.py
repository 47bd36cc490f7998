"""A small OTLP receiver, and the trees that its spans form."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc


class Span(NamedTuple):
    id: str
    parent: str
    service: str
    name: str
    error: str = ""


class Trace:
    def __init__(self, spans):
        self.spans = {span.id: span for span in spans}
        self.services = {span.service for span in spans}
        self.roots = [span for span in spans if span.parent not in self.spans]

    def has(self, *wanted):
        """Whether some span and its ancestors have these `service: name`s, outermost first."""
        return any(_in_order(wanted, self._path(span)) for span in self.spans.values())

    def __repr__(self):
        return "\n".join(" > ".join(self._path(span)) for span in self.spans.values())

    def _path(self, span):
        above = self._path(self.spans[span.parent]) if span.parent in self.spans else []
        return [*above, f"{span.service}: {span.name}"]


def _in_order(wanted, path):
    rest = iter(path)
    return all(step in rest for step in wanted)


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.exports = []

    def Export(self, request, context):
        self.exports.append(request)
        return trace_service_pb2.ExportTraceServiceResponse()

    def traces(self):
        found = {}
        for group in [group for export in self.exports for group in export.resource_spans]:
            service = next(a.value.string_value for a in group.resource.attributes if a.key == "service.name")
            for span in [span for scope in group.scope_spans for span in scope.spans]:
                found.setdefault(span.trace_id.hex(), []).append(
                    Span(
                        span.span_id.hex(), span.parent_span_id.hex(), service, span.name, span.status.message
                    )
                )
        return {trace_id: Trace(spans) for trace_id, spans in found.items()}


@contextlib.contextmanager
def collecting():
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads)
        collector = Collector(f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
        server.start()
        try:
            yield collector
        finally:
            server.stop(None).wait()


def eventually(look):
    """Gives the first true thing that `look` returns."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "it did not happen in a minute"
        time.sleep(0.05)
    return found
