"""Trends: the hashtags that far more accounts used in the last hour than in a usual one."""

from collections import Counter
from collections.abc import Sequence
from math import inf, log
from time import monotonic

import numpy as np

from veery.api.earlybird.v1.earlybird_pb2 import CountHashtagsRequest, CountHashtagsResponse
from veery.api.earlybird_root.v1.earlybird_root_pb2 import GetTrendsResponse, Trend
from veery_mesh import Batcher
from veery_servers.earlybird_root.scatter import Partitions
from veery_servers.inputs.limits import MAX_IDS
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms

# What is expected of a hashtag that has never been used.
_PRIOR_AUTHORS = 0.25
_LEAST_RISE = 3.0
# By chance, about one hashtag in fifty would have this score.
_LEAST_SCORE = 4.0
# A busy hour raises what is expected of every hashtag, but a flood of tweets can do so only this much.
_BUSIEST = 4.0
# With more tweets a day than this, trends are kept for a second instead of being counted for each call.
_CHEAP_TWEETS = 50_000


def bursts(partitions: Sequence[CountHashtagsResponse], min_authors: int) -> list[Trend]:
    """Each account is in one partition, so their counts add up."""
    tweets, *earlier = np.sum([each.hourly_tweets for each in partitions], axis=0).tolist()
    # A young instance has less than a day to go by.
    hours = len(np.trim_zeros(earlier, "b"))
    share = min(max(tweets * hours / sum(earlier), 1.0), _BUSIEST) / hours if hours else 0.0
    authors, earlier_authors = Counter[str](), Counter[str]()
    for count in (count for each in partitions for count in each.counts):
        authors[count.hashtag] += count.authors
        earlier_authors[count.hashtag] += count.earlier_authors
    trends = []
    for hashtag, seen in authors.items():
        expected = _PRIOR_AUTHORS + share * earlier_authors[hashtag]
        if seen >= max(min_authors, _LEAST_RISE * expected):
            # The log-likelihood ratio of two Poisson rates.
            score = seen * log(seen / expected) - (seen - expected)
            if score >= _LEAST_SCORE:
                trends.append(
                    Trend(hashtag=hashtag[1:], authors=seen, expected_authors=expected, score=score)
                )
    return sorted(trends, key=lambda trend: (-trend.score, trend.hashtag))


class Trends:
    def __init__(self, node: Node, partitions: Partitions) -> None:
        self._node = node
        self._partitions = partitions
        self._counts = Batcher(self._count, max_size=10_000)
        self._kept = GetTrendsResponse()
        self._kept_until = -inf

    async def current(self) -> GetTrendsResponse:
        return self._kept if monotonic() < self._kept_until else await self._counts.submit(None)

    async def _count(self, callers: list[None]) -> list[GetTrendsResponse]:
        await self._node.follower.confirm()
        now = now_ms()
        counted = await self._ask([], now)
        if len(counted) > 1:
            most = Counter[str]()
            for each in counted:
                most.update({count.hashtag: count.authors for count in each.counts})
            counted = await self._ask([hashtag for hashtag, _ in most.most_common(MAX_IDS // 4)], now)
        self._kept = GetTrendsResponse(
            trends=bursts(counted, self._node.settings.trend_min_authors),
            degraded=len(counted) < self._partitions.count or any(each.partial for each in counted),
        )
        if sum(sum(each.hourly_tweets) for each in counted) > _CHEAP_TWEETS:
            self._kept_until = monotonic() + 1
        return [self._kept] * len(callers)

    async def _ask(self, hashtags: list[str], now: int) -> list[CountHashtagsResponse]:
        return await self._partitions.ask(
            lambda stub, target: stub.CountHashtags(
                CountHashtagsRequest(target=target, now_ms=now, hashtags=hashtags)
            )
        )
