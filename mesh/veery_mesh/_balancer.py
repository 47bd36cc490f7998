"""Chooses the endpoint for a call.

Without a key it is the less loaded of two drawn at random. They are drawn from a subset, so that a
large fleet is not connected to by every client; each client ranks endpoints by a hash of its own,
so a change in the fleet changes few of its connections.

With a key it is the first on a hash ring that is not much busier than the rest. Keys then stay on
their endpoints, and a hot key spills over instead of sinking one.
"""

import hashlib
import os
import random
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from math import ceil

from veery_mesh._endpoint import Endpoint

_RING_POINTS = 100
_LOAD_BOUND = 1.25


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def new_seed() -> str:
    return os.urandom(8).hex()


class Balancer:
    def __init__(self, endpoints: Sequence[Endpoint], subset_size: int, seed: str) -> None:
        self._ranked = sorted(endpoints, key=lambda endpoint: _hash(seed + endpoint.address))
        self._subset_size = subset_size

    def pick(self, now: float, besides: Endpoint | None = None) -> Endpoint:
        ranked = self._ranked
        if len(ranked) == 1:
            return ranked[0]
        # The next in rank stand in for those of the subset that are failing.
        usable = []
        for endpoint in ranked:
            if endpoint.breaker.avoid_until <= now and endpoint is not besides:
                usable.append(endpoint)
                if len(usable) == self._subset_size:
                    break
        if not usable:
            # The one that has failed least, or longest ago.
            return min(ranked, key=lambda each: (each is besides, each.breaker.avoid_until))
        first = int(random.random() * len(usable))
        one, other = usable[first], usable[first - 1 - int(random.random() * (len(usable) - 1))]
        return one if one.ewma.load(now) <= other.ewma.load(now) else other

    def pick_for(self, key: object, now: float) -> Endpoint:
        points, owners = self._ring
        pending = sum(endpoint.ewma.pending for endpoint in self._ranked)
        bound = ceil(_LOAD_BOUND * (pending + 1) / len(self._ranked))
        start = bisect(points, _hash(str(key)))
        for at in range(start - len(owners), start):
            if owners[at].ewma.pending < bound and owners[at].breaker.avoid_until <= now:
                return owners[at]
        return self.pick(now)

    @cached_property
    def _ring(self) -> tuple[list[int], list[Endpoint]]:
        ring = {
            _hash(f"{each.address} {point}"): each for each in self._ranked for point in range(_RING_POINTS)
        }
        return sorted(ring), [ring[point] for point in sorted(ring)]
