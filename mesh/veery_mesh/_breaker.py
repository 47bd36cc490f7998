"""Failure accrual: takes a failing endpoint out of use, and lets one call at a time probe it."""

import random

_FAILURES_IN_A_ROW = 5
_LEAST_SUCCESS = 0.8
_WINDOW_SECONDS = 30.0
_FEWEST_JUDGED = 20
_FIRST_REST_SECONDS = 1.0
_LONGEST_REST_SECONDS = 30.0
# After any failure, so that its retry goes elsewhere.
_COOLING_SECONDS = 0.1


class Breaker:
    __slots__ = ("_calls", "_failures", "_in_a_row", "_rest", "_tripped_at", "_window_ends", "avoid_until")

    def __init__(self) -> None:
        #: Until then the endpoint is used only if there is no better one.
        self.avoid_until = 0.0
        self._rest = self._tripped_at = 0.0
        self._in_a_row = 0
        self._calls = self._failures = 0
        self._window_ends = 0.0

    def admit(self, now: float) -> None:
        """Notes a call. If it is a probe, no other follows it until it has had time to answer."""
        if self._rest and now >= self.avoid_until:
            self.avoid_until = now + self._rest

    def succeeded(self, began: float, now: float) -> None:
        if self._rest:
            # A call that was in flight when it tripped is no probe, however it ends.
            if began < self._tripped_at:
                return
            self._rest = self.avoid_until = self._window_ends = 0.0
        self._in_a_row = 0
        self._count(now)

    def failed(self, began: float, now: float) -> None:
        self._count(now)
        self._failures += 1
        self._in_a_row += 1
        self.cool(now)
        if self._rest:
            if began < self._tripped_at:
                return
        elif self._in_a_row < _FAILURES_IN_A_ROW and not self._fails_often():
            return
        self._rest = min(max(2 * self._rest, _FIRST_REST_SECONDS), _LONGEST_REST_SECONDS)
        self._tripped_at = now
        self.avoid_until = now + random.uniform(self._rest / 2, self._rest)

    def cool(self, now: float, seconds: float = _COOLING_SECONDS) -> None:
        self.avoid_until = max(self.avoid_until, now + seconds)

    def _fails_often(self) -> bool:
        return self._calls >= _FEWEST_JUDGED and self._failures > (1 - _LEAST_SUCCESS) * self._calls

    def _count(self, now: float) -> None:
        if now >= self._window_ends:
            self._calls = self._failures = 0
            self._window_ends = now + _WINDOW_SECONDS
        self._calls += 1
