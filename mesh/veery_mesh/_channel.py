"""The client stack. Generated stubs take a `Channel` in place of gRPC's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import grpc

from veery_mesh._deadline import with_deadline
from veery_mesh._handlers import Handlers
from veery_mesh._merge import merged_client
from veery_mesh._method import Method, Service
from veery_mesh._retry import RetryPolicy, with_retries
from veery_mesh._tracing import with_span
from veery_mesh._transport import Transport

if TYPE_CHECKING:
    # A generated stub is typed as async when it is given gRPC's async channel.
    # Stubs use only the methods that Channel defines.
    class _AsyncChannel(grpc.aio.Channel):
        __aenter__: Any = None
        __aexit__: Any = None
        channel_ready: Any = None
        close: Any = None
        get_state: Any = None
        stream_stream: Any = None
        stream_unary: Any = None
        wait_for_state_change: Any = None
else:
    _AsyncChannel = object


class Channel(_AsyncChannel):
    """Calls a service in `local` directly, and any other over the transport that `route` gives.

    `route` takes a service's full name. It is asked at a method's first call, so a stub can be
    made before its service is.
    """

    def __init__(
        self,
        route: Callable[[str], Transport],
        *,
        timeout: float,
        local: Handlers | None = None,
        retry: RetryPolicy = RetryPolicy(),  # noqa: B008
        merge: bool = True,
    ) -> None:
        self._route = route
        self._timeout = timeout
        self._local = local or Handlers()
        self._retry = retry
        self._merge = merge
        self._stacks: dict[str, Service] = {}

    def unary_unary(self, method: str, *_: Any, **__: Any) -> Any:
        stacks = self._stacks

        def call(request: Any) -> Any:
            if method not in stacks:
                stacks[method] = self._stack(Method.at(method))
            return stacks[method](request)

        return call

    def unary_stream(self, method: str, *_: Any, **__: Any) -> Any:
        def call(request: Any) -> Any:
            described = Method.at(method)
            return (self._local.find(method) or self._route(described.service).streaming(described))(request)

        return call

    def _stack(self, method: Method) -> Service:
        """Lists the layers from the wire outwards."""
        if handler := self._local.find(method.path):
            # The call that led here has the deadline, and its caller does the retrying.
            return with_span(handler, method)
        transport = self._route(method.service)
        service = transport.unary(method)
        if self._merge and method.batch:
            # A batch has a deadline of its own, since it serves several callers.
            batch = with_deadline(transport.unary(method.batch), self._timeout)
            service = merged_client(service, batch, method)
        if method.retriable:
            # Above merging: a request that failed inside a batch is retried by itself.
            service = with_retries(service, self._retry, transport.sleep)
        # Above retries: the timeout covers all attempts, and each is told the time left.
        service = with_deadline(service, self._timeout)
        return with_span(service, method)
