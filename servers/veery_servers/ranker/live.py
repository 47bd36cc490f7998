"""Keeps an engine level with the log, and runs all work on it in one thread of its own.

An event only leaves its ids in a set. Those are read and applied in a batch each second, or sooner when a
request would otherwise rank without them. An engine that has lost track is replaced by one built from
Postgres, and serves until then.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from veery.api.events.v1 import events_pb2 as events
from veery_mesh import Error, ResourceExhausted, Unavailable
from veery_servers.node import Node
from veery_servers.ranker import queries
from veery_servers.ranker.reader import ROWS_AT_ONCE, Changes, News, Reader, history_floor
from veery_servers.ranker.weights import parse_weights
from veery_servers.ranking import Engine, History, Models, Signal, Tweet, UnreadableModels

T = TypeVar("T")

_log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0
# Past this much news it is cheaper to build a new engine.
_MOST_NEWS = 500_000
_MOST_WAITING = 256


class LiveEngine:
    def __init__(self, node: Node) -> None:
        #: The stored models cannot be read, so the engine ranks without them.
        self.lacks_models = False
        self._node = node
        self._weights = parse_weights(node.settings.for_you_weights)
        self._reader = Reader(node)
        self._thread = ThreadPoolExecutor(1, "ranker")
        self._waiting = 0
        self._engine: Engine | None = None
        self._floor = history_floor(node.settings)
        self._news = News()
        # Each thing that is noted gets a number, and a round applies all up to one of them.
        self._noted = self._applied = 0
        self._round_began: float | None = None
        self._has_news, self._hurried, self._round_ended = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._lose_track()
        on = node.follower.on_event
        on(self._note_entry, events.KIND_TWEET_POSTED, events.KIND_TWEET_DELETED, events.KIND_TWEET_UNDELETED)
        on(lambda event: self._note_pair(self._news.likes, event), events.KIND_LIKED, events.KIND_UNLIKED)
        on(lambda event: self._note_pair(self._news.signals, event), events.KIND_SIGNALLED)
        on(self._note_erasure, events.KIND_SIGNALS_ERASED)
        on(lambda _: self._note_models(), events.KIND_MODELS_CHANGED)
        node.follower.on_reset(self._lose_track)

    async def use(self, work: Callable[[Engine], T]) -> T:
        if not self._engine:
            raise Unavailable("the Ranker is still reading recent activity", "RANKER_STARTING", -1)
        if self._waiting >= _MOST_WAITING:
            raise ResourceExhausted(f"{_MOST_WAITING} calls are waiting for the Ranker", "OVERLOADED", -1)
        self._waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, self._engine)
        finally:
            self._waiting -= 1

    async def catch_up(self) -> None:
        """Returns once the engine has all that the process has seen of the log."""
        wanted = self._noted
        while self._applied < wanted:
            self._hurried.set()
            await self._round_ended.wait()

    async def try_to_catch_up(self, seconds: float) -> bool:
        """Waits only until the round that is running has taken this long, as a rebuild may."""
        if self._applied == self._noted:
            return True
        spent = monotonic() - self._round_began if self._round_began else 0
        with suppress(TimeoutError):
            await asyncio.wait_for(self.catch_up(), seconds - spent)
            return True
        return False

    async def run(self) -> None:
        try:
            while True:
                await self._has_news.wait()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurried.wait(), _INTERVAL_SECONDS)
                await self._round()
        finally:
            self._thread.shutdown(wait=False, cancel_futures=True)

    def _note(self) -> None:
        self._noted += 1
        self._has_news.set()
        if self._noted % ROWS_AT_ONCE == 0 and len(self._news) > _MOST_NEWS:
            self._lose_track()

    def _note_entry(self, event: events.Event) -> None:
        if event.tweet_id > self._floor:
            self._news.entries.add(event.tweet_id)
            self._note()

    def _note_pair(self, pairs: set[tuple[int, int]], event: events.Event) -> None:
        if event.tweet_id > self._floor:
            pairs.add((event.user_id, event.tweet_id))
            self._note()

    def _note_erasure(self, event: events.Event) -> None:
        self._news.erased_users.add(event.user_id)
        self._note()

    def _note_models(self) -> None:
        self._news.models = True
        self._note()

    def _lose_track(self) -> None:
        self._news = News(everything=True)
        self._hurried.set()
        self._note_models()

    async def _round(self) -> None:
        self._round_began = self._round_began or monotonic()
        self._floor = history_floor(self._node.settings)
        self._has_news.clear()
        self._hurried.clear()
        noted, news, self._news = self._noted, self._news, News()
        try:
            await self._take_in(news)
        except Exception as error:
            # The stores log their own outages. Nothing here may end the process that others share.
            if isinstance(error, Error):
                self._news.merge(news)
                self._has_news.set()
            else:
                # The engine may be half changed, and the same news would only fail again.
                _log.exception("the Ranker failed to follow the log, and will read Postgres again")
                self._lose_track()
            await asyncio.sleep(_INTERVAL_SECONDS)
        else:
            self._applied, self._round_began = noted, None
        self._round_ended.set()
        self._round_ended = asyncio.Event()

    async def _take_in(self, news: News) -> None:
        run = asyncio.get_running_loop().run_in_executor
        engine = await self._build() if news.everything or not self._engine else self._engine
        if news.models:
            await run(self._thread, engine.use, await self._stored_models())
        self._engine = engine
        for part in () if news.everything else news.parts():
            await run(self._thread, _apply, engine, await self._reader.changes(part))
        for user_id in news.erased_users:
            await run(self._thread, engine.erase_user, user_id)

    async def _build(self) -> Engine:
        settings, history = self._node.settings, await self._reader.history()
        limits = {"max_tweets": settings.ranker_tweets, "max_signals": settings.ranker_signals}
        engine = await asyncio.to_thread(Engine, None, weights=self._weights, **limits)
        # In pieces, so that a process that is told to stop need not wait for all of it.
        tweets, signals = history.tweets, history.signals
        for at in range(0, len(tweets), ROWS_AT_ONCE):
            await asyncio.to_thread(_add, engine, History(tweets[at : at + ROWS_AT_ONCE], signals[:0]))
        for at in range(0, len(signals), ROWS_AT_ONCE):
            await asyncio.to_thread(_add, engine, History(tweets[:0], signals[at : at + ROWS_AT_ONCE]))
        return engine

    async def _stored_models(self) -> Models:
        version, stored = await queries.serving_models(self._node.db)
        try:
            models = await asyncio.to_thread(Models.from_bytes, stored) if version else Models()
        except UnreadableModels as fault:
            _log.warning("For You ranks without its models: %s; run `veery train`", fault)
            self.lacks_models = True
            return Models()
        self.lacks_models = False
        return models


def _add(engine: Engine, history: History) -> None:
    engine.add_tweets(map(Tweet._make, history.tweets.tolist()))
    engine.add_signals(map(Signal._make, history.signals.tolist()))


def _apply(engine: Engine, changes: Changes) -> None:
    # Undoing comes first: a user may have undone one retweet and made another.
    engine.undo(changes.undone)
    engine.remove_tweets(changes.removed)
    _add(engine, changes.added)
