"""The entries most recently posted, by their place in the log.

It has what a cached timeline has yet to be given, and what a poll has yet to return.
"""

from array import array
from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from veery.api.events.v1.events_pb2 import KIND_TWEET_POSTED
from veery_servers.events.log import Record
from veery_servers.events.position import Position

# The rows of the arrays that a tail gives.
OFFSET, ID, AUTHOR, IMPORTED = range(4)

_PARTITION_ENTRIES = 100_000
# Past this many it is cheaper to pull every followed author than to sift the tail.
_MOST_SIFTED = 8_000
_REMEMBERED_POSITIONS = 128

Entries = NDArray[np.int64]


class _Partition:
    def __init__(self, start: int) -> None:
        #: It has every entry after this offset.
        self.start = start
        self.offsets = array("q")
        self.rows = array("q")


class Tail:
    def __init__(self, start: Position) -> None:
        self.restart(start)

    def restart(self, start: Position) -> None:
        self._start = start
        self._partitions = list(map(_Partition, start.offsets))
        self._undelivered: dict[bytes, Entries | None] = {}

    def add(self, record: Record) -> None:
        partition = self._partitions[record.partition]
        for offset, event in enumerate(record.events, record.after + 1):
            if event.kind == KIND_TWEET_POSTED:
                partition.offsets.append(offset)
                partition.rows.extend((offset, event.tweet_id, event.user_id, event.imported))
                self._undelivered.clear()
        if len(partition.offsets) > _PARTITION_ENTRIES:
            dropped = _PARTITION_ENTRIES // 2
            partition.start = partition.offsets[dropped - 1]
            del partition.offsets[:dropped], partition.rows[: 4 * dropped]

    def covers(self, position: Position) -> bool:
        """Whether it has every entry after `position`."""
        return position.covers(Position(self._start.epoch, tuple(each.start for each in self._partitions)))

    def after(self, position: Position) -> list[Entries]:
        """Each partition's entries after a position that it covers, in log order."""
        return [
            np.frombuffer(each.rows[4 * bisect_right(each.offsets, offset) :], np.int64).reshape(-1, 4).T
            for each, offset in zip(self._partitions, position.offsets, strict=True)
        ]

    def undelivered(self, packed: bytes) -> Entries | None:
        """The entries after a bucket's position, or None if it lacks some or they are very many."""
        if packed not in self._undelivered:
            if len(self._undelivered) >= _REMEMBERED_POSITIONS:
                self._undelivered.clear()
            position = Position.unpack(packed)
            known = self.covers(position) and self._count_after(position) <= _MOST_SIFTED
            self._undelivered[packed] = np.hstack(self.after(position)).copy() if known else None
        return self._undelivered[packed]

    def _count_after(self, position: Position) -> int:
        pairs = zip(self._partitions, position.offsets, strict=True)
        return sum(len(each.offsets) - bisect_right(each.offsets, offset) for each, offset in pairs)
