"""Puts handlers on ports, with health checks and reflection, and takes them off again gracefully."""

import asyncio
from collections import defaultdict
from typing import Any

import grpc

from veery_mesh._bridge import Bridge
from veery_mesh._connection import KEEPALIVE_MS, MAX_REQUEST_BYTES
from veery_mesh._discovery import join_address
from veery_mesh._gate import Gate, open_gate
from veery_mesh._handlers import Handlers
from veery_mesh._serving import ServerStack
from veery_mesh._stats import STREAMS
from veery_mesh._tls import Tls

# Serving for as long as the process answers at all, whatever its dependencies do.
LIVENESS = "liveness"

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # A server drops clients that ping more often than this allows.
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    # Past these gRPC cancels calls at random, though a burst only needs to wait its turn.
    ("grpc.server.max_pending_requests", 20_000),
    ("grpc.server.max_pending_requests_hard_limit", 30_000),
)


class Server:
    """Needs `grpcio-health-checking` and `grpcio-reflection`, which a client does without."""

    def __init__(
        self,
        handlers: Handlers,
        gate: Gate,
        *,
        trace_share: float | None = None,
        reader_patience: float = 30.0,
        shares_ports: bool = False,
    ) -> None:
        """`gate` admits every call but health checks.

        It traces `trace_share` of the calls, and those whose callers trace them; with None, none.
        A stream that is not read for `reader_patience` seconds is ended.
        With `shares_ports`, other processes may listen on its ports, and each gets some of the connections.
        """
        from grpc_reflection.v1alpha import reflection

        from veery_mesh._health import Health

        self._server = _grpc_server(shares_ports)
        self._probed: grpc.aio.Server | None = None
        self._stack = ServerStack(gate, trace_share, reader_patience)
        self._stopping = False
        #: What health checks say.
        self.ready = False
        self._health = Health()
        # A stack of its own, which has no gate and makes no traces.
        self._health_stack = ServerStack(open_gate, None, reader_patience)
        STREAMS.of().read = self._stack.count_streams

        services: dict[str, dict[str, Any]] = defaultdict(dict)
        for handler in handlers:
            services[handler.method.service][handler.method.name] = self._stack.expose(handler)
        self._names = list(services)
        for handler in Handlers(self._health):
            services[handler.method.service][handler.method.name] = self._health_stack.expose(handler)
        health = Health.descriptor.full_name
        self._health_only = grpc.method_handlers_generic_handler(health, services[health])
        reflector = reflection.aio.ReflectionServicer([*services, reflection.SERVICE_NAME])
        services[reflection.SERVICE_NAME]["ServerReflectionInfo"] = self._stack.expose_reflection(reflector)
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(*service) for service in services.items()]
        )

    def listen(self, host: str, port: int, tls: Tls | None = None, *, mutual: bool = False) -> int:
        """Adds a port before `start`. Returns it, which is a free one if `port` is 0."""
        if tls:
            return self._server.add_secure_port(join_address(host, port), tls.for_server(mutual=mutual))
        return self._server.add_insecure_port(join_address(host, port))

    def listen_for_probes(self, host: str, port: int) -> None:
        """Adds a port with health checks alone and no TLS, which Kubernetes's probes do not speak."""
        self._probed = _grpc_server(shares_ports=False)
        self._probed.add_generic_rpc_handlers([self._health_only])
        self._probed.add_insecure_port(join_address(host, port))

    def bridge(self, handlers: Handlers, *, timeout: float) -> Bridge:
        """A way to these handlers for calls that come by another transport."""
        return Bridge({handler.method.path: self._stack.expose(handler) for handler in handlers}, timeout)

    async def start(self) -> None:
        await self._server.start()
        self._health.set([LIVENESS], True)
        await self.set_ready(True)
        if self._probed:
            await self._probed.start()

    async def set_ready(self, ready: bool) -> None:
        """Sets what health checks say of the server as a whole, and of each service."""
        self.ready = ready and not self._stopping
        self._health.set(["", *self._names], self.ready)

    async def stop(self, *, notice: float = 0.0, grace: float = 5.0) -> None:
        """Goes unready and serves for `notice` seconds more, while load balancers learn of it.

        It then refuses new calls, and gives those in flight `grace` seconds to finish.
        """
        self._stopping = True
        await self.set_ready(False)
        await asyncio.sleep(notice)
        # Streams have no end to wait for, and their readers resume elsewhere.
        self._stack.end_streams()
        self._health_stack.end_streams()
        await self._server.stop(grace)
        if self._probed:
            await self._probed.stop(None)
        await self._stack.wait_for_handlers()


def _grpc_server(shares_ports: bool) -> grpc.aio.Server:
    # gRPC shares by default, and a second server on a busy port would silently take half of the calls.
    return grpc.aio.server(options=[*_OPTIONS, ("grpc.so_reuseport", int(shares_ports))])
