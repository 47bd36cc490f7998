"""The bottom of the client stack: one attempt over gRPC, with grpc's errors translated."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from typing import Any

import grpc
from google.protobuf.message import Message

from veery_mesh._deadline import time_left
from veery_mesh._errors import REASON_KEY, Error, InvalidArgument
from veery_mesh._method import Method, Service, StreamingService
from veery_mesh._tracing import trace_metadata

MAX_REQUEST_BYTES = 4 * 1024 * 1024
KEEPALIVE_MS = 30_000

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # Retries are this stack's, and gRPC's own cost a copy of every request.
    ("grpc.enable_retries", 0),
    # A restarted server is found within a second, not after gRPC's two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # Otherwise a new client inherits the backoff of another that failed to connect.
    ("grpc.use_local_subchannel_pool", 1),
)


class Transport(ABC):
    """A connection to one address."""

    _channel: Any

    def __init__(self, address: str, token: str) -> None:
        self.address = address
        self._credentials = (("authorization", f"Bearer {token}"),)

    @abstractmethod
    def unary(self, method: Method) -> Service: ...

    @abstractmethod
    def streaming(self, method: Method) -> StreamingService: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    def _sender(self, method: Method) -> Any:
        make = self._channel.unary_stream if method.streaming else self._channel.unary_unary
        return make(method.path, method.request.SerializeToString, method.response.FromString)

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        return self._credentials + trace_metadata()

    def _translate(self, failure: Any, method: Method, request: Message) -> Error:
        code, details = failure.code(), failure.details() or ""
        reason = next((value for key, value in failure.trailing_metadata() or () if key == REASON_KEY), "")
        if reason:
            return Error.of(code, details, reason)
        if request.ByteSize() > MAX_REQUEST_BYTES:
            field, _ = max(request.ListFields(), key=lambda pair: len(str(pair[1])))
            return InvalidArgument(f"{field.name} takes the request past 4 MiB", "REQUEST_TOO_LARGE")
        return Error.of(code, f"{method.name} at {self.address}: {details}")


class AsyncTransport(Transport):
    """Over grpc.aio. It connects on first use, so it can be made before the loop runs."""

    def __init__(self, address: str, token: str) -> None:
        super().__init__(address, token)
        self._channel = None

    def _sender(self, method: Method) -> Any:
        if self._channel is None:
            self._channel = grpc.aio.insecure_channel(self.address, _OPTIONS)
        return super()._sender(method)

    def unary(self, method: Method) -> Service:
        send: Any = None

        async def call(request: Any) -> Any:
            nonlocal send
            send = send or self._sender(method)
            try:
                return await send(request, timeout=time_left(), metadata=self._metadata())
            except grpc.RpcError as failure:
                raise self._translate(failure, method, request) from None

        return call

    def streaming(self, method: Method) -> StreamingService:
        async def call(request: Any) -> AsyncGenerator[Any, None]:
            responses = self._sender(method)(request, metadata=self._metadata())
            try:
                async for response in responses:
                    yield response
            except grpc.RpcError as failure:
                raise self._translate(failure, method, request) from None
            finally:
                responses.cancel()

        return call

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        if self._channel is not None:
            await self._channel.close()


class BlockingTransport(Transport):
    """Over blocking grpc. Its coroutines never suspend, so a stack above it needs no event loop."""

    def __init__(self, address: str, token: str) -> None:
        super().__init__(address, token)
        self._channel = grpc.insecure_channel(address, _OPTIONS)

    def unary(self, method: Method) -> Service:
        send = self._sender(method)

        async def call(request: Any) -> Any:
            try:
                return send(request, timeout=time_left(), metadata=self._metadata())
            except grpc.RpcError as failure:
                raise self._translate(failure, method, request) from None

        return call

    def streaming(self, method: Method) -> StreamingService:
        async def call(request: Any) -> AsyncGenerator[Any, None]:
            responses = self._sender(method)(request, metadata=self._metadata())
            try:
                for response in responses:
                    yield response
            except grpc.RpcError as failure:
                raise self._translate(failure, method, request) from None
            finally:
                responses.cancel()

        return call

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def close(self) -> None:
        self._channel.close()
