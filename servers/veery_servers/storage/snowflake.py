"""Snowflake ids: 41 bits of milliseconds, 5 of datacentre, 5 of worker and 12 of sequence.

A process leases a datacentre and worker number from Postgres for a span of *id time*, and mints
only inside that span. The next holder's span starts later, so ids are unique whatever any clock
does. When the wall clock steps back, id time stands still and the sequence carries on.
"""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from veery_mesh import Unavailable
from veery_servers.storage.database import Database

EPOCH_MS = 1288834974657
TIME_SHIFT = 22
# Above every id.
NEWEST = 2**63 - 1
_SEQUENCE_BITS = 12

_LEASE_MS = 60_000
_RENEW_MARGIN_MS = 5_000

_CLAIM = """
UPDATE snowflake_workers SET leased_until_ms = $2
WHERE id = (SELECT id FROM snowflake_workers WHERE leased_until_ms < $1 ORDER BY id LIMIT 1
            FOR UPDATE SKIP LOCKED)
RETURNING id"""
_RENEW = (
    "UPDATE snowflake_workers SET leased_until_ms = $3 WHERE id = $1 AND leased_until_ms = $2 RETURNING id"
)


class Snowflake(NamedTuple):
    unix_ms: int
    datacentre: int
    worker: int
    sequence: int


def decode(snowflake: int) -> Snowflake:
    unix_ms = (snowflake >> TIME_SHIFT) + EPOCH_MS
    return Snowflake(unix_ms, snowflake >> 17 & 31, snowflake >> 12 & 31, snowflake & 4095)


def first_id_at(unix_ms: int) -> int:
    return (unix_ms - EPOCH_MS) << TIME_SHIFT


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Minter:
    def __init__(self, db: Database, clock: Callable[[], int] = now_ms) -> None:
        self._db = db
        self._clock = clock
        self._leasing = asyncio.Lock()
        self._worker = -1
        self._leased_until_ms = 0
        self._ms = 0
        self._sequence = 0

    async def tick(self, *, above: int = 0) -> None:
        """Moves id time up to the clock, and past the id `above`. Call it before a run of `mint`."""
        ms = max(self._clock(), decode(above).unix_ms + 1, self._ms)
        if ms + _RENEW_MARGIN_MS > self._leased_until_ms:
            async with self._leasing:
                if ms + _RENEW_MARGIN_MS > self._leased_until_ms:
                    await self._lease(ms)
        self._move_to(ms)

    def mint(self) -> int:
        if self._sequence >> _SEQUENCE_BITS:
            self._move_to(self._ms + 1)
        assert self._ms <= self._leased_until_ms, "more ids were minted than one tick allows"
        self._sequence += 1
        return (self._ms - EPOCH_MS) << TIME_SHIFT | self._worker << _SEQUENCE_BITS | self._sequence - 1

    async def _lease(self, ms: int) -> None:
        until = ms + _LEASE_MS
        leased = await self._db.fetch(_RENEW, self._worker, self._leased_until_ms, until)
        if not leased and not (leased := await self._db.fetch(_CLAIM, ms, until)):
            raise Unavailable("all 1,024 Snowflake worker ids are leased", "NO_WORKER_ID")
        self._worker, self._leased_until_ms = leased[0]["id"], until
        # Ids rise even when the new worker number is lower.
        self._move_to(max(ms, self._ms + 1))

    def _move_to(self, ms: int) -> None:
        if ms > self._ms:
            self._ms, self._sequence = ms, 0
