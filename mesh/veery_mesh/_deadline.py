"""The time by which the current call must end. gRPC does not pass it downstream; this does."""

import time
from contextvars import ContextVar
from math import inf
from typing import Any

from veery_mesh._errors import DeadlineExceeded
from veery_mesh._method import Service

deadline: ContextVar[float] = ContextVar("deadline", default=inf)


def time_left() -> float:
    return deadline.get() - time.monotonic()


def with_deadline(service: Service, seconds: float) -> Service:
    """Ends a call after `seconds`, or at its caller's deadline if that comes first."""

    async def call(request: Any) -> Any:
        now = time.monotonic()
        inherited = deadline.get()
        if inherited <= now:
            raise DeadlineExceeded("the deadline had passed before the call was sent")
        restore = deadline.set(min(inherited, now + seconds))
        try:
            return await service(request)
        finally:
            deadline.reset(restore)

    return call
