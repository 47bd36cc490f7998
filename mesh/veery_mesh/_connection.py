"""The bottom of the client stack: one attempt over one gRPC channel, with grpc's errors translated."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import grpc
from google.protobuf.message import Message

from veery_mesh._errors import Error, InvalidArgument, Unavailable, error_of
from veery_mesh._method import Method
from veery_mesh._tls import Tls

MAX_REQUEST_BYTES = 4 * 1024 * 1024
KEEPALIVE_MS = 2_000
SILENCE_MS = 2_000

Metadata = tuple[tuple[str, str], ...]

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # Retries are this stack's, and gRPC's own cost a copy of every request.
    ("grpc.enable_retries", 0),
    # A restarted server is found within a second, not after gRPC's two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.http2.max_pings_without_data", 0),
    # Otherwise channels to one address share a socket, and each other's backoff.
    ("grpc.use_local_subchannel_pool", 1),
)
# A replica whose packets vanish would otherwise hold its calls to their deadlines. gRPC's own threads
# answer pings, so one that is only busy is not taken for gone.
_TO_A_REPLICA = (
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", SILENCE_MS),
    ("grpc.http2.ping_timeout_ms", SILENCE_MS),
    # Despite its name, the time allowed for connecting.
    ("grpc.min_reconnect_backoff_ms", KEEPALIVE_MS + SILENCE_MS),
)
# There is nowhere else to go, and it may be over a slow link, where a ping waits behind large messages.
_TO_A_LONE_ADDRESS = (("grpc.keepalive_time_ms", 10_000),)


def closed_error() -> Error:
    return Error.of(grpc.StatusCode.CANCELLED, "the client is closed", "CLIENT_CLOSED")


def unreachable(message: str) -> Error:
    error = Unavailable(message)
    error.disconnected = True
    return error


class Connection(ABC):
    """It is opened once and kept: a channel made for each call leaks."""

    _grpc: Any

    def __init__(self, address: str, tls: Tls | None, server_name: str, *, replicated: bool) -> None:
        self._address = address
        # Once it is closed, gives the error that its calls end with.
        self._closed: Callable[[], Error] | None = None
        self._tls = tls
        self._certificates = tls and tls.read()
        self._senders: dict[str, Any] = {}
        options = _OPTIONS + (_TO_A_REPLICA if replicated else _TO_A_LONE_ADDRESS)
        if tls:
            named = (("grpc.ssl_target_name_override", server_name),) if server_name else ()
            self._channel = self._grpc.secure_channel(address, tls.for_client(), options + named)
        else:
            self._channel = self._grpc.insecure_channel(address, options)

    @abstractmethod
    async def call(self, method: Method, request: Message, timeout: float, metadata: Metadata) -> Any: ...

    @abstractmethod
    def stream(self, method: Method, request: Message, metadata: Metadata) -> AsyncGenerator[Any, None]: ...

    @abstractmethod
    async def close(self, why: Callable[[], Error]) -> None: ...

    @staticmethod
    @abstractmethod
    async def sleep(seconds: float) -> None: ...

    @staticmethod
    @abstractmethod
    async def wait(future: Future[None], seconds: float) -> None:
        """Raises TimeoutError after `seconds`."""

    @abstractmethod
    def is_connected(self) -> bool:
        """If it is not, it starts to connect."""

    def is_outdated(self) -> bool:
        """A channel reconnects with the certificates that it was made with, even once they expire."""
        with suppress(Error):
            return bool(self._tls and self._tls.read() != self._certificates)
        return False

    def _sender(self, method: Method) -> Any:
        if not (sender := self._senders.get(method.path)):
            make = self._channel.unary_stream if method.streaming else self._channel.unary_unary
            sender = make(method.path, method.request.SerializeToString, method.response.FromString)
            self._senders[method.path] = sender
        return sender

    def _translate(self, failure: Any, request: Message) -> Error:
        if self._closed:
            return self._closed()
        trailers = dict(iter(failure.trailing_metadata() or ()))
        code = failure.code()
        error = error_of(code, failure.details() or code.name, trailers)
        if not error.reason and request.ByteSize() > MAX_REQUEST_BYTES:
            field, _ = max(request.ListFields(), key=lambda pair: len(str(pair[1])))
            error = InvalidArgument(f"{field.name} takes the request past 4 MiB", "REQUEST_TOO_LARGE")
        # A server that is stopping cancels the calls that race its shutdown.
        elif not error.reason and (
            code == grpc.StatusCode.CANCELLED
            or (code == grpc.StatusCode.UNAVAILABLE and not self.is_connected())
        ):
            error = unreachable(f"cannot reach {self._address}: {error.message}")
        error.endpoint = self._address
        return error


class AsyncConnection(Connection):
    _grpc = grpc.aio

    async def call(self, method: Method, request: Message, timeout: float, metadata: Metadata) -> Any:
        try:
            return await self._sender(method)(request, timeout=timeout, metadata=metadata)
        except grpc.RpcError as failure:
            raise self._translate(failure, request) from None
        except asyncio.CancelledError:
            self._raise_if_only_closed()
            raise

    async def stream(self, method: Method, request: Message, metadata: Metadata) -> AsyncGenerator[Any, None]:
        responses = self._sender(method)(request, metadata=metadata)
        try:
            async for response in responses:
                yield response
        except grpc.RpcError as failure:
            raise self._translate(failure, request) from None
        except asyncio.CancelledError:
            self._raise_if_only_closed()
            raise
        finally:
            responses.cancel()

    async def close(self, why: Callable[[], Error]) -> None:
        self._closed = why
        await self._channel.close()

    @staticmethod
    async def sleep(seconds: float) -> None:
        await asyncio.sleep(seconds)

    @staticmethod
    async def wait(future: Future[None], seconds: float) -> None:
        await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(future)), seconds)

    def is_connected(self) -> bool:
        return bool(self._channel.get_state(try_to_connect=True) == grpc.ChannelConnectivity.READY)

    def _raise_if_only_closed(self) -> None:
        """Closing cancels the calls in flight, which their tasks must not take for their own end."""
        if self._closed and not ((task := asyncio.current_task()) and task.cancelling()):
            raise self._closed() from None


class BlockingConnection(Connection):
    """Its coroutines never suspend, so a stack above it needs no event loop."""

    _grpc = grpc

    async def call(self, method: Method, request: Message, timeout: float, metadata: Metadata) -> Any:
        try:
            return self._sender(method)(request, timeout=timeout, metadata=metadata)
        except grpc.RpcError as failure:
            raise self._translate(failure, request) from None
        except ValueError:
            # Another thread closed the channel as this call began.
            if self._closed:
                raise self._closed() from None
            raise

    async def stream(self, method: Method, request: Message, metadata: Metadata) -> AsyncGenerator[Any, None]:
        responses = self._sender(method)(request, metadata=metadata)
        try:
            for response in responses:
                yield response
        except grpc.RpcError as failure:
            raise self._translate(failure, request) from None
        finally:
            responses.cancel()

    async def close(self, why: Callable[[], Error]) -> None:
        self._closed = why
        self._channel.close()

    @staticmethod
    async def sleep(seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    @staticmethod
    async def wait(future: Future[None], seconds: float) -> None:
        future.result(seconds)

    def is_connected(self) -> bool:
        if self._closed:
            return False
        # The public way to ask starts a polling thread that outlives the question.
        state = self._channel._channel.check_connectivity_state(True)
        return bool(state == grpc.ChannelConnectivity.READY.value[0])
