"""Decides, before any work, whether a call is worth starting.

Overload shows in two places. Calls that wait on something slow pile up in the handler, where a
concurrency limit meets them. Calls that need more CPU than there is pile up inside gRPC, which
hands over one per loop tick; those are known by how long they were queued.

Both are judged by the caller's patience, a quarter of its timeout. So a burst from callers who can
wait is served, and under lasting overload those who are served still get their answers in time.

Callers of like patience share a limit, so that impatient ones cannot lower it for the rest. A limit
that no late call has confirmed for a while is forgotten.

A stock gRPC client does not tell its timeout, only the time that remains. Its calls are dropped when
less remains than a margin, which grows while such calls are answered too late and fades otherwise.
"""

from math import frexp, inf
from time import monotonic

from veery_mesh._errors import DeadlineExceeded, Error, ResourceExhausted
from veery_mesh._stats import IN_FLIGHT, LIMIT, SHED

_LEAST_LIMIT = 16
_GREATEST_LIMIT = 10_000
_LIMIT_SECONDS = 30.0
_LEAST_PATIENCE = 0.05
_GREATEST_PATIENCE = 5.0
LONGEST_MARGIN = 0.1
# An answer with less time left than this is unlikely to reach its caller in time.
_TRANSIT_SECONDS = 0.01
_PUSHBACK_SECONDS = 0.1


def patience_of(timeout: float) -> float:
    return min(max(timeout / 4, _LEAST_PATIENCE), _GREATEST_PATIENCE)


class Admission:
    """One method's. The limit rises by one with each timely call, and falls with each late one."""

    __slots__ = ("_limits", "_lowered_at", "_margin", "_name", "in_flight")

    def __init__(self, name: str) -> None:
        # By the power of two that the patience is in; only those that have been lowered.
        self._limits: dict[int, float] = {}
        self._lowered_at = 0.0
        self.in_flight = 0
        self._name = name
        self._margin = 0.0
        LIMIT.of(name).read = lambda: min(self._limits.copy().values(), default=_GREATEST_LIMIT)
        IN_FLIGHT.of(name).read = lambda: self.in_flight

    def enter(self, remaining: float, timeout: float) -> int:
        """Gives the calls in flight, this one included. `timeout` is `remaining` if it is not known."""
        if remaining <= self._margin:
            # Without this, a slow spell would keep callers with short deadlines out for good.
            self._margin *= 0.995
            raise self._shed(
                "expired", DeadlineExceeded("the call had too little time left to start", "EXPIRED")
            )
        if remaining < inf and timeout - remaining > patience_of(timeout):
            raise self._shed("queued", _overloaded(f"the call was queued for {timeout - remaining:.2f} s"))
        if self._limits and monotonic() > self._lowered_at + _LIMIT_SECONDS:
            self._limits.clear()
        if self.in_flight >= self._limits.get(frexp(patience_of(timeout))[1], _GREATEST_LIMIT):
            raise self._shed("limit", _overloaded(f"it has {self.in_flight:,} such calls in hand"))
        self.in_flight += 1
        return self.in_flight

    def leave(self, entered_among: int, seconds: float, timeout: float) -> None:
        self.in_flight -= 1
        patience = patience_of(timeout)
        kind = frexp(patience)[1]
        limit = self._limits.get(kind, _GREATEST_LIMIT)
        if seconds <= patience:
            if 2 * entered_among >= limit:
                self._limits[kind] = min(limit + 1, _GREATEST_LIMIT)
        elif entered_among > _LEAST_LIMIT:
            # By Little's law, this many would have been done in time.
            timely = entered_among * max(patience / seconds, 0.5)
            self._limits[kind] = max(min(limit, 0.9 * timely), _LEAST_LIMIT)
            self._lowered_at = monotonic()

    def answered(self, began_with: float, remaining: float) -> None:
        """For a call that began with less than the longest margin, once its answer is sent."""
        if remaining < _TRANSIT_SECONDS:
            self._margin = min(max(self._margin, 1.5 * began_with), LONGEST_MARGIN)

    def _shed(self, why: str, error: Error) -> Error:
        SHED.of(self._name, why).value += 1
        return error


def _overloaded(detail: str) -> Error:
    return ResourceExhausted(f"the server is overloaded: {detail}", "OVERLOADED", _PUSHBACK_SECONDS)
