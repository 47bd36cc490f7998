"""Limits how fast each user writes, by keeping the time up to which they have used their allowance."""

from math import ceil
from time import monotonic
from typing import NamedTuple

from veery_mesh import ResourceExhausted

# A burst can use this much of the allowance ahead.
_BURST_SECONDS = 10.0
_MOST_USERS = 200_000


class Allowance(NamedTuple):
    burst: int
    remaining: int
    seconds_until_whole: float


class RateLimit:
    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._used_until: dict[int, float] = {}

    def allowance(self, user_id: int) -> Allowance | None:
        if not self._per_second:
            return None
        used = max(self._used_until.get(user_id, 0.0) - monotonic(), 0.0)
        remaining = max(int((_BURST_SECONDS - used) * self._per_second + 1e-6), 0)
        return Allowance(ceil(_BURST_SECONDS * self._per_second), remaining, used)

    def take(self, user_id: int) -> None:
        if not self._per_second:
            return
        now = monotonic()
        used_until = max(self._used_until.get(user_id, now), now)
        if (wait := used_until - now - _BURST_SECONDS) >= 0:
            message = f"user {user_id} is over the limit of {self._per_second:g} writes a second"
            raise ResourceExhausted(message, "RATE_LIMITED", retry_after=wait + 0.001)
        self._used_until[user_id] = used_until + 1 / self._per_second
        if len(self._used_until) > _MOST_USERS:
            busiest = sorted(self._used_until, key=self._used_until.__getitem__)[_MOST_USERS // 2 :]
            self._used_until = {each: self._used_until[each] for each in busiest}
