"""Bounds extra attempts to a share of recent calls, so that retries cannot multiply an outage."""

from collections import deque

_WINDOW_SECONDS = 10


class Budget:
    """Within any ten seconds it allows `share` of the calls, plus `reserve` for each second."""

    __slots__ = ("_earlier", "_reserve", "_second_ends", "_share", "_this_second")

    def __init__(self, share: float, reserve: float) -> None:
        self._share = share
        self._reserve = reserve * _WINDOW_SECONDS
        self._this_second = 0.0
        self._second_ends = 0.0
        self._earlier: deque[float] = deque(maxlen=_WINDOW_SECONDS)

    def deposit(self, now: float) -> None:
        if now >= self._second_ends:
            self._roll(now)
        self._this_second += self._share

    def withdraw(self, now: float) -> bool:
        if now >= self._second_ends:
            self._roll(now)
        if self.balance() < 1:
            return False
        self._this_second -= 1
        return True

    def refund(self) -> None:
        self._this_second += 1

    def balance(self) -> float:
        return self._reserve + self._this_second + sum(tuple(self._earlier))

    def _roll(self, now: float) -> None:
        idle_seconds = min(int(now - self._second_ends), _WINDOW_SECONDS)
        self._earlier.extend([self._this_second] + [0.0] * idle_seconds)
        self._this_second, self._second_ends = 0.0, now + 1 - (now - self._second_ends) % 1
