"""An endpoint's load: its peak-weighted latency, times the calls that it has in hand.

A slower call than the average replaces it at once, and faster ones pull it down gradually. So one
slow answer turns traffic away, and an endpoint that gets none is tried again as its cost fades.
"""

from math import exp

_DECAY_SECONDS = 10.0
# An endpoint that has yet to answer gets one call at a time.
_UNPROVEN = 1e6


class PeakEwma:
    __slots__ = ("_at", "_cost", "pending")

    def __init__(self) -> None:
        self.pending = 0
        self._cost = 0.0
        self._at = 0.0

    def observe(self, latency: float, now: float) -> None:
        kept = exp((self._at - now) / _DECAY_SECONDS)
        self._cost = max(latency, self._cost * kept + latency * (1 - kept))
        self._at = now

    def observe_at_least(self, latency: float, now: float) -> None:
        if latency > self._cost * exp((self._at - now) / _DECAY_SECONDS):
            self.observe(latency, now)

    def load(self, now: float) -> float:
        if not self._cost:
            return _UNPROVEN * self.pending
        return self._cost * exp((self._at - now) / _DECAY_SECONDS) * (self.pending + 1)
