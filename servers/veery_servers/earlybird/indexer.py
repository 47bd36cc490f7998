"""Keeps a shard level with the event log, and fills its gaps.

An event only says which tweet to read again. So events may come twice or in any order, and a tweet
that is read early is simply read again.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic

import numpy as np

from veery.api.events.v1 import events_pb2 as events
from veery.api.tweetypie.v1.tweetypie_pb2 import ScanTweetsRequest, ScanTweetsResponse
from veery_servers.earlybird.documents import documents
from veery_servers.earlybird.shard import Shard
from veery_servers.earlybird.stats import INDEXED
from veery_servers.events import log
from veery_servers.node import Node
from veery_servers.searching.partitioning import partition_of
from veery_servers.storage.snowflake import now_ms

# The loop serves nothing else while these are analysed.
_READ_AT_ONCE = 500
_FILLED_AT_ONCE = 4_000
_REVISIONS = (
    events.KIND_TWEET_EDITED,
    events.KIND_TWEET_DELETED,
    events.KIND_TWEET_UNDELETED,
    events.KIND_TWEET_PURGED,
)
_ROW_WAIT_SECONDS = 2.0


class Indexer:
    def __init__(self, node: Node, partition: int, shard: Shard) -> None:
        self.shard = shard
        self._node = node
        self._partition = partition
        self._changing = asyncio.Lock()

    async def catch_up(self) -> None:
        """To where the process's follower is. It raises `PositionLost` if the log does not lead there."""
        shard, follower = self.shard, self._node.follower
        target = follower.position
        while shard.unread or not shard.position.covers(target):
            async with self._changing:
                if shard.unread:
                    await self._read(dict.fromkeys(shard.unread[:_FILLED_AT_ONCE], 1))
                    del shard.unread[:_FILLED_AT_ONCE]
                elif shard.position.epoch != target.epoch:
                    await self._carry_over()
                    target = follower.position
                elif not shard.position.covers(target):
                    await self._apply_next()

    async def mend(self) -> None:
        """Does a little of what searches do not wait for."""
        shard = self.shard
        async with self._changing:
            if shard.tiers.moving:
                await self._read(dict.fromkeys(shard.tiers.misplaced(_FILLED_AT_ONCE), 1))
            elif shard.gaps:
                await self._narrow_gap()

    async def save(self) -> None:
        async with self._changing:
            await self.shard.save()

    async def _carry_over(self) -> None:
        follower = self._node.follower
        # So that the follower asks Postgres anew.
        await follower.wait_out_lease(monotonic())
        carried = await follower.carry_over(self.shard.position)
        if carried == self.shard.position and not await follower.reach(carried):
            raise log.PositionLost("the index is of another database, or of history that was lost")
        self.shard.position = carried

    async def _apply_next(self) -> None:
        shard = self.shard
        try:
            chunk = await log.read(self._node.db, shard.position)
        except log.PositionLost:
            epoch = shard.position.epoch
            await self._carry_over()
            if shard.position.epoch == epoch:
                raise
            return
        revisions: dict[int, int] = {}
        counts: dict[int, int] = {}
        accounts = set()
        for event in (event for record in chunk.records for event in record.events):
            kind, tweet_id = event.kind, event.tweet_id
            if kind == events.KIND_TWEET_COUNTS_CHANGED:
                counts[tweet_id] = max(event.version, counts.get(tweet_id, 0))
            elif kind == events.KIND_TWEET_POSTED and self._owns(event.user_id):
                revisions.setdefault(tweet_id, 1)
            elif kind in _REVISIONS and self._owns(event.user_id):
                revisions[tweet_id] = max(event.version, revisions.get(tweet_id, 0))
            elif kind in (events.KIND_USER_UPDATED, events.KIND_USER_DELETED) and self._owns(event.user_id):
                accounts.add(event.user_id)
            elif kind == events.KIND_REINDEX_REQUESTED:
                shard.is_outdated = True
        # Cached accounts are only as current as the follower.
        await self._node.follower.reach_caller(chunk.end.packed)
        await self._read(revisions)
        await self._read_likes(counts)
        protected = await self._protected(accounts)
        shard.tiers.moving.update((account, account in protected) for account in accounts)
        shard.position = chunk.end

    async def _narrow_gap(self) -> None:
        gaps = self.shard.gaps
        low, high = gaps[0]
        request = ScanTweetsRequest(before_id=high, limit=_FILLED_AT_ONCE)
        found = await self._node.peers.tweetypie.ScanTweets(request)
        rows = zip(found.ids, found.author_ids, found.retweet_of_ids, found.deleted, strict=True)
        ids = [
            id_ for id_, author, *unwanted in rows if id_ > low and not any(unwanted) and self._owns(author)
        ]
        await self._read(dict.fromkeys(self.shard.tiers.lacks(np.array(ids, np.int64)).tolist(), 1))
        gaps[:1] = [(low, found.next_before_id)] if found.next_before_id > low else []

    async def _read(self, revisions: dict[int, int]) -> None:
        shard = self.shard
        async for scanned in self._scan(revisions, with_content=True):
            protected = await self._protected(set(scanned.author_ids))
            await shard.seal_full(leaving=1)
            found = list(documents(scanned))[::-1]
            shard.tiers.put(np.array(scanned.ids[:], np.int64), found, protected)
            shard.hashtags.add((each for each in found if each.author_id not in protected), now_ms())
            INDEXED.of().value += len(found)

    async def _read_likes(self, versions: dict[int, int]) -> None:
        for tweet_id in self.shard.tiers.lacks(np.array(list(versions), np.int64)).tolist():
            del versions[tweet_id]
        async for scanned in self._scan(versions, with_content=False):
            for index in self.shard.tiers.both():
                index.set_likes(np.array(scanned.ids[:], np.int64), np.array(scanned.likes[:], np.int64))

    async def _scan(
        self, versions: dict[int, int], *, with_content: bool
    ) -> AsyncIterator[ScanTweetsResponse]:
        """Reads tweets, oldest first, until each has at least this version of its content or counts."""
        ids = sorted(versions)
        for at in range(0, len(ids), _READ_AT_ONCE):
            if at:
                await self._node.reads.give_way()
            wanted, give_up_at = ids[at : at + _READ_AT_ONCE], 0.0
            while wanted:
                request = ScanTweetsRequest(ids=wanted, limit=len(wanted) + 1, with_content=with_content)
                yield (scanned := await self._node.peers.tweetypie.ScanTweets(request))
                found = dict(
                    zip(
                        scanned.ids,
                        scanned.revisions if with_content else scanned.counts_versions,
                        strict=True,
                    )
                )
                wanted = [each for each in wanted if found.get(each, 0) < versions[each]]
                if wanted and wanted[-1] >= scanned.next_before_id:
                    # On a sharded database an event can be visible before its row.
                    if monotonic() > (give_up_at := give_up_at or monotonic() + _ROW_WAIT_SECONDS):
                        raise log.PositionLost(f"tweet {wanted[-1]} is older than its event")
                    await asyncio.sleep(0.01)

    async def _protected(self, accounts: Iterable[int]) -> set[int]:
        standings = await self._node.caches.standings.get_many(ids := list(accounts))
        pairs = zip(ids, standings, strict=True)
        return {id_ for id_, each in pairs if each.protected or each.suspended or not each.id}

    def _owns(self, author: int) -> bool:
        return partition_of(author, self._node.settings.search_partitions) == self._partition
