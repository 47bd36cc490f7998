"""Turns posts and their audiences into one append for each timeline, however many posts it gets."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from veery_servers.checkpoints.store import BUCKETS, ENTRY_BYTES, STORED


class Deliveries:
    def __init__(
        self, entries: Sequence[tuple[int, int]], audiences: Sequence[NDArray[np.int64]], buckets: list[int]
    ) -> None:
        """`entries` are tweet id and author id, and `audiences` has the users that each goes to. Only
        those in `buckets` are kept.
        """
        by_id = sorted(range(len(entries)), key=entries.__getitem__)
        users = np.concatenate([np.empty(0, np.int64), *(audiences[at] for at in by_id)])
        given = np.repeat(np.array(by_id, np.int64), [len(audiences[at]) for at in by_id])
        if len(buckets) < BUCKETS:
            kept = np.isin(np.arange(BUCKETS), buckets)[users % BUCKETS]
            users, given = users[kept], given[kept]
        self.count = len(users)
        # A stable sort, so that each user's entries stay in the order of their ids.
        order = users.argsort(kind="stable")
        self._packed = np.array(entries, STORED).reshape(-1, 2).take(given[order], axis=0).tobytes()
        users = users[order]
        firsts = np.flatnonzero(np.diff(users, prepend=0))
        self._users = users[firsts]
        self._bounds = np.append(firsts, len(users)) * ENTRY_BYTES
        self._buckets = self._users % BUCKETS

    def in_bucket(self, number: int) -> tuple[list[int], list[bytes]]:
        """The bucket's users, and the packed entries of each."""
        at = np.flatnonzero(self._buckets == number)
        spans = zip(self._bounds[at].tolist(), self._bounds[at + 1].tolist(), strict=True)
        return self._users[at].tolist(), [self._packed[start:end] for start, end in spans]
