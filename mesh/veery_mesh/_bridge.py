"""Lets another transport, such as HTTP, hand its calls to a server's stack.

They then meet the same admission, gate, limits, traces and metrics as calls that come over gRPC.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NoReturn

import grpc
from google.protobuf.message import Message

from veery_mesh._connection import Metadata
from veery_mesh._deadline import time_left, within
from veery_mesh._errors import TRACE_ID_KEY, Unavailable, error_of
from veery_mesh._method import Method

Write = Callable[[Any], Awaitable[None]]


class _Context:
    """As much of gRPC's servicer context as the stack uses."""

    write: Write
    time_remaining = staticmethod(time_left)

    def __init__(self, metadata: Mapping[str, str]) -> None:
        self.invocation_metadata = metadata.items
        self.trailers: Metadata = ()

    def peer_identities(self) -> None:
        """No caller is certified, so none counts as a server."""

    def add_done_callback(self, _: object) -> None:
        """Only calls with very short deadlines use it."""

    def set_trailing_metadata(self, trailers: Metadata) -> None:
        self.trailers = trailers

    def set_code(self, _: grpc.StatusCode) -> None:
        """Only a stream that was cancelled sets one, and then its details."""

    def set_details(self, details: str) -> NoReturn:
        raise Unavailable(details, "STOPPING")

    async def abort(self, code: grpc.StatusCode, message: str, trailers: Metadata) -> NoReturn:
        raise error_of(code, message, dict(trailers))


class Bridge:
    """Made by `Server.bridge`. Failures are raised as `Error`."""

    def __init__(self, exposed: Mapping[str, Any], timeout: float) -> None:
        self._exposed = exposed
        self._timeout = timeout

    async def call(self, method: Method, request: Message, metadata: Mapping[str, str]) -> tuple[Any, str]:
        """Gives the response, and the id of its trace if it has one."""
        context = _Context(metadata)
        with within(self._timeout):
            response = await self._exposed[method.path].unary_unary(request.SerializeToString(), context)
        return response, dict(context.trailers).get(TRACE_ID_KEY, "")

    async def stream(
        self, method: Method, request: Message, metadata: Mapping[str, str], write: Write
    ) -> None:
        """Gives each response to `write`. It needs a task of its own, which the server cancels to stop."""
        context = _Context(metadata)
        context.write = write
        await self._exposed[method.path].unary_stream(request, context)
