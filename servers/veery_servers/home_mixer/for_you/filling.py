"""Fills one page: from the ranking, and after it from every other tweet, newest first.

Only what a page needs is hydrated and filtered, so restrictions are those of the moment.
"""

from collections.abc import Mapping
from dataclasses import replace

from veery.api.home_mixer.v1.walks_pb2 import StoredPicks
from veery.api.tweetypie.v1.activity_pb2 import ListOutlinesRequest
from veery.api.tweetypie.v1.activity_pb2_grpc import ActivityInternalServiceStub
from veery.api.types.v1.types_pb2 import Tweet
from veery_servers.home_mixer.for_you.context import PROMOTED, RECENT, THREAD, Context, Pick
from veery_servers.home_mixer.for_you.filters import Filter, passing
from veery_servers.home_mixer.for_you.place import Place
from veery_servers.home_mixer.for_you.stores import unpacked
from veery_servers.pages.pipeline import SCAN_BUDGET
from veery_servers.storage.snowflake import NEWEST

_LARGEST_ROUND = 500
# Where in each run of `promoted_every` items the slot is, if the run is that long.
_PROMOTED_INDEX = 3


class Filling:
    def __init__(self, context: Context, filters: Mapping[str, Filter], place: Place, size: int) -> None:
        self._context = context
        self._filters = filters
        self._place = replace(place)
        self._size = size
        self._picks: list[Pick] = []
        #: What each tweet on the page replies to.
        self._parents: dict[int, int] = {}
        self._promoted: list[Tweet] = []
        every = context.node.settings.promoted_every
        self._slots = list(range((min(_PROMOTED_INDEX, every - 1) - place.shown) % every, size, every))

    async def fill(self, ranked: StoredPicks) -> tuple[list[Pick], Place | None]:
        """Gives the page, and the place after it unless the feed has ended."""
        place, scanned = self._place, 0
        if self._slots and self._context.promoted:
            self._promoted = list((await self._eligible(list(self._context.promoted))).values())
        while len(self._picks) < self._size and scanned < SCAN_BUDGET:
            # More, the more has been filtered out, so that rounds stay few.
            count = min(self._size + scanned, _LARGEST_ROUND)
            if not place.before_id and place.offset >= len(ranked.ids):
                place.before_id = NEWEST
            if place.before_id:
                ahead = await self._recent(count)
            else:
                ahead = unpacked(ranked, slice(place.offset, place.offset + count))
            if not ahead:
                return self._picks, None
            await self._take(ahead)
            scanned += len(ahead)
        return self._picks, replace(place, shown=place.shown + len(self._picks))

    async def _recent(self, count: int) -> list[Pick]:
        context = self._context
        request = ListOutlinesRequest(
            before_id=self._place.before_id, above_id=context.age_floor, limit=count
        )
        listed = await ActivityInternalServiceStub(context.node.peers.channel).ListOutlines(request)
        return [Pick(tweet_id, RECENT) for tweet_id in listed.outlines.ids]

    async def _eligible(self, ids: list[int]) -> dict[int, Tweet]:
        if not (ids := [each for each in ids if each not in self._context.served]):
            return {}
        _, candidates = await passing(self._context, self._filters, ids)
        return {tweet_id: candidate.tweet.message() for tweet_id, candidate in candidates.items()}

    async def _take(self, ahead: list[Pick]) -> None:
        tweets = await self._eligible([pick.tweet_id for pick in ahead])
        above = await self._eligible([each for tweet in tweets.values() for each in _thread_above(tweet)])
        for pick in ahead:
            if (tweet := tweets.get(pick.tweet_id)) and tweet.id not in self._parents:
                self._fill_promoted_slot()
                for original in filter(None, map(above.get, _thread_above(tweet))):
                    self._add(original, THREAD)
                self._add(tweet, pick.source)
                if tweet.id not in self._parents:
                    # The page is full, and the next one starts with it.
                    return
            if self._place.before_id:
                self._place.before_id = pick.tweet_id
            else:
                self._place.offset += 1

    def _fill_promoted_slot(self) -> None:
        """A thread that lies across a slot moves it down."""
        if self._slots and len(self._picks) >= self._slots[0]:
            self._slots = [slot for slot in self._slots if slot > len(self._picks)]
            if waiting := [tweet for tweet in self._promoted if tweet.id not in self._parents]:
                self._add(waiting[0], PROMOTED)

    def _add(self, tweet: Tweet, source: str) -> None:
        """A reply goes under its original, and under the replies that are there already."""
        if len(self._picks) == self._size or tweet.id in self._parents:
            return
        at, thread = len(self._picks), {tweet.reply_to_id}
        if tweet.reply_to_id in self._parents:
            for index, pick in enumerate(self._picks):
                if pick.tweet_id in thread or self._parents[pick.tweet_id] in thread:
                    thread.add(pick.tweet_id)
                    at = index + 1
        self._picks.insert(at, Pick(tweet.id, source))
        self._parents[tweet.id] = tweet.reply_to_id


def _thread_above(tweet: Tweet) -> tuple[int, ...]:
    return (tweet.conversation_id, tweet.reply_to_id) if tweet.reply_to_id else ()
