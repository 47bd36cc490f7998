"""Delivers the log's entries to cached timelines.

It keeps no place of its own. Each bucket stores its position, and a delivery moves that only from
the value that it was made for. So the worker resumes where it stopped, repeats what Redis has lost,
and can run beside other workers. Reads never wait for it: they take the rest from the log's tail.

Workers divide the buckets by their places on a roster in Redis, which each signs every round. That
only saves work: two that disagree about a bucket, or a roster that is lost, do no harm.
"""

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery.api.events.v1.events_pb2 import KIND_ENTRY_REMOVED, KIND_TWEET_POSTED, Event
from veery_mesh import Batcher, Error, Unavailable, resumed
from veery_servers.checkpoints.store import Bucket
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.fanout.audiences import audience_cache
from veery_servers.fanout.grouping import Deliveries
from veery_servers.node import Node
from veery_servers.telemetry.stats import DELIVERIES, FANOUT_LAG

_log = logging.getLogger(__name__)

_DELIVERED = (KIND_TWEET_POSTED, KIND_ENTRY_REMOVED)
# A backlog of this many posts is delivered without waiting for the interval to end.
_BACKLOG = 1_000
# While an import brings more posts a second than this, delivery would fall behind and only slow it down.
_FLOOD = 4_000
# A rebuild costs about as much as delivering this many posts, and is done only if its user reads.
_POSTS_PER_REBUILD = 10
_LEAST_ABANDONED = 20_000
_AUDIENCES_AT_ONCE = 200
# Bounds a step's memory, and how long one script holds Redis.
_STEP_DELIVERIES = 400_000
# A worker that misses two rounds, and this long, loses its share.
_GRACE_SECONDS = 2.0


class _Step(NamedTuple):
    events: list[tuple[Event, NDArray[np.int64]]]
    end: Position


class Worker:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._store = node.checkpoints
        self._audiences = audience_cache(node)
        self._rounds = Batcher(self._deliver_everything, max_size=10_000)
        self._turn = asyncio.Lock()
        self._backlog = self._imported = 0
        self._backed_up = asyncio.Event()
        self._delivered = node.follower.position
        FANOUT_LAG.of().read = self._lag
        node.follower.on_event(self._count_post, KIND_TWEET_POSTED)

    async def run(self) -> None:
        interval = self._node.settings.fanout_interval
        own_share = partial(self._store.share_of, os.urandom(8), 2 * interval + _GRACE_SECONDS)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._backed_up.wait(), interval)
            self._backed_up.clear()
            is_flooded = self._imported > _FLOOD * max(interval, 1)
            self._backlog = self._imported = 0
            try:
                if self._node.settings.fanout_limit and not is_flooded:
                    await self._catch_up(own_share)
            except Error as error:
                # The stores log their own outages, and the next round resumes from the same place.
                _log.debug("delivery is put off: %s", error)

    async def drain(self) -> None:
        """Returns once every write that had returned is delivered, to the buckets of every worker."""
        if self._node.settings.fanout_limit:
            await self._rounds.submit(None)

    def _lag(self) -> int:
        if not self._node.settings.fanout_limit:
            return 0
        return max(0, sum(self._node.follower.position.offsets) - sum(self._delivered.offsets))

    def _count_post(self, event: Event) -> None:
        if event.imported:
            self._imported += 1
            return
        self._backlog += 1
        if self._backlog == _BACKLOG:
            self._backed_up.set()

    async def _deliver_everything(self, waiting: list[None]) -> list[None]:
        await self._catch_up(self._store.buckets)
        return waiting

    async def _catch_up(self, find: Callable[[list[Unavailable]], Awaitable[list[Bucket]]]) -> None:
        """Brings the buckets that `find` gives up to the log's head. Those that it can reach go on while
        part of a cluster is away, and then it fails.
        """
        async with self._turn:
            await self._node.follower.confirm()
            target = self._node.follower.position
            failed: dict[int, Unavailable] = {}
            while True:
                behind: dict[Position, list[Bucket]] = defaultdict(list)
                outages = list(failed.values())
                for bucket in await find(outages):
                    if bucket.number not in failed and not bucket.position.covers(target):
                        behind[bucket.position].append(bucket)
                if outages and not behind:
                    raise outages[0]
                self._delivered = min(behind, key=lambda position: sum(position.offsets), default=target)
                if not behind or target.epoch != self._node.follower.position.epoch:
                    return
                await self._advance(behind, failed)

    async def _advance(self, behind: dict[Position, list[Bucket]], failed: dict[int, Unavailable]) -> None:
        for start, buckets in behind.items():
            try:
                chunk = await self._node.follower.read(start)
            except log.PositionLost:
                chunk = None
            if not chunk or await self._rebuilding_is_cheaper(start, chunk):
                for bucket in buckets:
                    await self._store.drop(bucket)
                continue
            # Followers are read after the event, or one who followed just before it would be missed.
            await self._node.follower.reach_caller(chunk.heads.packed)
            with self._in_traces_of(chunk):
                async for step in self._steps(start, chunk):
                    buckets = await self._deliver(buckets, step, failed)

    async def _rebuilding_is_cheaper(self, start: Position, chunk: log.Chunk) -> bool:
        """Than catching up, as after a large import. The chunk is a sample of the backlog."""
        behind = sum(chunk.heads.offsets) - sum(start.offsets)
        if behind < _LEAST_ABANDONED:
            return False
        posts = behind * fmean(e.kind == KIND_TWEET_POSTED for record in chunk.records for e in record.events)
        return posts >= max(_LEAST_ABANDONED, _POSTS_PER_REBUILD * await self._store.most_timelines())

    def _in_traces_of(self, chunk: log.Chunk) -> ExitStack:
        """Gives the traced commits a span each. The last one's has the delivery's own spans."""
        spans, tracer = ExitStack(), self._node.tracer_of("fanout")
        posting = (r for r in chunk.records if r.traceparent and any(e.kind in _DELIVERED for e in r.events))
        for parent in dict.fromkeys(record.traceparent for record in posting):
            spans.enter_context(resumed("deliver", parent, tracer))
        return spans

    async def _steps(self, start: Position, chunk: log.Chunk) -> AsyncIterator[_Step]:
        placed = [
            (record.partition, offset, event)
            for record in chunk.records
            for offset, event in enumerate(record.events, record.after + 1)
            if event.kind in _DELIVERED
        ]
        events, size, offsets = [], 0, {}
        for at in range(0, len(placed), _AUDIENCES_AT_ONCE):
            some = placed[at : at + _AUDIENCES_AT_ONCE]
            if some[0][2].imported:
                await self._node.reads.give_way()
            audiences = await self._audiences.get_many([event.user_id for _, _, event in some])
            for (partition, offset, event), audience in zip(some, audiences, strict=True):
                events.append((event, audience.user_ids))
                size, offsets[partition] = size + len(audience.user_ids), offset
                if size >= _STEP_DELIVERIES:
                    yield _Step(events, start.moved(offsets))
                    events, size = [], 0
        # Buckets advance even when nothing is for them, or their readers' tails would only grow.
        yield _Step(events, chunk.end)

    async def _deliver(
        self, buckets: list[Bucket], step: _Step, failed: dict[int, Unavailable]
    ) -> list[Bucket]:
        """Gives the buckets that moved. The others had changed, and the next pass reads them again."""
        removed = {(e.tweet_id, e.user_id): users for e, users in step.events if e.kind == KIND_ENTRY_REMOVED}
        gone = {tweet_id for tweet_id, _ in removed}
        posts = {(e.tweet_id, e.user_id): users for e, users in step.events if e.tweet_id not in gone}
        numbers = [bucket.number for bucket in buckets]
        deliveries = Deliveries(list(posts), list(posts.values()), numbers)
        removals = Deliveries(list(removed), list(removed.values()), numbers) if removed else None
        DELIVERIES.of().value += deliveries.count
        moved, is_bulk = [], deliveries.count > _STEP_DELIVERIES // 4 and step.events[0][0].imported
        for bucket in buckets:
            if is_bulk:
                await self._node.reads.give_way()
            try:
                if removals:
                    await self._store.remove(*removals.in_bucket(bucket.number))
                moved.append(
                    await self._store.deliver(bucket, step.end, *deliveries.in_bucket(bucket.number))
                )
            except Unavailable as outage:
                failed[bucket.number] = outage
        return [bucket for bucket in moved if bucket]
