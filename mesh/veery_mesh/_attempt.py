"""One attempt: picks an endpoint, and tells it the time left."""

from contextvars import ContextVar
from time import monotonic
from typing import Any

from veery_mesh._cluster import Cluster
from veery_mesh._deadline import TIMEOUT_KEY, deadline
from veery_mesh._endpoint import Endpoint
from veery_mesh._errors import DeadlineExceeded
from veery_mesh._method import Method
from veery_mesh._tracing import DECLINED, attempt_span, is_traced, trace_metadata

#: The endpoint of this task's latest attempt.
attempted: ContextVar[Endpoint | None] = ContextVar("attempted", default=None)


class Attempt:
    def __init__(
        self, cluster: Cluster, method: Method, timeout: float, key_field: str | None, decides_traces: bool
    ) -> None:
        self._cluster = cluster
        self._method = method
        self._timeout = timeout
        self._key_field = key_field
        self._untraced = DECLINED if decides_traces else ()

    async def __call__(self, request: Any, besides: Endpoint | None = None) -> Any:
        cluster, now = self._cluster, monotonic()
        if not (balancer := cluster.balancer(now)):
            balancer, now = await cluster.discover(), monotonic()
        while True:
            if self._key_field and not besides:
                endpoint = balancer.pick_for(getattr(request, self._key_field), now)
            else:
                endpoint = balancer.pick(now, besides)
            if not (endpoint.down and endpoint.passes_turn(now)):
                break
        attempted.set(endpoint)
        timeout = min(deadline.get() - now, self._timeout)
        if timeout <= 0:
            raise DeadlineExceeded("the deadline had passed before the call was sent")
        metadata = (*cluster.credentials, (TIMEOUT_KEY, str(round(timeout * 1000))))
        if not is_traced():
            return await endpoint.call(self._method, request, timeout, metadata + self._untraced)
        with attempt_span(self._method, endpoint.address):
            return await endpoint.call(self._method, request, timeout, metadata + trace_metadata())
