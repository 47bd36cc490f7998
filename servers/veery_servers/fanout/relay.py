"""Copies the event log to Kafka, in order and at least once.

One process at a time does so, under a lease in Postgres. It stores how far it has come each time it
renews the lease, and its successor repeats the rest.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from veery_mesh import Error
from veery_servers.events import kafka, log
from veery_servers.events.follower import Follower
from veery_servers.events.position import Position
from veery_servers.events.stats import RELAY_LAG
from veery_servers.events.topic import Topic
from veery_servers.storage.database import Database

_log = logging.getLogger(__name__)

_LEASE_SECONDS = 6
_RENEW_SECONDS = 2.0
_GATHER_SECONDS = 0.02

# Offsets are stored only by the holder, and only in their epoch: a restored log may not have come as far.
_CLAIM = f"""
INSERT INTO log_relays AS r VALUES ($1, '{{}}', $2, now() + interval '{_LEASE_SECONDS} s')
ON CONFLICT (topic) DO UPDATE SET holder = $2, leased_until = excluded.leased_until,
    offsets = CASE WHEN r.holder = $2 AND $3 = {log.EPOCH} THEN $4 ELSE r.offsets END
WHERE r.holder = $2 OR r.leased_until < now()
RETURNING (SELECT epoch FROM log_state), offsets"""


class Relay:
    def __init__(self, db: Database, follower: Follower, topic: Topic) -> None:
        self._db = db
        self._follower = follower
        self._topic = topic
        self._name = secrets.randbits(63)
        # None while another process has the lease.
        self._relayed: Position | None = None
        RELAY_LAG.of().read = self._lag

    async def run(self) -> None:
        await kafka.through_outages(self._relay, "the log is not relayed")

    def _lag(self) -> int:
        return (
            max(0, sum(self._follower.position.offsets) - sum(self._relayed.offsets)) if self._relayed else 0
        )

    async def _relay(self, working: Callable[[], None]) -> None:
        async with kafka.publishing(self._topic, len(self._follower.position.offsets)) as publish:
            working()
            while True:
                try:
                    await self._hold_one_term(publish)
                except Error as error:
                    # Postgres's outages are logged by the follower.
                    _log.debug("relaying is put off: %s", error)
                    await asyncio.sleep(_RENEW_SECONDS / 4)

    async def _hold_one_term(self, publish: kafka.Publish) -> None:
        ends = monotonic() + _RENEW_SECONDS
        self._relayed = await self._claim()
        if not self._relayed:
            await asyncio.sleep(_RENEW_SECONDS)
        while self._relayed and monotonic() < ends:
            try:
                chunk = await log.read(self._db, self._relayed)
            except log.PositionLost:
                await self._find_place(self._relayed)
                return
            await publish(chunk.end.epoch, chunk.records)
            self._relayed = chunk.end
            if not chunk.records:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._follower.wait_past(chunk.end), ends - monotonic())
            elif chunk.end == chunk.heads:
                await asyncio.sleep(_GATHER_SECONDS)

    async def _claim(self) -> Position | None:
        epoch, offsets = (self._relayed.epoch, self._relayed.offsets) if self._relayed else (None, None)
        claimed = await self._db.fetch(_CLAIM, self._topic.name, self._name, epoch, offsets)
        if not claimed:
            return None
        ((epoch, offsets),) = claimed
        return Position(epoch, tuple(offsets)) if offsets else (await log.bounds(self._db)).oldest

    async def _find_place(self, lost: Position) -> None:
        """In a new epoch the stored offsets hold, as they were restored with the log. In the same one the
        log has been trimmed, or put back by hand.
        """
        await self._follower.confirm()
        oldest, heads, _ = await log.bounds(self._db)
        if lost.epoch == heads.epoch:
            _log.warning("the event log no longer has the relay's place, so Kafka's consumers will see a gap")
            kept = map(min, map(max, lost.offsets, oldest.offsets), heads.offsets)
            self._relayed = oldest.moved(dict(enumerate(kept)))
