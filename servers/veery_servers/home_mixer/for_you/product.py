"""Serves a page of For You: picks its tweets, stores that, and shows what was stored."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

from veery.api.home_mixer.v1.home_mixer_pb2 import GetForYouRequest
from veery.api.home_mixer.v1.walks_pb2 import ServedPage, Snapshot
from veery.api.ranker.v1.ranker_pb2 import FindEngagersRequest
from veery.api.ranker.v1.ranker_pb2_grpc import RankerInternalServiceStub
from veery.api.types.v1.types_pb2 import Item, Page
from veery_mesh import span
from veery_servers.home_mixer.for_you import reasons
from veery_servers.home_mixer.for_you.context import Context, age_floor
from veery_servers.home_mixer.for_you.filling import Filling
from veery_servers.home_mixer.for_you.filters import passing
from veery_servers.home_mixer.for_you.memory import Memory
from veery_servers.home_mixer.for_you.patience import Patience
from veery_servers.home_mixer.for_you.place import Place
from veery_servers.home_mixer.for_you.ranking import rank
from veery_servers.home_mixer.for_you.stages import Stages
from veery_servers.home_mixer.for_you.stores import ServedPages, Snapshots, packed, unpacked
from veery_servers.housekeeping.rounds import repeat
from veery_servers.hydration import render
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms


class ForYou:
    def __init__(self, node: Node) -> None:
        self.stages = Stages(node.settings)
        self.patience = Patience(node.settings.for_you_timeout)
        self._node = node
        self._memory = Memory(node)
        self._served = ServedPages(node)
        node.keep_running(
            repeat("served_pages", self._served.forget_some, node.settings.housekeeping_interval)
        )
        self._snapshots = Snapshots(node)
        self._ranker = RankerInternalServiceStub(node.peers.channel)

    async def page(self, request: GetForYouRequest) -> Page:
        viewer_id, size = request.viewer_id, limits.page_size(request.page_size)
        place = Place.of(viewer_id, request.page_token, request.walk_id, now_ms())
        context, page = await self.recall(viewer_id, place, size)
        if not page:
            page = await self._pick(context, place, size, first=not request.page_token)
            if page.picks.ids:
                page = await self._served.write(viewer_id, place, size, context.now_ms, page)
        return await self._show(context, page)

    async def recall(self, viewer_id: int, place: Place, size: int) -> tuple[Context, ServedPage | None]:
        """What is known of the viewer, and the page at this place if it was served before."""
        node, now = self._node, now_ms()
        page, served = await self._served.read(viewer_id, place, size, now)
        context = Context(
            node=node,
            viewer_id=viewer_id,
            relations=await node.caches.relations.get(viewer_id),
            now_ms=now,
            age_floor=age_floor(node.settings, now),
            served=served,
            answered=await self._memory.answered(viewer_id),
            disliked_ms={},
        )
        remembering = self._memory.from_ranker(viewer_id)
        if remembered := await self.patience.attempt(context, "ranker", remembering, proves=False):
            feedback, promotions = remembered
            context.seen, context.disliked_ms = feedback.tweet_ids, feedback.times_ms
            context.promoted = tuple(tweet for tweet, ends_ms in promotions.times_ms.items() if ends_ms > now)
        return context, page

    async def _pick(self, context: Context, place: Place, size: int, *, first: bool) -> ServedPage:
        viewer_id, page = context.viewer_id, ServedPage()
        # A walk that is past its ranking needs none.
        stored = Snapshot() if place.before_id else await self._snapshots.read(viewer_id, place.snapshot_id)
        if not (snapshot := stored):
            ranking = await rank(context, self.stages, self.patience, suggest=first)
            snapshot = Snapshot(id=secrets.randbits(31) + 1, picks=ranking.picks, degraded=context.degraded)
            place = replace(place, snapshot_id=snapshot.id, offset=0)
            page.suggested_user_ids.extend(ranking.suggested_user_ids)
        with span("filter and select"):
            picks, after = await Filling(context, self.stages.filters, place, size).fill(snapshot.picks)
        if not stored and after and not after.before_id:
            await self._snapshots.write(viewer_id, snapshot)
        page.picks.CopyFrom(packed(picks))
        page.next_page_token = after.token(viewer_id) if after else ""
        page.degraded = context.degraded or snapshot.degraded
        return page

    async def _show(self, context: Context, served: ServedPage) -> Page:
        finding = self._engagers(context, served.picks.ids)
        engagers = await self.patience.attempt(context, "ranker", finding, proves=False)
        viewer, candidates = await passing(context, self.stages.restrictions, served.picks.ids)
        proof = await reasons.social_proof(context, engagers or {})
        items = []
        for pick in unpacked(served.picks):
            if candidate := candidates.get(pick.tweet_id):
                reason = reasons.reason(context, pick, candidate, proof.get(pick.tweet_id))
                items.append(render.item(viewer, candidate) + Item(reason=reason).SerializeToString())
        page = Page.FromString(render.repeated(items))
        page.next_page_token, page.degraded = served.next_page_token, served.degraded or context.degraded
        page.who_to_follow.extend(await reasons.who_to_follow(context, served.suggested_user_ids))
        return page

    async def _engagers(self, context: Context, tweet_ids: Sequence[int]) -> dict[int, Sequence[int]]:
        if not (tweet_ids and context.followed):
            return {}
        request = FindEngagersRequest(user_id=context.viewer_id, tweet_ids=tweet_ids)
        found = await self._ranker.FindEngagers(request)
        return {tweet_id: accounts.user_ids for tweet_id, accounts in found.engagers.items()}
