"""Reads activity from the servers that own it: all that is recent, or what some events tell of."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from veery.api.socialgraph.v1.follow_graph_pb2 import ListFollowEdgesRequest, ListFollowEdgesResponse
from veery.api.socialgraph.v1.follow_graph_pb2_grpc import FollowGraphInternalServiceStub
from veery.api.tweetypie.v1 import activity_pb2 as pb
from veery.api.tweetypie.v1.activity_pb2_grpc import ActivityInternalServiceStub
from veery_servers.node import Node
from veery_servers.ranker import queries, records
from veery_servers.ranker.records import LIKE, OUTLINE, RECORDED, Table
from veery_servers.ranking import Action, History
from veery_servers.settings import Settings
from veery_servers.storage.snowflake import NEWEST, first_id_at, now_ms

# Older tweets are no candidates, but what users did with them tells of their interests.
_HISTORY_DAYS = 30
# Few enough that decoding them does not hold up the event loop.
ROWS_AT_ONCE = 5_000
_MOST_FOLLOWS = 20_000_000


def history_floor(settings: Settings) -> int:
    """Tweets up to this id are left out, with all that was done to them."""
    return first_id_at(now_ms() - round(max(_HISTORY_DAYS, settings.for_you_days) * 86_400_000))


@dataclass
class News:
    """What has changed. Its state is read when it is applied, so the order of events does not matter."""

    entries: set[int] = field(default_factory=set)
    #: User and tweet.
    likes: set[tuple[int, int]] = field(default_factory=set)
    signals: set[tuple[int, int]] = field(default_factory=set)
    erased_users: set[int] = field(default_factory=set)
    models: bool = False
    #: Events were missed.
    everything: bool = False

    def __len__(self) -> int:
        return len(self.entries) + len(self.likes) + len(self.signals)

    def parts(self) -> Iterator["News"]:
        """Each has as many keys as are read at once."""
        entries, likes, signals = iter(self.entries), iter(self.likes), iter(self.signals)
        while part := News(_some(entries), _some(likes), _some(signals)):
            yield part

    def merge(self, other: "News") -> None:
        self.entries |= other.entries
        self.likes |= other.likes
        self.signals |= other.signals
        self.erased_users |= other.erased_users
        self.models |= other.models
        self.everything |= other.everything


class Changes(NamedTuple):
    added: History
    removed: list[int]
    undone: list[tuple[int, int, Action]]


class Reader:
    def __init__(self, node: Node) -> None:
        self._db = node.db
        self._settings = node.settings
        self._activity = ActivityInternalServiceStub(node.peers.channel)
        self._graph = FollowGraphInternalServiceStub(node.peers.channel)

    async def history(self) -> History:
        """Of the newest tweets, as far as the settings' limits allow."""
        floor = history_floor(self._settings)

        async def outlines_after(last: Any, limit: int) -> Table:
            request = pb.ListOutlinesRequest(before_id=last[0], above_id=floor, limit=limit)
            return records.table_of(OUTLINE, (await self._activity.ListOutlines(request)).outlines)

        async def likes_after(last: Any, limit: int) -> Table:
            request = pb.ListLikesRequest(
                before_id=last[0], before_user_id=last[1], above_id=floor, limit=limit
            )
            return records.table_of(LIKE, (await self._activity.ListLikes(request)).likes)

        async def signals_after(last: Any, limit: int) -> Table:
            return records.table(RECORDED, await queries.list_signals(self._db, last[:3], floor, limit))

        outlines = await _listed(outlines_after, self._settings.ranker_tweets)
        likes = await _listed(likes_after, self._settings.ranker_signals)
        recorded = await _listed(signals_after, self._settings.ranker_signals)
        return await asyncio.to_thread(records.history, outlines, likes, recorded, outlines)

    async def changes(self, news: News) -> Changes:
        outlines, likes = await self._outlines(news.entries), np.zeros(0, LIKE)
        recorded = np.zeros(0, RECORDED)
        if news.likes:
            user_ids, tweet_ids = zip(*news.likes, strict=True)
            loaded = await self._activity.LoadLikes(
                pb.LoadLikesRequest(user_ids=user_ids, tweet_ids=tweet_ids)
            )
            likes = records.table_of(LIKE, loaded.likes)
        if news.signals:
            user_ids, tweet_ids = zip(*news.signals, strict=True)
            recorded = records.table(RECORDED, await queries.load_signals(self._db, user_ids, tweet_ids))
        live, gone = outlines[~outlines["deleted"]], outlines[outlines["deleted"]]
        referred = np.concatenate([likes["tweet_ids"], *(live[column] for column in records.REFERENCES)])
        known = await self._outlines(set(referred.tolist()) - {0})
        unliked = news.likes.difference(likes[["user_ids", "tweet_ids"]].tolist())
        undone = records.references(gone)[["user", "tweet", "action"]].tolist()
        undone += [(*like, Action.LIKE) for like in unliked]
        return Changes(records.history(live, likes, recorded, known), gone["ids"].tolist(), undone)

    async def follows(self) -> AsyncIterator[ListFollowEdgesResponse]:
        request = ListFollowEdgesRequest(limit=4 * ROWS_AT_ONCE)
        for _ in range(_MOST_FOLLOWS // request.limit):
            if not (edges := await self._graph.ListFollowEdges(request)).followers:
                return
            yield edges
            request.after_follower, request.after_followee = edges.followers[-1], edges.followees[-1]

    async def _outlines(self, ids: Collection[int]) -> Table:
        if not ids:
            return np.zeros(0, OUTLINE)
        loaded = await self._activity.LoadOutlines(pb.LoadOutlinesRequest(ids=ids))
        return records.table_of(OUTLINE, loaded.outlines)


async def _listed(read_after: Callable[[Any, int], Awaitable[Table]], most: int) -> Table:
    pages, last = [], (NEWEST, 0, 0)
    while most:
        pages.append(await read_after(last, limit := min(most, ROWS_AT_ONCE)))
        if len(pages[-1]) < limit:
            break
        last, most = pages[-1][-1].tolist(), most - limit
    return await asyncio.to_thread(np.concatenate, pages)


def _some(keys: Iterator[Any]) -> set[Any]:
    return set(islice(keys, ROWS_AT_ONCE))
