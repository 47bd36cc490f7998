"""Earlybird-root's RPCs."""

from veery.api.earlybird.v1.earlybird_pb2 import DescribePartitionRequest, Lookup
from veery.api.earlybird_root.v1 import earlybird_root_pb2 as pb
from veery_mesh import Error, InvalidArgument, batch_response
from veery_servers.earlybird_root.accounts import find_accounts
from veery_servers.earlybird_root.merging import look_up
from veery_servers.earlybird_root.reindexing import Reindex, ReindexDraft
from veery_servers.earlybird_root.scatter import Partitions
from veery_servers.earlybird_root.trends import Trends
from veery_servers.earlybird_root.tweets import TweetSearch
from veery_servers.earlybird_root.walk import Walk
from veery_servers.events.writer import Writer
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.node import Node

_MOST_RECENT = 2_000


class Search:
    descriptor = pb.DESCRIPTOR.services_by_name["SearchService"]

    def __init__(self, node: Node, partitions: Partitions) -> None:
        self._node = node
        self._partitions = partitions
        self._tweets = TweetSearch(node, partitions)
        self._writer = Writer(node.db, node.follower, ReindexDraft.load)
        self._trends = Trends(node, partitions)

    async def batch_search(self, batch: pb.BatchSearchRequest) -> pb.BatchSearchResponse:
        limits.check_count("requests", batch.requests, limits.MAX_BATCHED_READS)
        is_stale = await self._node.follower.confirm_or_degrade()
        viewers = await self._node.caches.users.get_many([request.viewer_id for request in batch.requests])
        walks: list[Walk | Error] = []
        for request, viewer in zip(batch.requests, viewers, strict=True):
            try:
                if not viewer.id:
                    raise no_such_user("viewer_id", request.viewer_id)
                walks.append(Walk(request, self._node.cipher))
            except Error as refusal:
                walks.append(refusal)
        await self._tweets.fill([each for each in walks if isinstance(each, Walk)])
        results = [
            each
            if isinstance(each, Error)
            else each.response(pb.SearchResponse, degraded=is_stale or each.degraded)
            for each in walks
        ]
        return batch_response(pb.BatchSearchResponse, results)

    async def search_users(self, request: pb.SearchUsersRequest) -> pb.SearchUsersResponse:
        limit = limits.page_size(request.limit, field="limit")
        return pb.SearchUsersResponse(
            users=await find_accounts(self._node, request.viewer_id, request.prefix, limit)
        )

    async def get_trends(self, request: pb.GetTrendsRequest) -> pb.GetTrendsResponse:
        limit, found = limits.page_size(request.limit, field="limit"), await self._trends.current()
        return pb.GetTrendsResponse(trends=found.trends[:limit], degraded=found.degraded)

    async def reindex(self, request: pb.ReindexRequest) -> pb.ReindexResponse:
        await self._writer.write(0, request, Reindex.prepare())
        return pb.ReindexResponse()

    async def get_index_status(self, _: pb.GetIndexStatusRequest) -> pb.GetIndexStatusResponse:
        await self._node.follower.confirm()
        described = await self._partitions.ask(
            lambda stub, target: stub.DescribePartition(DescribePartitionRequest(target=target)),
            needs_all=True,
        )
        return pb.GetIndexStatusResponse(partitions=described)


class EarlybirdRootInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["EarlybirdRootInternalService"]

    def __init__(self, node: Node, partitions: Partitions) -> None:
        self._follower = node.follower
        self._partitions = partitions

    async def recent_by_authors(self, request: pb.RecentByAuthorsRequest) -> pb.RecentByAuthorsResponse:
        if not 0 < request.limit <= _MOST_RECENT:
            raise InvalidArgument(f"limit must be from 1 to {_MOST_RECENT:,}", "BAD_FIELD")
        await self._follower.reach_caller(request.position)
        if not request.author_ids:
            return pb.RecentByAuthorsResponse()
        lookup = Lookup(author_ids=request.author_ids, limit=request.limit, with_details=True)
        (found,) = await look_up(self._partitions, [lookup])
        return pb.RecentByAuthorsResponse(
            ids=found.ids, author_ids=found.details("author_ids"), degraded=found.degraded
        )
