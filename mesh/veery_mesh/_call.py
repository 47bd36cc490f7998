"""The outermost layer: a whole call's deadline, span and metrics."""

from time import monotonic
from typing import Any

from veery_mesh._deadline import deadline
from veery_mesh._errors import Error
from veery_mesh._method import Method, Service
from veery_mesh._stats import CALLED, CLIENT_ERRORS
from veery_mesh._tracing import client_span, is_traced, trace_id


def as_call(service: Service, method: Method, timeout: float) -> Service:
    """Ends a call after `timeout`, or at its caller's deadline if that comes first."""
    latency = CALLED.of(method.short_name)

    async def call(request: Any) -> Any:
        began = monotonic()
        restore = deadline.set(min(deadline.get(), began + timeout))
        try:
            if not is_traced():
                return await service(request)
            with client_span(method):
                return await service(request)
        except Error as error:
            error.method, error.attempts = method.short_name, error.attempts or 1
            error.trace_id = error.trace_id or trace_id()
            CLIENT_ERRORS.of(method.short_name, error.code.name).value += 1
            raise
        finally:
            deadline.reset(restore)
            latency.observe(monotonic() - began)

    return call
