"""Finds what was posted between two places in the log, which is how a poll misses no late commit."""

import heapq
from itertools import islice

from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.hydration.viewer import Relations
from veery_servers.storage.database import Database
from veery_servers.timeline.tail import AUTHOR, ID, IMPORTED, OFFSET, Tail

MOST_EVENTS_BEHIND = 5_000_000


async def read_news(
    db: Database, tail: Tail, relations: Relations, after: Position, until: Position, limit: int
) -> tuple[list[int], Position]:
    """Gives up to `limit` of the oldest entries, highest first, and the position after them."""
    if not until.covers(after):
        raise log.PositionLost("the database has been restored or failed over since")
    if not tail.covers(after):
        if sum(until.offsets) - sum(after.offsets) > MOST_EVENTS_BEHIND:
            raise log.PositionLost(f"it is more than {MOST_EVENTS_BEHIND:,} events behind")
        chunk = await log.read(db, after, imports=False)
        until = Position(until.epoch, tuple(map(min, until.offsets, chunk.end.offsets)))
        tail = Tail(after)
        for record in chunk.records:
            tail.add(record)

    by_partition = []
    for partition, (entries, end) in enumerate(zip(tail.after(after), until.offsets, strict=True)):
        if entries.size:
            wanted = (
                relations.includes_each(entries[AUTHOR]) & (entries[IMPORTED] == 0) & (entries[OFFSET] <= end)
            )
            ids, offsets = entries[:, wanted][[ID, OFFSET], : limit + 1].tolist()
            by_partition.append(
                [(each, partition, offset) for each, offset in zip(ids, offsets, strict=True)]
            )
    # Merging keeps each partition's order, so that what is taken lies before a position.
    news = list(islice(heapq.merge(*by_partition), limit + 1))
    if len(news) > limit:
        del news[limit:]
        until = after.moved({partition: offset for _, partition, offset in news})
    return sorted((entry_id for entry_id, _, _ in news), reverse=True), until
