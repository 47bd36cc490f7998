"""Gives imported tweets their ids, and finds the tweets that they refer to.

A tweet without an id of its own gets one from its time, with low bits from a hash of its row. If
another tweet has that id, it tries the next of a fixed series. So a second import of the row walks
the same series, and finds itself.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery_mesh import AlreadyExists, Error, InvalidArgument, NotFound
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import TIME_SHIFT, first_id_at
from veery_servers.tweetypie.tables import LIVE, NAMES, TWEETS, TweetRow

# Times before the Snowflake epoch take the ids of its first 82 minutes.
_OLD_TIME_SHIFT = 4
_ATTEMPTS_PER_ROOM = 4

_IMPORT_KEYS = "SELECT id, import_key FROM tweets WHERE id = ANY($1)"

# An id, or an external id.
Name = int | str


@dataclass(slots=True)
class Arrival:
    """One row of an import."""

    tweet: TweetRow
    external_id: str = ""
    links: pb.ImportedLinks | None = None
    refusal: Error | None = None
    # The tweets that it was found to refer to.
    targets: tuple[TweetRow, ...] = ()

    def wanted(self) -> list[Name]:
        if self.links is None:
            return []
        return list(
            filter(None, map(name_in, (self.links.reply_to, self.links.quote, self.links.retweet_of)))
        )


def name_in(message: pb.TweetName) -> Name:
    return message.external_id or message.id


def stored_name(external_id: str) -> str:
    return hashlib.blake2b(external_id.encode(), digest_size=16).hexdigest()


def no_such_name(field: str, name: Name) -> NotFound:
    shown = name if isinstance(name, int) else f"with the external id {name[:100]!r}"
    return NotFound(f"{field}: there is no tweet {shown}", "TWEET_NOT_FOUND")


async def ids_of(db: Database, external_ids: Iterable[str]) -> dict[str, int]:
    names = {stored_name(each): each for each in external_ids}
    return {names[row.name]: row.tweet_id for row in await NAMES.select(db, names)}


class Placer:
    def __init__(self, db: Database, request: pb.ImportTweetsRequest) -> None:
        self._db = db
        self._quotes_are_optional = request.quotes_are_optional
        self._assumed = set(map(name_in, request.assumed_tweets)) if request.dry_run else set()
        self._ids: dict[str, int] = {}
        self._tweets: dict[int, TweetRow] = {}
        # The import key of the tweet that has each id.
        self._holders: dict[int, int] = {}

    async def place(self, arrivals: list[Arrival]) -> None:
        """Fills in each one's tweet, or else its refusal."""
        wanted = {name for each in arrivals if each.links for name in each.wanted()}
        await self._load(wanted, {each.external_id for each in arrivals} - {""})
        self._holders = {each.tweet.id: -1 for each in arrivals if each.tweet.id}
        # Rows get their ids together, unless one needs the id of another.
        wave: list[Arrival] = []
        waiting: set[Name] = set()
        for arrival in arrivals:
            if arrival.external_id in waiting or (arrival.links and not waiting.isdisjoint(arrival.wanted())):
                await self._settle(wave, wanted)
                wave, waiting = [], set()
            try:
                self._describe(arrival)
            except Error as refusal:
                arrival.refusal = refusal
                continue
            wave.append(arrival)
            if arrival.external_id:
                waiting.add(arrival.external_id)
            if arrival.tweet.id in wanted:
                waiting.add(arrival.tweet.id)
        await self._settle(wave, wanted)

    async def _load(self, wanted: set[Name], own: set[str]) -> None:
        self._ids = await ids_of(self._db, own.union(name for name in wanted if isinstance(name, str)))
        found = await TWEETS.select(self._db, set(map(self._id_of, wanted)))
        found += await TWEETS.select(self._db, {tweet.retweet_of_id for tweet in found} - {0})
        self._tweets = {tweet.id: tweet for tweet in found}

    def _id_of(self, name: Name) -> int:
        return name if isinstance(name, int) else self._ids.get(name, 0)

    def _describe(self, arrival: Arrival) -> None:
        tweet = arrival.tweet
        if known := self._ids.get(arrival.external_id):
            if tweet.id not in (0, known):
                raise AlreadyExists(f"external_id belongs to tweet {known}", "EXTERNAL_ID_TAKEN")
            tweet.id = known
        identity = f"{tweet.author_id} {tweet.created_ms} {tweet.text}"
        if arrival.links:
            arrival.targets = self._link(tweet, arrival.links)
        if arrival.links or arrival.external_id:
            identity += (
                f"\0{arrival.external_id}\0{tweet.reply_to_id} {tweet.quoted_id} {tweet.retweet_of_id}"
            )
        tweet.import_key = _hash(identity) or 1

    def _link(self, tweet: TweetRow, links: pb.ImportedLinks) -> tuple[TweetRow, ...]:
        if original := self._find("retweet_of", links.retweet_of):
            # Files give a retweet a copy of the original's text. Any other would be lost.
            copied = tweet.text.strip() in ("", original.text.strip()) or tweet.text.startswith("RT @")
            if not copied and (original.version, original.state) == (1, LIVE) and original.author_id:
                raise InvalidArgument("a retweet has no text of its own; make the row a quote", "BAD_TEXT")
            tweet.text, tweet.retweet_of_id = "", original.id
            return (original,)
        if parent := self._find("reply_to", links.reply_to, optional=bool(links.reply_to_author)):
            tweet.reply_to_id, tweet.reply_to_author_id = parent.id, parent.author_id
            tweet.conversation_id = parent.conversation_id or parent.id
        elif links.reply_to_author:
            tweet.reply_to_author_id = links.reply_to_author
            tweet.reply_to_id = tweet.conversation_id = links.reply_to.id
        if quoted := self._find("quote", links.quote, optional=self._quotes_are_optional):
            tweet.quoted_id, tweet.quoted_author_id = quoted.id, quoted.author_id
        return tuple(filter(None, (parent, quoted)))

    def _find(self, field: str, message: pb.TweetName, *, optional: bool = False) -> TweetRow | None:
        """A retweet stands for its original."""
        if not (name := name_in(message)):
            return None
        if tweet := self._tweets.get(self._id_of(name)):
            return self._tweets.get(tweet.retweet_of_id, tweet)
        if name in self._assumed:
            return TweetRow(1 + _hash(str(name)) % 2**48, 0)
        if optional:
            return None
        raise no_such_name(field, name)

    async def _settle(self, wave: list[Arrival], wanted: set[Name]) -> None:
        holders, waiting, attempt = self._holders, [each for each in wave if not each.tweet.id], 0
        while waiting:
            for each in waiting:
                each.tweet.id = _id_for(each, attempt)
            holders.update(
                map(tuple, await self._db.fetch(_IMPORT_KEYS, [each.tweet.id for each in waiting]))
            )
            waiting = [
                each
                for each in waiting
                if holders.setdefault(each.tweet.id, each.tweet.import_key) != each.tweet.import_key
            ]
            attempt += 1
        for each in wave:
            if each.external_id:
                self._ids[each.external_id] = each.tweet.id
            if each.external_id in wanted or each.tweet.id in wanted:
                self._tweets.setdefault(each.tweet.id, each.tweet)
                self._tweets.update({target.id: target for target in each.targets})


def _id_for(arrival: Arrival, attempt: int) -> int:
    row = arrival.tweet
    first, room = first_id_at(row.created_ms), 1 << TIME_SHIFT
    if first < (old := 1 + (row.created_ms << _OLD_TIME_SHIFT)):
        first, room = old, 1 << _OLD_TIME_SHIFT
    for target in arrival.targets:
        # A thread that was written within one tick of the source's clock stays in order.
        if target.id >= first and target.created_ms <= row.created_ms:
            first, room = target.id + 1, 1 << _OLD_TIME_SHIFT
    # When one millisecond is crowded, as it is if times are only dates, ids spill into the next ones.
    # The room grows slowly, so that it fills up before a tweet is put among later ones.
    room <<= attempt // _ATTEMPTS_PER_ROOM
    return first + (_hash(f"{row.import_key} {attempt}") if attempt else row.import_key) % room


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
