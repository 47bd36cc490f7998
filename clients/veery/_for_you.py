"""The client's methods for For You."""

import secrets
from collections.abc import AsyncGenerator, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from veery._blocking import Blocking, blocking, iterating
from veery._connection import Connection, paged, request, walk, write
from veery.api.home_mixer.v1.home_mixer_pb2 import GetForYouRequest
from veery.api.ranker.v1 import ranker_pb2 as pb
from veery.api.ranker.v1.ranker_pb2_grpc import RankerServiceStub
from veery.api.types.v1.types_pb2 import Item, Page

if TYPE_CHECKING:
    from veery.api.ranker.v1.ranker_pb2_grpc import RankerServiceAsyncStub


class ForYou(Connection):
    @cached_property
    def _ranker(self) -> "RankerServiceAsyncStub":
        return RankerServiceStub(self.channel)

    async def for_you(self, viewer: int, *, page_size: int = 20, page_token: str = "") -> Page:
        """Reads a page of For You, best first. A new walk goes on to tweets not yet served."""
        sent = paged(
            GetForYouRequest, page_size, viewer_id=viewer, page_token=page_token, walk_id=secrets.randbits(63)
        )
        return (await self._home_mixer.GetForYou(sent)).page

    def iter_for_you(self, viewer: int, *, page_size: int = 20) -> AsyncGenerator[Item, None]:
        """Walks `for_you` to its end. All of a page counts as served, even if you stop partway."""
        return walk(lambda token: self.for_you(viewer, page_size=page_size, page_token=token), "items")

    async def record_signals(
        self,
        user: int,
        *,
        impressions: Iterable[int] = (),
        clicks: Iterable[int] = (),
        dwell_ms: Mapping[int, int] | None = None,
        show_less: Iterable[int] = (),
        reports: Iterable[int] = (),
        profile_clicks: Iterable[int] = (),
        video_views: Iterable[int] = (),
        request_id: str | None = None,
    ) -> None:
        """Records what a user did with tweets, given by id, for For You to learn from."""
        by_kind = {
            pb.SIGNAL_KIND_IMPRESSION: impressions,
            pb.SIGNAL_KIND_CLICK: clicks,
            pb.SIGNAL_KIND_SHOW_LESS: show_less,
            pb.SIGNAL_KIND_REPORT: reports,
            pb.SIGNAL_KIND_PROFILE_CLICK: profile_clicks,
            pb.SIGNAL_KIND_VIDEO_VIEW: video_views,
        }
        signals = [request(pb.Signal, tweet_id=each, kind=kind) for kind in by_kind for each in by_kind[kind]]
        for tweet, stayed in (dwell_ms or {}).items():
            signals.append(request(pb.Signal, tweet_id=tweet, kind=pb.SIGNAL_KIND_DWELL, dwell_ms=stayed))
        sent = write(pb.RecordSignalsRequest, request_id, user_id=user, signals=signals)
        await self._ranker.RecordSignals(sent)

    async def promote(self, tweet: int, *, seconds: int = 86_400, request_id: str | None = None) -> None:
        """Has For You show a tweet in its promoted slots, marked as such. For operators."""
        sent = write(pb.SetPromotionRequest, request_id, tweet_id=tweet, seconds=seconds)
        await self._ranker.SetPromotion(sent)

    async def unpromote(self, tweet: int, *, request_id: str | None = None) -> None:
        """Ends a tweet's promotion."""
        await self.promote(tweet, seconds=0, request_id=request_id)

    async def promotions(self) -> list[pb.Promotion]:
        """Lists the tweets that are promoted now."""
        return list((await self._ranker.ListPromotions(pb.ListPromotionsRequest())).promotions)


class BlockingForYou(Blocking):
    for_you = blocking(ForYou.for_you)
    iter_for_you = iterating(ForYou.iter_for_you)
    record_signals = blocking(ForYou.record_signals)
    promote = blocking(ForYou.promote)
    unpromote = blocking(ForYou.unpromote)
    promotions = blocking(ForYou.promotions)
