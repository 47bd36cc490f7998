"""The event log's SQL.

A writer takes its offsets from its partition's counter row, which stays locked until it commits.
So offsets have no gaps and become visible in order, which a sequence would not give.

A database restored from a copy of its files cannot tell that from a restart. So each start of Postgres
begins an epoch, and notes where the last one ended: a position up to there can be carried over, and
one from a history that was lost is of an unknown epoch or lies past its end.

On a sharded database the log commits first, and the shards just after. So a writer also holds an
advisory lock on the head that it makes, which lasts until they have. Whoever sees that head, reader or
next writer, waits for the lock: no event is acted on before its rows can be read.
"""

import heapq
import secrets
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

from veery.api.events.v1.events_pb2 import Event, Events
from veery_mesh import FailedPrecondition, span, traceparent
from veery_servers.events.position import Position
from veery_servers.storage.database import Database, Queryable

_RECORD_EVENTS = 1_000
READ_EVENTS = 5 * _RECORD_EVENTS
_READ_SECONDS = 2.0
_HEAD_LOCKS = 0x76650000


def _lock_on(head: str, mode: str = "_shared") -> str:
    return f"pg_advisory_xact_lock{mode}({_HEAD_LOCKS} + partition, (({head}) & 2147483647)::integer)"


_APPEND = f"""
WITH taken AS (
    UPDATE log_heads SET head = head + $2 WHERE partition = $1
    RETURNING head - $2 AS base, {_lock_on("head - $2")} AS awaited, {_lock_on("head", "")} AS held
)
INSERT INTO log_records (partition, last_offset, size, imported, events)
SELECT $1, base + r.upto, r.size, r.imported, r.events
FROM taken, unnest($3::integer[], $4::integer[], $5::boolean[], $6::bytea[])
    AS r (upto, size, imported, events)"""

# Changes at each start and each restore, and is cheap enough for every read to check. Connections
# can outlive either, through a pooler or a restore in place.
_RUN = "concat_ws(':', extract(epoch FROM pg_postmaster_start_time()), 'log_heads'::regclass::oid)"
# Null until a restart or a restore has been noticed.
EPOCH = f"(SELECT epoch FROM log_state WHERE run = {_RUN})"

# One statement, so that heads and records come from one snapshot.
_READ = f"""
SELECT {EPOCH}, h.partition, h.head, r.last_offset, r.size, r.appended_at, r.events
FROM (
    SELECT partition, head, after, CASE WHEN head > after THEN {_lock_on("head")} END
    FROM log_heads, LATERAL (SELECT ($1::bigint[])[partition + 1] AS after) a
) h
LEFT JOIN LATERAL (
    SELECT last_offset, size, appended_at, CASE WHEN $3 OR NOT imported THEN events END AS events
    FROM log_records
    WHERE h.head > h.after AND partition = h.partition
        AND last_offset > h.after AND last_offset <= h.after + $2
    OFFSET 0
) r ON true
ORDER BY h.partition, r.last_offset"""

_BOUNDS = f"""
SELECT epoch, lease_ms, head, (
    SELECT last_offset - size FROM log_records WHERE partition = h.partition ORDER BY last_offset LIMIT 1
) AS oldest, {_lock_on("head")}
FROM log_state, log_heads h ORDER BY partition"""

# A dump restored anywhere changes the lineage's first or last part; a promotion or point-in-time
# recovery, the middle one. Nothing is carried over from another lineage.
_ADOPT = f"""
WITH actual AS (
    SELECT {_RUN} AS run, concat_ws(
        ':',
        (SELECT system_identifier FROM pg_control_system()),
        left(pg_walfile_name(pg_current_wal_lsn()), 8),
        'log_heads'::regclass::oid
    ) AS lineage
), adopted AS (
    UPDATE log_state s SET epoch = $1, lineage = a.lineage, run = a.run FROM actual a
    WHERE (s.lineage, s.run) <> (a.lineage, a.run) RETURNING a.lineage
)
INSERT INTO log_epochs (epoch, heads)
SELECT before.epoch, ARRAY(SELECT head FROM log_heads ORDER BY partition)
FROM log_state before, adopted WHERE before.lineage = adopted.lineage"""

_ENDED = "SELECT heads FROM log_epochs WHERE epoch = $1"


class PositionLost(FailedPrecondition):
    """The log cannot be read from a position: it is of another epoch, or no longer kept."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the token is too old to honour: {why}; start again without it", "TOKEN_EXPIRED")


class Record(NamedTuple):
    partition: int
    # The offset before the first of `events`.
    after: int
    events: Sequence[Event]
    traceparent: str


class Chunk(NamedTuple):
    records: list[Record]
    # After the last of `records`.
    end: Position
    heads: Position


class Bounds(NamedTuple):
    oldest: Position
    heads: Position
    lease: float


async def append(transaction: Queryable, partition: int, events: Sequence[Event]) -> None:
    """Comes last in its transaction, since it locks the partition."""
    records = [events[at : at + _RECORD_EVENTS] for at in range(0, len(events), _RECORD_EVENTS)]
    sizes = list(map(len, records))
    imported = [all(event.imported for event in record) for record in records]
    payloads = [Events(events=record, traceparent=traceparent()).SerializeToString() for record in records]
    with span("log append"):
        await transaction.fetch(
            _APPEND, partition, len(events), list(accumulate(sizes)), sizes, imported, payloads
        )


async def read(db: Database, start: Position, *, imports: bool = True) -> Chunk:
    """Reads a bounded run of events from each partition, interleaved by their commit times."""
    rows = await db.fetch(_READ, start.offsets, READ_EVENTS, imports, timeout=_READ_SECONDS)
    heads = Position(rows[0]["epoch"], tuple({row["partition"]: row["head"] for row in rows}.values()))
    if not heads.covers(start):
        raise PositionLost("the database has been restored or failed over since")
    if heads == start:
        return Chunk([], start, start)
    offsets = list(start.offsets)
    timed: dict[int, list[tuple[Any, Record]]] = defaultdict(list)
    for _, partition, head, last_offset, size, appended_at, payload in rows:
        after = offsets[partition]
        if after == head:
            continue
        if last_offset is None or last_offset - size > after:
            raise PositionLost("the event log no longer goes back that far")
        offsets[partition] = last_offset
        if payload is not None:
            stored = Events.FromString(payload)
            record = Record(partition, after, stored.events[after - last_offset :], stored.traceparent)
            timed[partition].append((appended_at, record))
    records = [record for _, record in heapq.merge(*timed.values(), key=itemgetter(0))]
    return Chunk(records, Position(start.epoch, tuple(offsets)), heads)


async def bounds(db: Database) -> Bounds:
    rows = await db.fetch(_BOUNDS)
    epoch, lease_ms = rows[0]["epoch"], rows[0]["lease_ms"]
    oldest = tuple(row["head"] if row["oldest"] is None else row["oldest"] for row in rows)
    return Bounds(
        Position(epoch, oldest), Position(epoch, tuple(row["head"] for row in rows)), lease_ms / 1000
    )


async def adopt_lineage(connection: Queryable) -> None:
    """Starts a new epoch unless the current one was made for this run of this database."""
    await connection.fetch(_ADOPT, secrets.randbits(63))


async def continues(db: Database, position: Position) -> bool:
    """Whether the log went on from a position of an earlier epoch."""
    ended = await db.fetch(_ENDED, position.epoch)
    return any(Position(position.epoch, tuple(heads)).covers(position) for (heads,) in ended)


async def end_epoch(db: Database, epoch: int) -> None:
    """For when the log is found to have gone back, as after its rows are put back by hand."""
    await db.fetch("UPDATE log_state SET epoch = $2 WHERE epoch = $1", epoch, secrets.randbits(63))
