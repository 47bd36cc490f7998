"""Thunder: each author's recent entries, in memory and fed by the log.

An author's ring has all of their entries above its floor, which is the highest id that it lacks.
Below that Postgres answers.
"""

from collections.abc import Sequence

import numpy as np

from veery.api.events.v1.events_pb2 import KIND_ENTRY_REMOVED, KIND_TWEET_POSTED, Event
from veery.api.tweetypie.v1.tweetypie_pb2 import ListEntriesRequest, LoadRecentEntriesRequest
from veery_servers.events.cache import LeasedCache
from veery_servers.node import Node
from veery_servers.ordered import newest
from veery_servers.storage.snowflake import NEWEST

_DEPTH = 32


class _Ring:
    __slots__ = ("floor", "ids", "newest", "versions", "weight")

    def __init__(self, ids: list[int], floor: int, version: int, depth: int) -> None:
        """`ids` are highest first."""
        self.floor = max([floor, *ids[depth : depth + 1]])
        self.newest = max([floor, *ids[:1]])
        # Bytes, because joining them is many times quicker than concatenating arrays.
        self.ids = np.array(ids[:depth], np.int64).tobytes()
        self.versions = (version,)
        self.weight = 350 + len(self.ids)


class Thunder:
    def __init__(self, node: Node) -> None:
        self._tweetypie = node.peers.tweetypie
        self._depth = min(_DEPTH, node.settings.timeline_length)
        self._rings = LeasedCache(
            "thunder", node.follower, self._load, capacity=node.settings.cache_bytes(0.08)
        )
        node.follower.on_event(self._add, KIND_TWEET_POSTED)
        node.follower.on_event(lambda e: self._rings.invalidate(e.user_id, e.version), KIND_ENTRY_REMOVED)

    async def pull(self, authors: Sequence[int], before: int, limit: int, above: int = 0) -> list[int]:
        """The newest `limit` entries by these authors between `above` and `before`, highest first.

        No author may be listed twice: their entries would count twice towards the limit.
        """
        rings = await self._rings.get_many(authors)
        ids = _newest(rings, before, limit, above)
        cutoff = ids[-1] if len(ids) == limit else above
        if exhausted := [author for author, ring in zip(authors, rings, strict=True) if ring.floor > cutoff]:
            request = ListEntriesRequest(author_ids=exhausted, before_id=before, limit=limit)
            older = (await self._tweetypie.ListEntries(request)).ids
            ids = newest(ids, [each for each in older if each > above], limit)
        return ids

    async def held(self, authors: Sequence[int], limit: int, above: int) -> list[int]:
        """Like `pull`, but from the rings alone."""
        return _newest(await self._rings.get_many(authors), NEWEST, limit, above)

    def _add(self, event: Event) -> None:
        def with_entry(ring: _Ring) -> _Ring:
            ids = np.frombuffer(ring.ids, np.int64).tolist()
            if event.tweet_id > ring.floor:
                ids = sorted([event.tweet_id, *ids], reverse=True)
            return _Ring(ids, ring.floor, event.version, self._depth)

        self._rings.advance(event.user_id, event.version, with_entry)

    async def _load(self, authors: list[int]) -> list[_Ring]:
        request = LoadRecentEntriesRequest(author_ids=authors, limit=self._depth + 1)
        response = await self._tweetypie.LoadRecentEntries(request)
        return [_Ring(list(recent.ids), 0, recent.version, self._depth) for recent in response.entries]


def _newest(rings: list[_Ring], before: int, limit: int, above: int) -> list[int]:
    if not (packed := b"".join([ring.ids for ring in rings if ring.newest > above])):
        return []
    ids = np.frombuffer(packed, np.int64)
    return np.sort(ids[(ids > above) & (ids < before)])[: -limit - 1 : -1].tolist()  # type: ignore[no-any-return]
