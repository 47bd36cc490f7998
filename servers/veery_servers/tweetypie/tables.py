"""Tweetypie's rows."""

from dataclasses import dataclass

from google.protobuf.timestamp_pb2 import Timestamp

from veery.api.types.v1.types_pb2 import ENTITY_KIND_URL, Tweet
from veery_servers.storage.table import Table

LIVE, DELETED, PURGED = range(3)


@dataclass(slots=True)
class TweetRow:
    id: int
    author_id: int
    created_ms: int = 0
    text: str = ""
    reply_to_id: int = 0
    reply_to_author_id: int = 0
    conversation_id: int = 0
    quoted_id: int = 0
    quoted_author_id: int = 0
    retweet_of_id: int = 0
    state: int = LIVE
    deleted_ms: int = 0
    version: int = 1
    revision: int = 1
    import_key: int = 0

    def outline(self, extras: bytes = b"") -> Tweet:
        """The tweet without its text and counts."""
        tweet = Tweet(
            id=self.id,
            author_id=self.author_id,
            created_at=Timestamp(seconds=self.created_ms // 1000, nanos=self.created_ms % 1000 * 1_000_000),
            reply_to_id=self.reply_to_id,
            reply_to_author_id=self.reply_to_author_id,
            conversation_id=self.conversation_id,
            quoted_id=self.quoted_id,
            retweet_of_id=self.retweet_of_id,
            version=self.version,
        )
        tweet.MergeFromString(extras)
        return tweet


def with_text(tweet: Tweet, text: str) -> Tweet:
    """Entities are stored as offsets alone, so that the text is in one place for a purge to erase."""
    tweet.text = text
    for entity in tweet.entities:
        entity.value = text[entity.start + (entity.kind != ENTITY_KIND_URL) : entity.end]
    return tweet


@dataclass(slots=True)
class ExtrasRow:
    tweet_id: int
    fields: bytes = b""


@dataclass(slots=True)
class VersionRow:
    tweet_id: int
    version: int
    text: str
    written_ms: int


@dataclass(slots=True)
class CountsRow:
    tweet_id: int
    likes: int = 0
    retweets: int = 0
    replies: int = 0
    quotes: int = 0
    version: int = 0


@dataclass(slots=True)
class AuthorRow:
    id: int
    entries_version: int = 0
    engagements_version: int = 0
    erased: bool = False


@dataclass(slots=True)
class EntryRow:
    author_id: int
    tweet_id: int


@dataclass(slots=True)
class MentionRow:
    user_id: int
    tweet_id: int


@dataclass(slots=True)
class ReplyRow:
    conversation_id: int
    tweet_id: int


@dataclass(slots=True)
class EngagementRow:
    user_id: int
    tweet_id: int
    liked: bool = False
    liked_ms: int = 0
    retweet_id: int = 0


@dataclass(slots=True)
class AttachmentRow:
    media_id: int
    tweet_id: int


@dataclass(slots=True)
class NameRow:
    name: str
    tweet_id: int


TWEETS = Table("tweets", TweetRow)
EXTRAS = Table("tweet_extras", ExtrasRow)
VERSIONS = Table("tweet_versions", VersionRow, key_size=2)
COUNTS = Table("tweet_counts", CountsRow)
AUTHORS = Table("authors", AuthorRow)
ENTRIES = Table("entries", EntryRow, key_size=2)
MENTIONS = Table("mentions", MentionRow, key_size=2)
REPLIES = Table("replies", ReplyRow, key_size=2)
ENGAGEMENTS = Table("engagements", EngagementRow, key_size=2)
ATTACHMENTS = Table("attachments", AttachmentRow)
PURGED_MEDIA = Table("purged_media", AttachmentRow)
NAMES = Table("tweet_names", NameRow)

WITH_EXTRAS, WITH_COUNTS = "{extras}", "{counts}"


def joining(query: str) -> dict[bool, str]:
    """By whether the database is sharded, a query of `tweets t` with WITH_EXTRAS and WITH_COUNTS filled in.

    A plain join that was planned while these tables were small would read all of them. Citus plans each
    query anew, and would send a lateral one to every shard.
    """
    plain = "LEFT JOIN {0} {1} ON {1}.tweet_id = t.id"
    lateral = "LEFT JOIN LATERAL (SELECT * FROM {0} WHERE tweet_id = t.id LIMIT 1) {1} ON true"
    return {
        sharded: query.format(
            extras=join.format("tweet_extras", "e"), counts=join.format("tweet_counts", "c")
        )
        for sharded, join in ((True, plain), (False, lateral))
    }
