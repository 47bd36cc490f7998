"""The log's latest records, as Kafka has brought them.

Nothing here is believed by itself: a reader goes on from it in Postgres, and that fails unless the log
is of the same epoch and has come as far.
"""

from bisect import bisect_right
from collections import defaultdict

from veery_servers.events.log import READ_EVENTS, Record
from veery_servers.events.position import Position

_PARTITION_EVENTS = 2 * READ_EVENTS


class Relayed:
    def __init__(self) -> None:
        self._epoch = 0
        # Each partition's records follow one another without a gap.
        self._partitions: dict[int, list[Record]] = defaultdict(list)

    def clear(self) -> None:
        self._partitions.clear()

    def add(self, epoch: int, record: Record) -> None:
        """Takes a record that may repeat what came before, or not follow it."""
        if epoch != self._epoch:
            self._epoch = epoch
            self.clear()
        kept = self._partitions[record.partition]
        if kept and record.after > _end(kept[-1]):
            kept.clear()
        if not kept:
            kept.append(record)
        elif _end(record) > _end(kept[-1]):
            kept.append(_from(_end(kept[-1]), record))
        if _end(kept[-1]) - kept[0].after > _PARTITION_EVENTS:
            del kept[: bisect_right(kept, _end(kept[-1]) - READ_EVENTS, key=_end)]

    def after(self, start: Position) -> tuple[list[Record], Position]:
        """The records that follow a position, and the position after them."""
        records: list[Record] = []
        reached = {}
        if start.epoch == self._epoch:
            for partition, offset in enumerate(start.offsets):
                kept = self._partitions[partition]
                if kept and kept[0].after <= offset < _end(kept[-1]):
                    first, *rest = kept[bisect_right(kept, offset, key=_end) :]
                    records += [_from(offset, first), *rest]
                    reached[partition] = _end(kept[-1])
        return records, start.moved(reached) if reached else start


def _end(record: Record) -> int:
    return record.after + len(record.events)


def _from(offset: int, record: Record) -> Record:
    return record._replace(after=offset, events=record.events[offset - record.after :])
