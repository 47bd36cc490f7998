"""The server stack: puts handlers on a port, behind a token, with health checks and reflection."""

import asyncio
import hmac
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, NoReturn

import grpc

from veery_mesh._deadline import deadline
from veery_mesh._errors import REASON_KEY, Error, Internal, ResourceExhausted, Unauthenticated
from veery_mesh._handlers import Handlers
from veery_mesh._method import Method, Service, StreamingService
from veery_mesh._tracing import server_span
from veery_mesh._transport import KEEPALIVE_MS, MAX_REQUEST_BYTES

_log = logging.getLogger(__name__)

_OPTIONS = (
    # With port reuse, a second server on a busy port would silently take half of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # A server drops clients that ping more often than this allows.
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
    # Past these gRPC cancels calls at random, though a burst only needs to wait its turn.
    ("grpc.server.max_pending_requests", 20_000),
    ("grpc.server.max_pending_requests_hard_limit", 30_000),
)
# Trailing metadata past 8 KiB loses the status with it.
_LONGEST_MESSAGE = 600


class Server:
    """Needs `grpcio-health-checking` and `grpcio-reflection`, which a client does without."""

    def __init__(
        self, handlers: Handlers, *, token: str, trace_share: float = 0.0, reader_patience: float = 30.0
    ) -> None:
        from grpc_health.v1 import health, health_pb2_grpc

        self._authorization = f"Bearer {token}".encode()
        self._trace_share = trace_share
        self._reader_patience = reader_patience
        self._server = grpc.aio.server(options=_OPTIONS)
        self._streams: set[asyncio.Task[Any] | None] = set()
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)

        self._services: dict[str, dict[str, Any]] = defaultdict(dict)
        for method, handler in handlers:
            self._services[method.service][method.name] = self._expose(method, handler)
        self._add_reflection(health.SERVICE_NAME)
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(*service) for service in self._services.items()]
        )

    async def start(self, host: str, port: int) -> int:
        """Returns the port, which is a free one if `port` is 0."""
        from grpc_health.v1.health_pb2 import HealthCheckResponse

        port = self._server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
        await self._server.start()
        for service in self._services:
            await self._health.set(service, HealthCheckResponse.SERVING)
        return port

    async def stop(self, grace: float) -> None:
        """Goes unready, and gives the calls in flight `grace` seconds to finish."""
        await self._health.enter_graceful_shutdown()
        # Streams have no end to wait for, and their readers resume elsewhere.
        for stream in filter(None, self._streams):
            stream.cancel()
        await self._server.stop(grace)

    def _expose(self, method: Method, handler: Any) -> Any:
        codecs = method.request.FromString, method.response.SerializeToString
        if method.streaming:
            return grpc.unary_stream_rpc_method_handler(self._streaming(method, handler), *codecs)
        return grpc.unary_unary_rpc_method_handler(self._unary(method, handler), *codecs)

    def _unary(self, method: Method, handler: Service) -> Any:
        async def handle(request: Any, context: Any) -> Any:
            try:
                metadata = self._authenticate(context)
                if (seconds := context.time_remaining()) is not None:
                    deadline.set(time.monotonic() + seconds)
                with server_span(method, metadata, self._trace_share):
                    return await handler(request)
            except Exception as error:
                await _fail(context, method.name, error)

        return handle

    def _streaming(self, method: Method, handler: StreamingService) -> Any:
        async def handle(request: Any, context: Any) -> None:
            self._streams.add(asyncio.current_task())
            try:
                self._authenticate(context)
                async with aclosing(handler(request)) as responses:
                    async for response in responses:
                        if not await _write(context, response, self._reader_patience):
                            return
            except asyncio.CancelledError:
                context.set_code(grpc.StatusCode.UNAVAILABLE)
                context.set_details("the server is stopping")
            except Exception as error:
                await _fail(context, method.name, error)
            finally:
                self._streams.discard(asyncio.current_task())

        return handle

    def _add_reflection(self, health_service: str) -> None:
        from grpc_reflection.v1alpha import reflection, reflection_pb2

        names = [*self._services, health_service, reflection.SERVICE_NAME]
        servicer: Any = reflection.aio.ReflectionServicer(names)

        async def handle(requests: Any, context: Any) -> AsyncIterator[Any]:
            try:
                self._authenticate(context)
            except Error as error:
                await _fail(context, "reflection", error)
            async for response in servicer.ServerReflectionInfo(requests, context):
                yield response

        self._services[reflection.SERVICE_NAME]["ServerReflectionInfo"] = (
            grpc.stream_stream_rpc_method_handler(
                handle,
                reflection_pb2.ServerReflectionRequest.FromString,
                reflection_pb2.ServerReflectionResponse.SerializeToString,
            )
        )

    def _authenticate(self, context: Any) -> dict[str, Any]:
        metadata = dict(context.invocation_metadata())
        presented = metadata.get("authorization")
        if presented is None:
            raise Unauthenticated("the call needs the metadata `authorization: Bearer TOKEN`", "NO_TOKEN")
        if not hmac.compare_digest(presented.encode(), self._authorization):
            raise Unauthenticated("the token is not this instance's", "WRONG_TOKEN")
        return metadata


async def _write(context: Any, response: Any, patience: float) -> bool:
    """Returns whether the reader is still there."""
    try:
        async with asyncio.timeout(patience):
            await context.write(response)
    except TimeoutError:
        raise ResourceExhausted(f"the stream was not read for {patience:g} s", "SLOW_READER") from None
    except grpc.aio.BaseError:
        return False
    return True


async def _fail(context: Any, name: str, cause: Exception) -> NoReturn:
    if isinstance(cause, Error):
        error = cause
    else:
        _log.error("%s failed", name, exc_info=cause)
        error = Internal(f"{name} failed with {type(cause).__name__}; the server's log has more")
    reason = error.reason or error.code.name
    await context.abort(error.code, error.message[:_LONGEST_MESSAGE], ((REASON_KEY, reason),))
    raise AssertionError("abort always raises")
