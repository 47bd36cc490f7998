"""Ranker's internal RPCs."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from veery.api.ranker.v1 import ranker_pb2 as pb
from veery_mesh import InvalidArgument
from veery_servers.events.writer import Writer
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.ranker import queries, scoring
from veery_servers.ranker.draft import RankerChange
from veery_servers.ranker.live import LiveEngine
from veery_servers.ranking import Models, UnreadableModels, View

T = TypeVar("T")

_MOST_PARTS = 256
# Some will turn out not to be nameable.
_ENGAGERS = 4


class RankerInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["RankerInternalService"]

    def __init__(self, node: Node, writer: Writer[RankerChange], engine: LiveEngine) -> None:
        self._node = node
        self._writer = writer
        self._engine = engine

    async def rank(self, request: pb.RankRequest) -> pb.RankResponse:
        settings = self._node.settings
        await self._node.follower.reach_caller(request.position)
        is_level = await self._engine.try_to_catch_up(settings.for_you_timeout / 2)
        response = await self._viewing(request.user_id, lambda view: scoring.rank(view, request, settings))
        response.degraded = not is_level or self._engine.lacks_models
        return response

    async def find_engagers(self, request: pb.FindEngagersRequest) -> pb.FindEngagersResponse:
        limits.check_count("tweet_ids", ids := request.tweet_ids[:], limits.MAX_IDS)
        found = await self._viewing(request.user_id, lambda view: view.social_proof(ids, most=_ENGAGERS))
        return pb.FindEngagersResponse(
            engagers={
                tweet: pb.Accounts(user_ids=users) for tweet, users in zip(ids, found, strict=True) if users
            }
        )

    async def load_feedback(self, request: pb.LoadFeedbackRequest) -> pb.LoadFeedbackResponse:
        return await queries.feedback(self._node.db, request.user_id)

    async def catch_up(self, _: pb.CatchUpRequest) -> pb.CatchUpResponse:
        await self._node.follower.confirm()
        await self._engine.catch_up()
        return pb.CatchUpResponse()

    async def import_models(self, request: pb.ImportModelsRequest) -> pb.ImportModelsResponse:
        db, upload_id = self._node.db, request.upload_id
        if not upload_id or not 0 <= request.part < _MOST_PARTS:
            raise InvalidArgument(f"upload_id must be set, and part from 0 to {_MOST_PARTS - 1}", "BAD_FIELD")
        await queries.add_part(db, upload_id, request.part, request.content)
        if request.last:
            try:
                await asyncio.to_thread(Models.from_bytes, await queries.upload(db, upload_id))
            except UnreadableModels:
                raise InvalidArgument("content is not models that this Veery reads", "BAD_MODELS") from None
            change = RankerChange(lambda draft: draft.use_models(upload_id, request.replaced_version))
            await self._writer.write_bulk(change)
        return pb.ImportModelsResponse()

    async def _viewing(self, user_id: int, work: Callable[[View], T]) -> T:
        authors = (await self._node.caches.relations.get(user_id)).authors
        followed = authors[authors != user_id]
        return await self._engine.use(lambda engine: work(engine.view(user_id, followed, time.time())))
