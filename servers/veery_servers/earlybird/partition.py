"""One replica of a partition: the shard that it serves from, and the work that keeps it right."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from time import monotonic

import numpy as np

from veery_mesh import Error, Unavailable
from veery_servers.earlybird import folders
from veery_servers.earlybird.compaction import next_compaction
from veery_servers.earlybird.indexer import Indexer
from veery_servers.earlybird.postings import Unpacked
from veery_servers.earlybird.shard import Shard, Workshop
from veery_servers.earlybird.stats import REBUILDING
from veery_servers.earlybird.tiers import realtime_floor
from veery_servers.events import log
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms

_log = logging.getLogger(__name__)

# Searches do not wait for it: they catch up by themselves.
_INDEX_SECONDS = 1.0
_UPKEEP_SECONDS = 60.0
_FAULT_SECONDS = 10.0
# So long after a gap appears, searches wait for it to be filled instead of being `degraded`.
_GAP_PATIENCE_SECONDS = 5.0


class Partition:
    def __init__(self, node: Node, number: int, unpacked: Unpacked) -> None:
        self._node = node
        self._number = number
        self._unpacked = unpacked
        self._live: Indexer | None = None
        self._next: Indexer | None = None
        self._workshop: Workshop | None = None
        self._fault = ""
        self._woken = asyncio.Event()
        self._patient_until = np.inf
        self._saved = b""
        self._caught_up_at = -np.inf
        self._checks = count()
        REBUILDING.of(str(number)).read = lambda: float(not self._live or bool(self._live.shard.gaps))

    async def current(self) -> Shard:
        """The shard, once it has all that the process's follower has. It may have gaps."""
        while True:
            if live := self._live:
                if await self._caught_up(live) and not (
                    live.shard.gaps and monotonic() < self._patient_until
                ):
                    return live.shard
            elif self._fault:
                raise Unavailable(f"the search index cannot be used: {self._fault}", "INDEX_UNAVAILABLE")
            self._woken.set()
            await asyncio.sleep(0.01)

    async def current_or_stale(self) -> tuple[Shard, bool]:
        """Like `current`, but gives True instead of failing while the operator allows staleness."""
        try:
            return await self.current(), False
        except Unavailable:
            if self._live and monotonic() - self._caught_up_at < self._node.settings.max_staleness:
                return self._live.shard, True
            raise

    def is_rebuilding(self, shard: Shard) -> bool:
        return bool(shard.gaps or shard.is_outdated or self._next)

    async def run(self) -> None:
        settings = self._node.settings
        replicas = settings.folder("search") / f"{self._number}-of-{settings.search_partitions}"
        while True:
            try:
                with folders.first_free(replicas) as folder, ThreadPoolExecutor(1, "earlybird") as thread:
                    size = settings.search_segment_size
                    self._workshop = Workshop(folder, thread, self._unpacked, size)
                    await self._serve(self._workshop)
            except OSError as error:
                self._note_fault(error)
                await asyncio.sleep(_INDEX_SECONDS)

    async def _serve(self, workshop: Workshop) -> None:
        shard = await workshop.do(lambda: Shard.open(workshop))
        self._serve_from(shard or Shard(workshop, self._node.follower.position))
        upkeep_at = monotonic() + _UPKEEP_SECONDS
        while True:
            try:
                if monotonic() > upkeep_at:
                    upkeep_at = monotonic() + _UPKEEP_SECONDS
                    await self._keep_up()
                    await workshop.do(lambda: folders.tidy(workshop.folder))
                is_busy = await self._work()
                self._fault = ""
            except Exception as error:
                # Also what a damaged file may cause, which the upkeep will find.
                is_busy = False
                self._note_fault(error)
                await asyncio.sleep(0.1 if isinstance(error, Error) else _FAULT_SECONDS)
            if not is_busy:
                self._woken.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_INDEX_SECONDS):
                        await self._woken.wait()

    async def _keep_up(self) -> None:
        """Checks one segment's files, compacts some, and saves."""
        assert self._live
        live = self._live
        shard, floor = live.shard, realtime_floor()
        shard.hashtags.add((), now_ms())
        if sealed := shard.sealed():
            await shard.check(*sealed[next(self._checks) % len(sealed)])
        for index in shard.tiers.both():
            # Damage must not be copied into a file whose checksum is good.
            for segment in (chosen := next_compaction(index.sealed())):
                await shard.check(index, segment)
            await shard.compact(index, chosen)
        for _, segment in shard.sealed():
            if segment.newest < floor:
                segment.release_memory()
        if (
            shard.gaps
            or self._saved != shard.position.packed
            or not all(s.marks_path for _, s in shard.sealed())
        ):
            await self._save(live)

    async def _work(self) -> bool:
        """Tells whether there is more to do at once."""
        assert self._live
        assert self._workshop
        live = self._live
        if not await self._caught_up(live):
            return True
        shard = live.shard
        if shard.is_outdated and not self._next:
            self._next = Indexer(self._node, self._number, Shard(self._workshop, shard.position))
        had_gaps = bool(shard.gaps)
        await live.mend()
        if await shard.seal_full() or (had_gaps and not shard.gaps):
            await self._save(live)
        if (successor := self._next) and await self._caught_up(successor):
            await successor.mend()
            await successor.shard.seal_full()
            if not successor.shard.gaps and self._next is successor:
                self._live, self._next = successor, None
                await self._save(successor)
        return bool(self._next or shard.gaps or shard.tiers.moving or self._live.shard.is_outdated)

    async def _caught_up(self, indexer: Indexer) -> bool:
        try:
            await indexer.catch_up()
        except log.PositionLost:
            assert self._workshop
            if indexer is self._live:
                _log.warning("the event log does not go on from the search index; building the index again")
                self._serve_from(Shard(self._workshop, self._node.follower.position))
            self._next = None
            return False
        except OSError as error:
            raise Unavailable(f"the search index cannot be written: {error}", "INDEX_UNAVAILABLE") from None
        if indexer is self._live:
            self._caught_up_at = monotonic()
        return True

    async def _save(self, live: Indexer) -> None:
        position = live.shard.position
        await live.save()
        self._saved = position.packed
        if not self._next and live is self._live:
            await live.shard.remove_others()

    def _serve_from(self, shard: Shard) -> None:
        self._live = Indexer(self._node, self._number, shard)
        self._patient_until = monotonic() + _GAP_PATIENCE_SECONDS

    def _note_fault(self, error: Exception) -> None:
        if not self._fault:
            _log.warning("the search index is not being kept up: %s", error)
        self._fault = str(error)
