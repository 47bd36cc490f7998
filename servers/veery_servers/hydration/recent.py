"""The entries that this process has seen posted lately, in the order in which it saw them."""

import numpy as np

from veery.api.events.v1.events_pb2 import KIND_TWEET_POSTED, Event
from veery_servers.events.follower import Follower
from veery_servers.hydration.viewer import Relations

# Sifting more would cost more than reading a timeline.
_REMEMBERED = 2_048


class RecentPosts:
    def __init__(self, follower: Follower, *, imports: bool) -> None:
        #: Entries seen so far.
        self.count = 0
        self._imports = imports
        # Each is stored twice over, so that any run of them is one slice.
        self._ids, self._authors = np.zeros((2, 2 * _REMEMBERED), np.int64)
        follower.on_event(self._add, KIND_TWEET_POSTED)
        follower.on_reset(self._forget)

    def since(self, count: int, relations: Relations) -> list[int] | None:
        """The ids seen after the first `count` that belong in a user's timeline, or None if not known."""
        if count == self.count:
            return []
        if self.count - count > _REMEMBERED:
            return None
        run = slice(start := count % _REMEMBERED, start + self.count - count)
        return self._ids[run][relations.includes_each(self._authors[run])].tolist()  # type: ignore[no-any-return]

    def _add(self, event: Event) -> None:
        if self._imports or not event.imported:
            at = self.count % _REMEMBERED
            self._ids[at] = self._ids[at + _REMEMBERED] = event.tweet_id
            self._authors[at] = self._authors[at + _REMEMBERED] = event.user_id
            self.count += 1

    def _forget(self) -> None:
        self.count += _REMEMBERED + 1
