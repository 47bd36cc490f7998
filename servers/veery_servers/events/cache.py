"""Bounded memory that events keep right. It is current once the follower has confirmed.

Eviction is by generations: when the young one has half of the capacity, it becomes the old one and
the old one is dropped. A hit in the old generation moves the value back. That approximates LRU, and
a hit in the young one is a plain dict lookup.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from math import inf
from time import monotonic
from typing import Generic, Protocol, TypeVar

from veery_mesh import detach, span
from veery_servers.events.follower import Follower
from veery_servers.telemetry.stats import CACHE_LOOKUPS, CACHE_MISSES

_REMEMBERED_VERSIONS = 16_384


class Cached(Protocol):
    @property
    def versions(self) -> tuple[int, ...]:
        """The version of each row that the value was made from."""

    @property
    def weight(self) -> int:
        """Its size in bytes, roughly."""


V = TypeVar("V", bound=Cached)


class LeasedCache(Generic[V]):
    """`load` reads the primary database, and gives a value for each key, in order."""

    def __init__(
        self,
        name: str,
        follower: Follower,
        load: Callable[[list[int]], Awaitable[Sequence[V]]],
        *,
        capacity: int,
        fill_size: int = 1_000,
    ) -> None:
        self._name = name
        self._lookups, self._misses = CACHE_LOOKUPS.of(name), CACHE_MISSES.of(name)
        self._load = load
        self._lag = follower.lag
        self._capacity = capacity
        self._fill_size = fill_size
        #: Is told each key that an event changes, whether or not it is cached.
        self.on_change: Callable[[int], None] | None = None
        self.clear()
        follower.on_reset(self.clear)

    def clear(self) -> None:
        self._young: dict[int, V] = {}
        self._old: dict[int, V] = {}
        self._young_weight = 0
        self._fills: dict[int, asyncio.Task[dict[int, V]]] = {}
        # The highest version that recent events have named, by key and row.
        self._announced: dict[tuple[int, int], int] = {}
        self._announced_earlier: dict[tuple[int, int], int] = {}
        self._remembers_since = self._rotated_at = -inf

    def peek(self, key: int) -> V | None:
        return self._young.get(key)

    async def get(self, key: int) -> V:
        return (await self.get_many((key,)))[0]

    async def get_many(self, keys: Sequence[int]) -> list[V]:
        self._lookups.value += len(keys)
        try:
            return list(map(self._young.__getitem__, keys))
        except KeyError:
            pass
        found: dict[int, V] = {}
        awaited: list[int] = []
        for key in dict.fromkeys(keys):
            if value := self._young.get(key):
                found[key] = value
            elif value := self._old.pop(key, None):
                found[key] = self._keep(key, value)
            else:
                awaited.append(key)
        if awaited:
            self._misses.value += len(awaited)
            with span(f"{self._name} cache miss"):
                await self._fill(awaited, found)
        return list(map(found.__getitem__, keys))

    def invalidate(self, key: int, version: int, row: int = 0) -> V | None:
        """Handles an event that gave one of the key's rows this version. Returns what was cached."""
        if len(self._announced) >= _REMEMBERED_VERSIONS:
            self._announced_earlier, self._announced = self._announced, {}
            self._remembers_since, self._rotated_at = self._rotated_at, monotonic()
        if version > self._announced.get((key, row), 0):
            self._announced[key, row] = version
        if self.on_change:
            self.on_change(key)
        # The fill may have read the database before the change. Those waiting on it came earlier too.
        self._fills.pop(key, None)
        if value := self._young.pop(key, None):
            self._young_weight -= value.weight
        return value or self._old.pop(key, None)

    def reweigh(self, key: int, value: V, was: int) -> None:
        """Notes that a value has grown or shrunk in place."""
        if self._young.get(key) is value:
            del self._young[key]
            self._young_weight -= was
            self._keep(key, value)

    def advance(self, key: int, version: int, change: Callable[[V], V]) -> None:
        """Like `invalidate`, but a value that is one version behind is changed instead of dropped."""
        value = self.invalidate(key, version)
        if value and value.versions[0] >= version - 1:
            self._keep(key, value if value.versions[0] >= version else change(value))

    def replace(self, key: int, value: V) -> None:
        """Like `invalidate`, for an event that carries the whole value."""
        version = value.versions[0]
        cached = self.invalidate(key, version)
        # In a very long catch-up, a later version's event may have come first and been forgotten.
        remembers_enough = self._remembers_since < monotonic() - self._lag()
        if remembers_enough and version == self._announced_version(key, 0):
            self._keep(key, cached if cached and cached.versions[0] > version else value)

    async def _fill(self, keys: list[int], found: dict[int, V]) -> None:
        unclaimed = [key for key in keys if key not in self._fills]
        previous = None
        for at in range(0, len(unclaimed), self._fill_size):
            part = unclaimed[at : at + self._fill_size]
            previous = detach(self._load_and_keep(part, previous))
            self._fills.update(dict.fromkeys(part, previous))
        for key, fill in [(key, self._fills[key]) for key in keys]:
            found[key] = (fill.result() if fill.done() else await asyncio.shield(fill))[key]

    async def _load_and_keep(self, keys: list[int], previous: Awaitable[object] | None) -> dict[int, V]:
        this = asyncio.current_task()
        try:
            # One caller's large fill takes one connection at a time.
            if previous:
                await previous
            loaded = dict(zip(keys, await self._load(keys), strict=True))
        finally:
            attached = [key for key in keys if self._fills.get(key) is this]
            for key in attached:
                del self._fills[key]
        for key in attached:
            value = loaded[key]
            # On a sharded database an event can be visible before its row.
            if all(
                version >= self._announced_version(key, row) for row, version in enumerate(value.versions)
            ):
                self._keep(key, value)
        return loaded

    def _announced_version(self, key: int, row: int) -> int:
        return max(self._announced.get((key, row), 0), self._announced_earlier.get((key, row), 0))

    def _keep(self, key: int, value: V) -> V:
        if self._young_weight * 2 > self._capacity:
            self._old, self._young, self._young_weight = self._young, {}, 0
        self._young[key] = value
        self._young_weight += value.weight
        return value
