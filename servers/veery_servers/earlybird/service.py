"""Earlybird's RPCs."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from time import monotonic
from typing import TypeVar

import numpy as np

from veery.api.earlybird.v1 import earlybird_pb2 as pb
from veery_mesh import FailedPrecondition, InvalidArgument
from veery_servers.earlybird import hashtags
from veery_servers.earlybird.partition import Partition
from veery_servers.earlybird.segment import Ids
from veery_servers.earlybird.tiers import realtime_floor
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.searching.clauses import Authors, Clause
from veery_servers.searching.operators import Accounts
from veery_servers.searching.parser import parse
from veery_servers.storage.snowflake import NEWEST, first_id_at

T = TypeVar("T")

_TURN_SECONDS = 0.01
_LAST_MS = 2**41


class Earlybird:
    descriptor = pb.DESCRIPTOR.services_by_name["EarlybirdInternalService"]

    def __init__(self, node: Node, partitions: Mapping[int, Partition]) -> None:
        self._node = node
        self._partitions = partitions

    async def search_partition(self, request: pb.SearchPartitionRequest) -> pb.SearchPartitionResponse:
        limits.check_count("lookups", request.lookups, limits.MAX_BATCHED_READS)
        partition = await self._partition(request.target)
        shard, is_stale = await partition.current_or_stale()
        viewers = await self._node.caches.relations.get_many([each.viewer_id for each in request.lookups])
        response = pb.SearchPartitionResponse()
        async for lookup, viewer in _in_turns(zip(request.lookups, viewers, strict=True)):
            limits.row_limit(lookup.limit)
            clause, readable = _wanted(lookup, viewer.authors)
            answer = response.answers.add()
            shard.tiers.search(clause, readable, lookup, self._node.settings.search_budget, answer)
            answer.partial = is_stale
            if shard.gaps:
                floor = max(answer.public.floor, answer.protected.floor)
                answer.partial |= shard.lacks_any(floor, lookup.before_id or NEWEST)
        return response

    async def count_hashtags(self, request: pb.CountHashtagsRequest) -> pb.CountHashtagsResponse:
        limits.check_count("hashtags", request.hashtags, limits.MAX_IDS)
        if not 0 <= request.now_ms < _LAST_MS:
            raise InvalidArgument("now_ms is out of range", "BAD_FIELD")
        shard = await (await self._partition(request.target)).current()
        now = request.now_ms
        response = pb.CountHashtagsResponse(hourly_tweets=hashtags.hourly_tweets(shard.tiers, now))
        async for hashtag in _in_turns(request.hashtags or shard.hashtags.most_used(now)):
            response.counts.append(hashtags.count(shard.tiers, hashtag, now))
        response.partial = shard.lacks_any(
            first_id_at(request.now_ms - hashtags.HOURS * hashtags.HOUR_MS), NEWEST
        )
        return response

    async def describe_partition(self, request: pb.DescribePartitionRequest) -> pb.DescribePartitionResponse:
        partition = await self._partition(request.target)
        shard = await partition.current()
        archived = shard.tiers.public.count_below(realtime_floor() + 1)
        return pb.DescribePartitionResponse(
            realtime_tweets=shard.tiers.public.count() - archived,
            protected_tweets=shard.tiers.protected.count(),
            archived_tweets=archived,
            sealed_segments=len(shard.sealed()),
            sealed_bytes=sum(segment.size() for _, segment in shard.sealed()),
            rebuilding=partition.is_rebuilding(shard),
        )

    async def _partition(self, target: pb.Target) -> Partition:
        partitions = self._node.settings.search_partitions
        if target.partitions != partitions or target.partition not in self._partitions:
            raise FailedPrecondition(
                f"this Earlybird has {list(self._partitions)} of {partitions} partitions, not "
                f"{target.partition} of {target.partitions}: check VEERY_SEARCH_PARTITIONS and VEERY_PEERS",
                "WRONG_PARTITION",
            )
        await self._node.follower.reach_caller(target.position)
        return self._partitions[target.partition]


async def _in_turns(work: Iterable[T]) -> AsyncIterator[T]:
    """Lets the loop serve others now and then."""
    turn_ends = monotonic() + _TURN_SECONDS
    for each in work:
        yield each
        if monotonic() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = monotonic() + _TURN_SECONDS


def _wanted(lookup: pb.Lookup, own_and_followed: Ids) -> tuple[Clause, Ids]:
    """What to match, and whose protected tweets may be among it."""
    if lookup.author_ids:
        authors = np.unique(np.array(lookup.author_ids[:], np.int64))
        return Authors(authors), authors
    accounts = Accounts(
        lambda handle: lookup.account_ids.get(handle, 0),
        lambda: own_and_followed[own_and_followed != lookup.viewer_id],
    )
    return parse(lookup.query, accounts), own_and_followed
