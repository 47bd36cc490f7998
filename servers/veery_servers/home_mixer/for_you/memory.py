"""What Home-Mixer keeps of other servers' data for For You. The log keeps it exact."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from veery.api.events.v1 import events_pb2 as events
from veery.api.ranker.v1.ranker_pb2 import ListPromotionsRequest, LoadFeedbackRequest
from veery.api.ranker.v1.ranker_pb2_grpc import RankerInternalServiceStub, RankerServiceStub
from veery.api.tweetypie.v1.activity_pb2 import LoadAnsweredRequest
from veery.api.tweetypie.v1.activity_pb2_grpc import ActivityInternalServiceStub
from veery_servers.events.cache import LeasedCache
from veery_servers.home_mixer.for_you.context import age_floor
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms


class Marks(NamedTuple):
    """Some tweets, and a time for each of some other ids."""

    versions: tuple[int]
    tweet_ids: frozenset[int]
    times_ms: Mapping[int, int]

    @property
    def weight(self) -> int:
        return 500 + 100 * (len(self.tweet_ids) + len(self.times_ms))


class Memory:
    def __init__(self, node: Node) -> None:
        follower, channel, room = node.follower, node.peers.channel, node.settings.cache_bytes
        self._settings = node.settings
        self._activity = ActivityInternalServiceStub(channel)
        self._ranker = RankerInternalServiceStub(channel)
        self._promoter = RankerServiceStub(channel)
        self._answered = LeasedCache("answered", follower, self._load_answered, capacity=room(0.02))
        self._feedback = LeasedCache("feedback", follower, self._load_feedback, capacity=room(0.03))
        self._promotions = LeasedCache("promotions", follower, self._load_promotions, capacity=2**20)
        on = follower.on_event
        entries_changed = events.KIND_TWEET_POSTED, events.KIND_ENTRY_REMOVED
        on(lambda e: self._answered.invalidate(e.user_id, e.version), *entries_changed)
        on(lambda e: self._feedback.invalidate(e.user_id, e.version), events.KIND_SIGNALLED)
        on(lambda e: self._promotions.invalidate(0, e.version), events.KIND_PROMOTIONS_CHANGED)

    async def answered(self, user_id: int) -> frozenset[int]:
        return (await self._answered.get(user_id)).tweet_ids

    async def from_ranker(self, user_id: int) -> tuple[Marks, Marks]:
        """The tweets that a user has seen and when they disliked authors; and when promotions end."""
        return await self._feedback.get(user_id), await self._promotions.get(0)

    async def _load_answered(self, user_ids: list[int]) -> list[Marks]:
        # A reply or a quote is newer than its tweet.
        floor = age_floor(self._settings, now_ms())
        calls = (
            self._activity.LoadAnswered(LoadAnsweredRequest(user_id=each, above_id=floor))
            for each in user_ids
        )
        return [
            Marks((each.version,), frozenset(each.tweet_ids), {}) for each in await asyncio.gather(*calls)
        ]

    async def _load_feedback(self, user_ids: list[int]) -> list[Marks]:
        calls = (self._ranker.LoadFeedback(LoadFeedbackRequest(user_id=each)) for each in user_ids)
        loaded = await asyncio.gather(*calls)
        return [Marks((each.version,), frozenset(each.seen_ids), dict(each.disliked_ms)) for each in loaded]

    async def _load_promotions(self, _: list[int]) -> list[Marks]:
        listed = await self._promoter.ListPromotions(ListPromotionsRequest())
        ends_ms = {each.tweet_id: each.ends_at.ToMilliseconds() for each in listed.promotions}
        return [Marks((listed.version,), frozenset(), ends_ms)]
