"""The time by which the current call must end. gRPC does not pass it downstream; this does."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic

# An attempt's whole timeout, in milliseconds. Less gRPC's time remaining, it gives the time queued.
TIMEOUT_KEY = "mesh-timeout-ms"

deadline: ContextVar[float] = ContextVar("deadline", default=inf)


def time_left() -> float:
    return deadline.get() - monotonic()


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Gives the calls made inside it, together, at most this long."""
    restore = deadline.set(min(deadline.get(), monotonic() + seconds))
    try:
        yield
    finally:
        deadline.reset(restore)
