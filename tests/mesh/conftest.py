import contextlib

import grpc
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import veery_mesh as mesh
from tests.mesh.echo import TOKEN, Echo, stub


class Net:
    """Servers and clients on loopback, which end with the test."""

    def __init__(self, stack):
        self._stack = stack
        self.exporter = InMemorySpanExporter()
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer = provider.get_tracer("test")

    def handlers(self, echo):
        handlers = mesh.Handlers()
        handlers.add(echo, self.tracer)
        return handlers

    async def serve(self, act=None, *, host="127.0.0.1", port=0, tls=None, mutual=False, **options):
        echo = Echo(act)
        echo.server = mesh.Server(self.handlers(echo), mesh.TokenGate(TOKEN), **{"trace_share": 0, **options})
        echo.port = echo.server.listen(host, port, tls, mutual=mutual)
        echo.address = f"{host}:{echo.port}"
        await echo.server.start()
        self._stack.push_async_callback(echo.server.stop, grace=0)
        return echo

    async def fleet(self, count, act=None):
        return [await self.serve(act) for _ in range(count)]

    def cluster(self, *targets, token=TOKEN, **options):
        target = ",".join(getattr(each, "address", each) for each in targets)
        cluster = mesh.Cluster(target, token=token, **options)
        self._stack.push_async_callback(cluster.close)
        return cluster

    def client(self, *to, timeout=20, **options):
        cluster = to[0] if isinstance(to[0], mesh.Cluster) else self.cluster(*to)
        return stub(mesh.Channel(cluster, timeout=timeout, **options))

    async def stock_channel(self, echo):
        return await self._stack.enter_async_context(grpc.aio.insecure_channel(echo.address))

    @property
    def spans(self):
        return self.exporter.get_finished_spans()


@pytest.fixture
async def net():
    async with contextlib.AsyncExitStack() as stack:
        yield Net(stack)


@pytest.fixture(params=[contextlib.nullcontext, mesh.traced], ids=["untraced", "traced"])
def tracing(request):
    return request.param


@pytest.fixture
def opened(monkeypatch):
    """The address of each gRPC channel that is opened."""
    addresses = []
    for module in grpc, grpc.aio:

        def recording(address, *args, real=module.insecure_channel):
            addresses.append(address)
            return real(address, *args)

        monkeypatch.setattr(module, "insecure_channel", recording)
    return addresses
