"""The top of each home timeline that was read lately, so that reading it again needs no round trip.

What has been posted since is added from the log. Any change to the user's relations voids it.
"""

from array import array
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

from veery.api.timeline.v1.timeline_pb2 import Range
from veery_servers.hydration.recent import RecentPosts
from veery_servers.hydration.viewer import Relations
from veery_servers.node import Node
from veery_servers.ordered import newest
from veery_servers.telemetry.stats import CACHE_LOOKUPS, CACHE_MISSES
from veery_servers.timeline.home import Found, HomeTimelines

_OVERHEAD_BYTES = 350


@dataclass(slots=True)
class _Top:
    ids: "array[int]"
    ended: bool
    limit: int
    relations_version: int
    posts_seen: int
    # Only a read from Redis keeps the user's cached timeline alive, or has it rebuilt.
    expires_at: float


class FirstPages:
    def __init__(self, node: Node, timelines: HomeTimelines) -> None:
        self._timelines = timelines
        self._relations = node.caches.relations
        self._posts = RecentPosts(node.follower, imports=True)
        self._seconds = node.settings.first_page_seconds
        self._room = node.settings.cache_bytes(0.03)
        self._tops: OrderedDict[int, _Top] = OrderedDict()
        self._lookups, self._misses = CACHE_LOOKUPS.of("first_pages"), CACHE_MISSES.of("first_pages")

    async def read(self, ranges: Sequence[Range]) -> list[Found]:
        """Memory has reached the caller's position."""
        wanted = [(each.user_id, each.before_id, each.limit) for each in ranges]
        # Counted before anything is read: an entry may then come twice, but is never missed.
        posts_seen, now = self._posts.count, monotonic()
        relations = await self._relations.get_many([user_id for user_id, _, _ in wanted])
        found = [
            None if before else self._recall(user_id, limit, related, now)
            for (user_id, before, limit), related in zip(wanted, relations, strict=True)
        ]
        self._lookups.value += len(found)
        if missing := [index for index, each in enumerate(found) if not each]:
            self._misses.value += len(missing)
            read = await self._timelines.read([wanted[index] for index in missing])
            for index, (ids, ended) in zip(missing, read, strict=True):
                found[index] = ids, ended
                user_id, before, limit = wanted[index]
                # Otherwise the timeline may have been read by other relations, even older ones.
                if not before and self._relations.peek(user_id) is relations[index]:
                    version = relations[index].versions[0]
                    top = _Top(array("q", ids), ended, limit, version, posts_seen, now + self._seconds)
                    self._keep(user_id, top)
        return found  # type: ignore[return-value]

    def _recall(self, user_id: int, limit: int, relations: Relations, now: float) -> Found | None:
        top = self._tops.get(user_id)
        if not top or top.expires_at <= now or top.limit < limit:
            return None
        news = self._posts.since(top.posts_seen, relations)
        if news is None or top.relations_version != relations.versions[0]:
            return None
        ids, top.posts_seen = top.ids.tolist(), self._posts.count
        if news:
            # Below its last entry there may be others, which it does not have.
            floor = 0 if top.ended else ids[-1]
            ids = newest(ids, [each for each in news if each > floor], top.limit)
            top.ids, top.ended = array("q", ids), top.ended and len(ids) < top.limit
        return (ids[:limit], False) if len(ids) > limit else (ids, top.ended)

    def _keep(self, user_id: int, top: _Top) -> None:
        if replaced := self._tops.pop(user_id, None):
            self._room += _weight(replaced)
        self._tops[user_id] = top
        self._room -= _weight(top)
        while self._room < 0:
            self._room += _weight(self._tops.popitem(last=False)[1])


def _weight(top: _Top) -> int:
    return _OVERHEAD_BYTES + 8 * top.limit
