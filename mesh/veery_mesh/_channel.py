"""The client stack. Generated stubs take a `Channel` in place of gRPC's."""

from collections.abc import Callable, Mapping
from math import inf
from typing import TYPE_CHECKING, Any

import grpc

from veery_mesh._attempt import Attempt
from veery_mesh._backup import with_backups
from veery_mesh._call import as_call
from veery_mesh._cluster import Cluster
from veery_mesh._handlers import Handler, Handlers
from veery_mesh._merge import merged_client
from veery_mesh._method import Method, Service
from veery_mesh._retry import RetryPolicy, with_retries
from veery_mesh._stats import RETRY_BUDGET
from veery_mesh._tracing import client_span, is_traced, server_span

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
    def __init__(
        self,
        to: Cluster | Callable[[str], Cluster],
        *,
        timeout: float,
        attempt_timeout: float = inf,
        retry: RetryPolicy = RetryPolicy(),  # noqa: B008
        backups: float = 0.0,
        affinity: Mapping[str, str] | None = None,
        merge: bool = True,
        decides_traces: bool = False,
        local: Handlers | None = None,
    ) -> None:
        """Calls a service in `local` directly, and any other at `to`.

        `to` may be a function of the service's full name. It and `local` are asked at a method's
        first call, so a stub can be made before its service is.

        `timeout` covers a whole call, and `attempt_timeout` each try of one that can be retried.
        `backups` is the share of extra load that backup requests for reads may add. `affinity` maps
        a method's name to the request field whose value picks its endpoint. With `decides_traces`,
        servers trace only the calls that are traced here, so that no trace starts halfway.
        """
        if not (0 < timeout < inf and attempt_timeout > 0 and 0 <= backups < 1):
            raise ValueError("timeouts must be positive, `timeout` finite, and backups from 0 to below 1")
        self._route = (lambda _: to) if isinstance(to, Cluster) else to
        self._timeout = timeout
        self._attempt_timeout = attempt_timeout
        self._retry = retry
        self._backups = backups
        self._affinity = affinity or {}
        self._merge = merge
        self._decides_traces = decides_traces
        self._local = local or Handlers()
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
            if handler := self._local.find(method):
                return handler.call(request)
            return self._route(Method.at(method).service).stream(Method.at(method), request)

        return call

    def _stack(self, method: Method) -> Service:
        """Lists the layers from the wire outwards."""
        if handler := self._local.find(method.path):
            # The call that led here has the deadline, and its caller does the retrying.
            return _in_process(handler)
        cluster = self._route(method.service)
        RETRY_BUDGET.of(method.short_name.partition("/")[0]).read = cluster.budget.balance
        service = self._sending(cluster, method)
        if self._merge and method.batch and not cluster.blocking and method.name not in self._affinity:
            # Above the balancer: a batch goes to one endpoint.
            service = merged_client(service, self._sending(cluster, method.batch), method)
        if method.retriable:
            # Above merging: a request that failed inside a batch is retried by itself.
            service = with_retries(service, cluster, method, self._retry)
        # Above retries: the timeout covers all attempts, and each is told the time left.
        return as_call(service, method, self._timeout)

    def _sending(self, cluster: Cluster, method: Method) -> Service:
        timeout = self._attempt_timeout if method.retriable else inf
        attempt = Attempt(cluster, method, timeout, self._affinity.get(method.name), self._decides_traces)
        if self._backups and method.read_only and not cluster.blocking:
            # Below retries: an attempt and its backup fail as one.
            return with_backups(attempt, cluster, method, self._backups)
        return attempt.__call__


def _in_process(handler: Handler) -> Service:
    method, handle, tracer = handler

    async def traced(request: Any) -> Any:
        with client_span(method), server_span(method, tracer):
            return await handle(request)

    return lambda request: traced(request) if is_traced() else handle(request)
