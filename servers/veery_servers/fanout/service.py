"""Fanout's RPCs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

from veery.api.earlybird_root.v1.earlybird_root_pb2 import GetIndexStatusRequest
from veery.api.earlybird_root.v1.earlybird_root_pb2_grpc import SearchServiceStub
from veery.api.fanout.v1 import fanout_pb2 as pb
from veery.api.ranker.v1.ranker_pb2 import CatchUpRequest
from veery.api.ranker.v1.ranker_pb2_grpc import RankerInternalServiceStub
from veery_mesh import Unavailable
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.fanout.worker import Worker
from veery_servers.inputs import tokens
from veery_servers.node import Node

_QUERY = "events"


class Fanout:
    descriptor = pb.DESCRIPTOR.services_by_name["FanoutService"]

    def __init__(self, node: Node, worker: Worker) -> None:
        self._node = node
        self._worker = worker
        self._ranker = RankerInternalServiceStub(node.peers.channel)
        self._search = SearchServiceStub(node.peers.channel)

    async def drain(self, _: pb.DrainRequest) -> pb.DrainResponse:
        await asyncio.gather(
            self._worker.drain(),
            _if_deployed(lambda: self._search.GetIndexStatus(GetIndexStatusRequest())),
            _if_deployed(lambda: self._ranker.CatchUp(CatchUpRequest())),
        )
        return pb.DrainResponse()

    async def stream_events(self, request: pb.StreamEventsRequest) -> AsyncIterator[pb.StreamEventsResponse]:
        db = self._node.db
        if request.resume_token:
            position = Position.unpack(tokens.unseal(_QUERY, request.resume_token, "resume_token"))
        else:
            bounds = await log.bounds(db)
            position = bounds.oldest if request.from_start else bounds.heads
        position = await self._node.follower.carry_over(position)
        chunk = await log.read(db, position)
        yield pb.StreamEventsResponse(resume_token=tokens.seal(_QUERY, position.packed))
        while True:
            for record in chunk.records:
                position = position.moved({record.partition: record.after + len(record.events)})
                yield pb.StreamEventsResponse(
                    events=record.events,
                    traceparent=record.traceparent,
                    resume_token=tokens.seal(_QUERY, position.packed),
                )
            if position.covers(chunk.heads):
                await self._node.follower.wait_past(position)
            position = await self._node.follower.carry_over(position)
            chunk = await log.read(db, position)


async def _if_deployed(call: Callable[[], Awaitable[object]]) -> None:
    try:
        await call()
    except Unavailable as error:
        if error.reason != "NO_PEER":
            raise
