"""Timeline's RPCs."""

import asyncio

from veery.api.timeline.v1 import timeline_pb2 as pb
from veery_mesh import InvalidArgument
from veery_servers.events.position import Position
from veery_servers.inputs.limits import MAX_IDS
from veery_servers.node import Node
from veery_servers.storage.snowflake import NEWEST
from veery_servers.timeline.first_pages import FirstPages
from veery_servers.timeline.home import HomeTimelines
from veery_servers.timeline.news import read_news
from veery_servers.timeline.tail import Tail
from veery_servers.timeline.thunder import Thunder


class Timeline:
    descriptor = pb.DESCRIPTOR.services_by_name["TimelineInternalService"]

    def __init__(self, node: Node) -> None:
        self._node = node
        self._follower = follower = node.follower
        self._thunder = Thunder(node)
        self._tail = Tail(follower.position)
        follower.on_record(self._tail.add)
        follower.on_reset(lambda: self._tail.restart(follower.position))
        self._homes = FirstPages(node, HomeTimelines(node, self._thunder, self._tail))

    async def read_homes(self, request: pb.ReadHomesRequest) -> pb.ReadHomesResponse:
        _check_limits(*[each.limit for each in request.ranges])
        await self._follower.reach_caller(request.position)
        response = pb.ReadHomesResponse()
        for ids, ended in await self._homes.read(request.ranges):
            response.slices.add(ids=ids, ended=ended)
        return response

    async def read_profiles(self, request: pb.ReadProfilesRequest) -> pb.ReadProfilesResponse:
        async def read(asked: pb.Range) -> pb.Slice:
            ids = await self._thunder.pull([asked.user_id], asked.before_id or NEWEST, asked.limit)
            return pb.Slice(ids=ids, ended=len(ids) < asked.limit)

        _check_limits(*[each.limit for each in request.ranges])
        await self._follower.reach_caller(request.position)
        return pb.ReadProfilesResponse(slices=await asyncio.gather(*map(read, request.ranges)))

    async def read_news(self, request: pb.ReadNewsRequest) -> pb.ReadNewsResponse:
        _check_limits(request.limit)
        await self._follower.reach_caller(request.until)
        relations = await self._node.caches.relations.get(request.user_id)
        after, until = Position.unpack(request.after), Position.unpack(request.until)
        ids, position = await read_news(self._node.db, self._tail, relations, after, until, request.limit)
        return pb.ReadNewsResponse(ids=ids, position=position.packed)

    async def read_thunder(self, request: pb.ReadThunderRequest) -> pb.ReadThunderResponse:
        _check_limits(request.limit)
        await self._follower.reach_caller(request.position)
        authors = (await self._node.caches.relations.get(request.user_id)).authors
        followed = authors[authors != request.user_id].tolist()
        return pb.ReadThunderResponse(ids=await self._thunder.held(followed, request.limit, request.above_id))


def _check_limits(*limits: int) -> None:
    if limits and not 0 < min(limits) <= max(limits) <= MAX_IDS:
        raise InvalidArgument(f"limit must be from 1 to {MAX_IDS:,}", "BAD_FIELD")
