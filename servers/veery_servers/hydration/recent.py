"""Who has posted lately, so that a watcher reads only when an account that it follows has."""

import numpy as np

from veery.api.events.v1.events_pb2 import KIND_TWEET_POSTED, Event
from veery_servers.events.follower import Follower
from veery_servers.hydration.viewer import Relations

_REMEMBERED = 4_096


class RecentPosters:
    def __init__(self, follower: Follower) -> None:
        #: Posts seen so far.
        self.count = 0
        self._authors = np.zeros(_REMEMBERED, np.int64)
        follower.on_event(self._add, KIND_TWEET_POSTED)
        follower.on_reset(self._forget)

    def may_include(self, relations: Relations, since: int) -> bool:
        if self.count - since > _REMEMBERED:
            return True
        return bool(relations.includes_each(self._authors[np.arange(since, self.count) % _REMEMBERED]).any())

    def _add(self, event: Event) -> None:
        if not event.imported:
            self._authors[self.count % _REMEMBERED] = event.user_id
            self.count += 1

    def _forget(self) -> None:
        self.count += _REMEMBERED + 1
