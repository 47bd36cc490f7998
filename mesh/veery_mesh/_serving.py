"""The server stack: what happens to a call between gRPC and its handler."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from math import inf
from operator import methodcaller
from time import monotonic
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError

from veery_mesh._admission import LONGEST_MARGIN, Admission
from veery_mesh._budget import Budget
from veery_mesh._connection import Metadata
from veery_mesh._deadline import TIMEOUT_KEY, deadline
from veery_mesh._errors import (
    PUSHBACK_KEY,
    REASON_KEY,
    TRACE_ID_KEY,
    Error,
    Internal,
    InvalidArgument,
    ResourceExhausted,
    Unauthenticated,
)
from veery_mesh._gate import Caller, Gate
from veery_mesh._handlers import Handler
from veery_mesh._method import Method, Service
from veery_mesh._stats import SERVED, SERVER_ERRORS
from veery_mesh._tracing import server_span, trace_id

_log = logging.getLogger("veery_mesh")

# Trailing metadata past 8 KiB loses the status with it.
_LONGEST_MESSAGE = 600
# Traced calls cost more and batch less, so callers cannot force more than this many.
_TRACES_A_SECOND = 200
_MOST_STREAMS = 10_000


class ServerStack:
    def __init__(self, gate: Gate, trace_share: float | None, reader_patience: float) -> None:
        self._gate = gate
        self._trace_share = trace_share
        self._traces = Budget(0, _TRACES_A_SECOND)
        self._reader_patience = reader_patience
        self._admissions: dict[str, Admission] = {}
        self._streams: set[asyncio.Task[Any]] = set()
        self._streams_by_token: Counter[str] = Counter()
        self._streams_ended = False

    def expose(self, handler: Handler) -> Any:
        method = handler.method
        if method.streaming:
            return grpc.unary_stream_rpc_method_handler(
                self._streaming(handler), method.request.FromString, method.response.SerializeToString
            )
        # The request is parsed here, so that one which is shed never is.
        return grpc.unary_unary_rpc_method_handler(
            self._unary(handler), None, methodcaller("SerializeToString")
        )

    def expose_reflection(self, reflector: Any) -> Any:
        from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

        async def handle(requests: Any, context: Any) -> AsyncIterator[Any]:
            try:
                await self._gate(_caller(dict(context.invocation_metadata()), context), None, None, _nothing)
            except Error as error:
                await _fail(context, "reflection", error)
            async for response in reflector.ServerReflectionInfo(requests, context):
                yield response

        return grpc.stream_stream_rpc_method_handler(
            handle, ServerReflectionRequest.FromString, ServerReflectionResponse.SerializeToString
        )

    def count_streams(self) -> int:
        return len(self._streams)

    def end_streams(self) -> None:
        """Also those that gRPC has accepted and has yet to hand over."""
        self._streams_ended = True
        for stream in self._streams:
            stream.cancel()

    async def wait_for_handlers(self) -> None:
        """gRPC's own stop returns while cancelled handlers are still cleaning up."""
        while self._streams or any(each.in_flight for each in self._admissions.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    def _unary(self, handler: Handler) -> Any:
        """Lists the layers from the wire inwards."""
        method, call, tracer = handler
        name, gate = method.short_name, self._gate
        if name not in self._admissions:
            self._admissions[name] = Admission(name)
        admission, latency = self._admissions[name], SERVED.of(name)

        async def handle(payload: bytes, context: Any) -> Any:
            metadata = dict(context.invocation_metadata())
            trailers: Metadata = ()
            remaining, declared = context.time_remaining(), metadata.get(TIMEOUT_KEY, "")
            remaining = inf if remaining is None else remaining
            timeout = int(declared[:12]) / 1000 if declared.isdecimal() else remaining
            try:
                # First, so that a call that is shed costs as little as it can.
                among, began = admission.enter(remaining, timeout), monotonic()
                try:
                    deadline.set(ends := began + remaining)
                    if remaining < LONGEST_MARGIN:
                        context.add_done_callback(lambda _: admission.answered(remaining, ends - monotonic()))
                    caller, request = _caller(metadata, context), _parse(method, payload)
                    if self._trace_share is None or not self._samples(metadata, began):
                        return await gate(caller, method, request, call)
                    # Above the gate, so that its refusals and waits are in the trace.
                    with server_span(method, tracer, metadata):
                        context.set_trailing_metadata(trailers := ((TRACE_ID_KEY, trace_id()),))
                        return await gate(caller, method, request, _logging(call, name))
                finally:
                    seconds = monotonic() - began
                    admission.leave(among, seconds, timeout)
                    latency.observe(seconds)
            except Exception as error:
                if trailers and isinstance(error, Unauthenticated):
                    # Strangers must not use up the traces.
                    self._traces.refund()
                await _fail(context, name, error, trailers)

        return handle

    def _samples(self, metadata: Mapping[str, Any], now: float) -> bool:
        if parent := metadata.get("traceparent"):
            # The last bit of its hexadecimal flags is the caller's decision.
            wanted = parent[-1] in "13579bdf"
        else:
            wanted = random.random() < (self._trace_share or 0)
        return wanted and self._traces.withdraw(now)

    def _streaming(self, handler: Handler) -> Any:
        method, call, _ = handler

        async def handle(request: Any, context: Any) -> None:
            caller, task = _caller(dict(context.invocation_metadata()), context), asyncio.current_task()
            assert task
            caller = caller._replace(other_streams=self._streams_by_token[caller.token])
            self._streams.add(task)
            self._streams_by_token[caller.token] += 1
            try:
                if self._streams_ended:
                    raise asyncio.CancelledError
                if len(self._streams) > _MOST_STREAMS:
                    raise ResourceExhausted(f"the server has {_MOST_STREAMS:,} streams open", "OVERLOADED")
                await self._gate(caller, method, request, _nothing)
                async with aclosing(call(request)) as responses:
                    async for response in responses:
                        await self._gate(caller, method, request, _nothing)
                        if not await _write(context, response, self._reader_patience):
                            return
            except asyncio.CancelledError:
                context.set_code(grpc.StatusCode.CANCELLED)
                context.set_details("the server is stopping")
            except Exception as error:
                await _fail(context, method.short_name, error)
            finally:
                self._streams.discard(task)
                self._streams_by_token[caller.token] -= 1
                if not self._streams_by_token[caller.token]:
                    del self._streams_by_token[caller.token]

        return handle


def _caller(metadata: Mapping[str, Any], context: Any) -> Caller:
    scheme, _, token = metadata.get("authorization", "").partition(" ")
    return Caller(token if scheme.lower() == "bearer" else "", context.peer_identities)


def _parse(method: Method, payload: bytes) -> Any:
    try:
        return method.request.FromString(payload)
    except DecodeError:
        raise InvalidArgument(
            f"the request is not a valid {method.request.__name__}", "BAD_REQUEST"
        ) from None


async def _nothing(_: object) -> None:
    pass


def _logging(call: Service, name: str) -> Service:
    """Logs a fault while its trace is current, so that the line has the trace's id."""

    async def logged(request: Any) -> Any:
        try:
            return await call(request)
        except Exception as error:
            raise _as_error(name, error) from None

    return logged


def _as_error(name: str, cause: Exception) -> Error:
    if isinstance(cause, Error):
        return cause
    _log.error("%s failed", name, exc_info=cause)
    return Internal(f"{name} failed with {type(cause).__name__}; the server's log has more")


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


async def _fail(context: Any, name: str, cause: Exception, trailers: Metadata = ()) -> NoReturn:
    error = _as_error(name, cause)
    SERVER_ERRORS.of(name, error.code.name).value += 1
    trailers += ((REASON_KEY, error.reason or error.code.name),)
    if error.retry_after is not None:
        trailers += ((PUSHBACK_KEY, str(round(error.retry_after * 1000))),)
    await context.abort(error.code, error.message[:_LONGEST_MESSAGE], trailers)
    raise AssertionError("abort always raises")
