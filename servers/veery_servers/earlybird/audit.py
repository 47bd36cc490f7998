"""Compares a partition with Postgres.

Tweets are read before the index and, where the two differ, again after it. One that has the same revision
both times did not change in between, so the index should have agreed.
"""

from time import monotonic

import numpy as np

from veery.api.earlybird.v1 import audit_pb2 as pb
from veery.api.tweetypie.v1.tweetypie_pb2 import ScanTweetsRequest
from veery_servers.earlybird.segment import DEAD
from veery_servers.earlybird.service import Earlybird
from veery_servers.earlybird.shard import Shard
from veery_servers.searching.partitioning import partition_of
from veery_servers.storage.snowflake import NEWEST

_AT_ONCE = 4_000


class Audit(Earlybird):
    descriptor = pb.DESCRIPTOR.services_by_name["PartitionAuditInternalService"]

    async def audit_partition(self, request: pb.AuditPartitionRequest) -> pb.AuditPartitionResponse:
        node, target, before = self._node, request.target, request.before_id or NEWEST
        partition = await self._partition(target)
        page = await node.peers.tweetypie.ScanTweets(ScanTweetsRequest(before_id=before, limit=_AT_ONCE))
        await node.follower.wait_out_lease(monotonic())
        await node.follower.confirm()
        shard = await partition.current()
        response = pb.AuditPartitionResponse(next_before_id=page.next_before_id)
        if shard.lacks_any(page.next_before_id, before):
            # It is reading these from Postgres already.
            return response
        wanted = {
            id_
            for id_, author, *unwanted in zip(
                page.ids, page.author_ids, page.retweet_of_ids, page.deleted, strict=True
            )
            if not any(unwanted) and partition_of(author, target.partitions) == target.partition
        }
        suspects = sorted(wanted ^ _alive(shard, page.next_before_id, before))
        first, second = dict(zip(page.ids, page.revisions, strict=True)), dict[int, int]()
        for at in range(0, len(suspects), _AT_ONCE):
            asked = ScanTweetsRequest(ids=suspects[at : at + _AT_ONCE], limit=_AT_ONCE)
            again = await node.peers.tweetypie.ScanTweets(asked)
            second.update(zip(again.ids, again.revisions, strict=True))
        response.wrong_ids.extend(each for each in suspects if first.get(each) == second.get(each))
        if request.repair and response.wrong_ids:
            for index in shard.tiers.both():
                index.remove(np.array([each for each in response.wrong_ids if each not in wanted], np.int64))
            # A tweet that was deleted may have been undeleted since, so it is read again too.
            shard.unread += [each for each in response.wrong_ids if each in second]
            await partition.current()
        return response


def _alive(shard: Shard, lowest: int, before: int) -> set[int]:
    found: set[int] = set()
    for segment in (each for index in shard.tiers.both() for each in index.segments):
        if segment.oldest < before and segment.newest >= lowest:
            ids = segment.ids
            found.update(ids[(ids >= lowest) & (ids < before) & (segment.marks != DEAD)].tolist())
    return found
