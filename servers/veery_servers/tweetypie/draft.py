"""The rows that one of Tweetypie's transactions works on.

Only its author changes a tweet, and every change locks the acting user's row first. So tweets,
likes and retweets need no locks of their own; counts, which anyone changes, do.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from veery.api.events.v1.events_pb2 import KIND_TWEET_COUNTS_CHANGED, Event, Kind
from veery_servers.hydration.caches import no_such_user
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import Minter
from veery_servers.storage.transaction import Transaction
from veery_servers.tweetypie import tables


@dataclass(slots=True)
class TweetChange:
    apply: Callable[["TweetDraft"], bytes | None]
    users: Collection[int]
    tweets: Collection[int] = ()
    # User and tweet, for a like or a retweet.
    engagements: Collection[tuple[int, int]] = ()
    # Tweets that it refers to. Their counts may change, and its own id must be higher than theirs.
    referred: Collection[int] = ()
    imported: bool = False
    # What it attaches.
    media: Collection[int] = ()
    # What an import's caller knows its tweets by.
    names: Collection[str] = ()


class TweetDraft:
    def __init__(self, minter: Minter, transaction: Transaction, imported: bool) -> None:
        self.mint = minter.mint
        self.authors = Rows(transaction, tables.AUTHORS)
        self.tweets = Rows(transaction, tables.TWEETS)
        self.extras = Rows(transaction, tables.EXTRAS)
        self.versions = Rows(transaction, tables.VERSIONS)
        self.entries = Rows(transaction, tables.ENTRIES)
        self.mentions = Rows(transaction, tables.MENTIONS)
        self.replies = Rows(transaction, tables.REPLIES)
        self.engagements = Rows(transaction, tables.ENGAGEMENTS)
        self.attachments = Rows(transaction, tables.ATTACHMENTS)
        self.purged_media = Rows(transaction, tables.PURGED_MEDIA)
        self.names = Rows(transaction, tables.NAMES)
        self._counts = Rows(transaction, tables.COUNTS)
        self._counted: dict[int, tables.CountsRow] = {}
        self._imported = imported
        self._events: list[Event] = []

    @staticmethod
    async def load(minter: Minter, transaction: Transaction, changes: list[TweetChange]) -> "TweetDraft":
        draft = TweetDraft(minter, transaction, any(change.imported for change in changes))
        await draft.authors.load({key for change in changes for key in change.users}, lock=True)
        engagements = await draft.engagements.load({key for change in changes for key in change.engagements})
        retweets = {engagement.retweet_id for engagement in engagements if engagement.retweet_id}
        tweets = await draft.tweets.load(retweets.union(*(change.tweets for change in changes)))
        await draft.extras.load([tweet.id for tweet in tweets])
        await draft.attachments.load({key for change in changes for key in change.media})
        await draft.names.load({name for change in changes for name in change.names})
        referred = {key for change in changes for key in change.referred if key}
        await draft._counts.load(referred, lock=True)
        await minter.tick(above=max(referred, default=0))
        return draft

    async def save(self) -> list[Event]:
        for rows in (
            self.authors,
            self.tweets,
            self.extras,
            self.versions,
            self.entries,
            self.mentions,
            self.replies,
            self.engagements,
            self.attachments,
            self.purged_media,
            self.names,
            self._counts,
        ):
            await rows.save()
        for counts in self._counted.values():
            self.tell(KIND_TWEET_COUNTS_CHANGED, 0, counts.tweet_id, counts.version)
        return self._events

    def check_not_erased(self, user_id: int) -> None:
        """The account may have been deleted since the request was checked."""
        if (author := self.authors.get(user_id)) and author.erased:
            raise no_such_user("user_id", user_id)

    def counts(self, tweet_id: int) -> tables.CountsRow:
        """A referred tweet's counts, to change in place."""
        if not (counts := self._counted.get(tweet_id)):
            counts = self._counted[tweet_id] = self._counts.edit(tweet_id)
            counts.version += 1
        return counts

    def tell(self, kind: Kind.ValueType, user_id: int, tweet_id: int, version: int) -> None:
        self._events.append(
            Event(kind=kind, user_id=user_id, tweet_id=tweet_id, version=version, imported=self._imported)
        )
