"""Keeps a process's memory level with the event log.

A read that arrives at time t may use that memory if a catch-up that *began* after t minus the
lease has reached the head of every partition. Writers wait one lease after they commit. So a read
reflects every write that had returned, with no round trip while reads are frequent and with no
clocks to keep in step.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from math import inf
from time import monotonic

from veery.api.events.v1.events_pb2 import Event
from veery_mesh import Batcher, Error, Unavailable, span
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.events.relayed import Relayed
from veery_servers.events.stats import RELAYED_READS
from veery_servers.storage.database import Database
from veery_servers.telemetry.stats import LOG_LAG

_log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0
# While a stream waits for news.
_WATCHED_SECONDS = 0.05
# How long a read that may be stale waits for one that would not be.
_PATIENCE_SECONDS = 0.25


class Follower:
    def __init__(self, db: Database, start: log.Bounds, *, max_staleness: float = 0.0) -> None:
        self.position = start.heads
        self.lease = start.lease
        #: Empty unless the log is relayed through Kafka.
        self.relayed = Relayed()
        self._db = db
        self._max_staleness = max_staleness
        self._confirmed_at = -inf
        self._started_at = monotonic()
        LOG_LAG.of().read = self.lag
        self._catch_ups = Batcher(self._catch_up, max_size=100_000, max_waiting=100_000)
        self._advanced = asyncio.Event()
        self._watchers = 0
        self._watched = asyncio.Event()
        self._on_event: dict[int, list[Callable[[Event], object]]] = defaultdict(list)
        self._on_record: list[Callable[[log.Record], None]] = []
        self._on_reset: list[Callable[[], None]] = []

    def on_event(self, handler: Callable[[Event], object], *kinds: int) -> None:
        for kind in kinds:
            self._on_event[kind].append(handler)

    def on_record(self, handler: Callable[[log.Record], None]) -> None:
        self._on_record.append(handler)

    def on_reset(self, handler: Callable[[], None]) -> None:
        """`handler` drops what it remembers: the log has moved on without this process."""
        self._on_reset.append(handler)

    async def confirm(self) -> None:
        """Returns once memory reflects every write that had returned when it was called."""
        since = monotonic() - self.lease
        if self._confirmed_at <= since:
            with span("catch up"):
                await self._catch_ups.submit(since)

    async def confirm_or_degrade(self) -> bool:
        """Like `confirm`, but returns True instead of failing while the operator allows staleness."""
        if self._max_staleness and monotonic() - self._confirmed_at > self.lease:
            with suppress(Unavailable, TimeoutError):
                await asyncio.wait_for(self.confirm(), _PATIENCE_SECONDS)
                return False
            if monotonic() - self._confirmed_at < self._max_staleness:
                return True
        await self.confirm()
        return False

    async def reach(self, position: Position) -> bool:
        """Catches up to a position that another reader of the log has seen, if this log has it."""
        if not self.position.covers(position):
            await self._catch_ups.submit(monotonic())
        return self.position.covers(position)

    async def reach_caller(self, packed: bytes) -> None:
        """Keeps a caller from being given, and then keeping, an answer older than its own memory."""
        if not await self.reach(Position.unpack(packed)):
            raise Unavailable(
                "the database was restarted, restored or failed over during the call", "EPOCH_CHANGED"
            )

    async def carry_over(self, position: Position) -> Position:
        """A token's position in the current epoch, if Postgres has only been restarted since."""
        await self.confirm()
        epoch = self.position.epoch
        if position.epoch != epoch and await log.continues(self._db, position):
            return Position(epoch, position.offsets)
        return position

    async def read(self, start: Position) -> log.Chunk:
        """Like `log.read`, but asks Postgres only for the heads and for what Kafka has not brought."""
        records, reached = self.relayed.after(start)
        if not records:
            return await log.read(self._db, start)
        try:
            rest = await log.read(self._db, reached)
        except log.PositionLost:
            # Kafka may hold a history that Postgres has lost.
            self.relayed.clear()
            await self._end_epoch_unless_reached(reached)
            return await log.read(self._db, start)
        RELAYED_READS.of().value += sum(len(record.events) for record in records)
        return rest._replace(records=records + rest.records)

    async def wait_out_lease(self, since: float) -> None:
        """Returns once every process's reads reflect what had been committed by the time `since`."""
        with span("lease"):
            # A busy loop's sleep can end early, and it counts in whole milliseconds.
            while (left := since + self.lease - monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(left + 0.0005)

    def lag(self) -> float:
        """Seconds since the log's head was last reached."""
        return monotonic() - max(self._confirmed_at, self._started_at)

    async def wait_past(self, position: Position) -> None:
        self._watchers += 1
        self._watched.set()
        try:
            while position.covers(self.position):
                await self._advanced.wait()
        finally:
            self._watchers -= 1

    async def run(self) -> None:
        """Follows the log while no reads do, so that the next one has little to catch up on."""
        available = True
        while True:
            await asyncio.sleep(_WATCHED_SECONDS)
            if not self._watchers:
                self._watched.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._watched.wait(), _IDLE_SECONDS)
            try:
                await self._catch_ups.submit(
                    monotonic() - (_WATCHED_SECONDS if self._watchers else _IDLE_SECONDS)
                )
            except Error as error:
                if available:
                    _log.warning("%s", error)
                available = False
            else:
                if not available:
                    _log.warning("Postgres is back")
                available = True

    async def _catch_up(self, wanted: list[float]) -> list[None]:
        if self._confirmed_at <= max(wanted):
            began = monotonic()
            try:
                heads = await self._apply_next()
                while not self.position.covers(heads):
                    await self._apply_next()
            except log.PositionLost:
                await self._reset()
            self._confirmed_at = began
        return [None] * len(wanted)

    async def _apply_next(self) -> Position:
        chunk = await self.read(self.position)
        on_event = self._on_event
        for record in chunk.records:
            for event in record.events:
                for handler in on_event[event.kind]:
                    handler(event)
            for record_handler in self._on_record:
                record_handler(record)
        self._move_to(chunk.end)
        return chunk.heads

    async def _reset(self) -> None:
        await log.adopt_lineage(self._db)
        heads = await self._end_epoch_unless_reached(self.position)
        _log.warning(
            "Postgres was restarted or restored, or the event log was trimmed; dropping cached state"
        )
        self._move_to(heads)
        for handler in self._on_reset:
            handler()

    async def _end_epoch_unless_reached(self, seen: Position) -> Position:
        """Gives the heads. If they are short of a position that was seen, the log has gone back."""
        heads = (await log.bounds(self._db)).heads
        if heads.epoch == seen.epoch and not heads.covers(seen):
            await log.end_epoch(self._db, heads.epoch)
            heads = (await log.bounds(self._db)).heads
        return heads

    def _move_to(self, position: Position) -> None:
        if position is not self.position:
            self.position = position
            self._advanced.set()
            self._advanced = asyncio.Event()
