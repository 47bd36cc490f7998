"""Tweets and accounts as they are cached: the fields that rules read, and the rest serialised.

A piece is one field of an `Item` in wire format, so that a page is made by joining bytes.
"""

from veery.api.gizmoduck.v1.gizmoduck_pb2 import StoredUser
from veery.api.socialgraph.v1.socialgraph_pb2 import FollowCounts
from veery.api.tweetypie.v1.tweetypie_pb2 import StoredTweet
from veery.api.types.v1.types_pb2 import Item, Tweet, User

_OVERHEAD_BYTES = 400


class Standing:
    """Whether an account may act, and whose eyes its tweets are for. Its `id` is 0 if there is none."""

    __slots__ = ("id", "protected", "suspended", "versions")
    weight = 220

    def __init__(self, user_id: int, protected: bool, suspended: bool, version: int) -> None:
        self.id = user_id
        self.protected = protected
        self.suspended = suspended
        self.versions = (version,)


class UserRecord:
    """Its `id` is 0 if there is no such account."""

    __slots__ = ("external_id", "id", "is_public", "piece", "protected", "suspended", "versions", "weight")

    def __init__(self, stored: StoredUser, counts: FollowCounts) -> None:
        item = Item(author=stored.user)
        user = item.author
        self.id = user.id
        self.protected = user.protected
        self.suspended = user.suspended or not user.id
        self.is_public = not (self.protected or self.suspended)
        # The operator's own key for an account is not for other users' eyes.
        self.external_id, user.external_id = user.external_id, ""
        user.follower_count, user.following_count = counts.followers, counts.following
        self.piece = item.SerializeToString()
        self.versions = stored.version, counts.followers_version, counts.relations_version
        self.weight = _OVERHEAD_BYTES + len(self.piece) + len(self.external_id)

    def message(self) -> User:
        """The account as other users see it."""
        return Item.FromString(self.piece).author


class TweetRecord:
    """Its `id` is 0 if there is no such tweet."""

    __slots__ = (
        "author_id",
        "deleted",
        "id",
        "id_piece",
        "piece",
        "quoted_author_id",
        "quoted_id",
        "reply_to_author_id",
        "retweet_of_id",
        "stands_alone",
        "versions",
        "weight",
    )

    def __init__(self, stored: StoredTweet) -> None:
        tweet = stored.tweet
        self.id = tweet.id
        self.author_id = tweet.author_id
        self.deleted = stored.deleted or not self.id
        self.retweet_of_id = tweet.retweet_of_id
        self.reply_to_author_id = tweet.reply_to_author_id
        self.quoted_id = tweet.quoted_id
        self.quoted_author_id = stored.quoted_author_id
        #: It is live, and refers to no other tweet or author.
        self.stands_alone = not (
            self.deleted
            or self.retweet_of_id
            or self.reply_to_author_id
            or self.quoted_id
            or self.quoted_author_id
        )
        self.id_piece = Item(id=self.id).SerializeToString()
        self.piece = Item(tweet=tweet).SerializeToString()
        self.versions = stored.revision, stored.counts_version
        self.weight = _OVERHEAD_BYTES + len(self.piece)

    def message(self) -> Tweet:
        return Item.FromString(self.piece).tweet


NO_USER = UserRecord(StoredUser(), FollowCounts())
NO_TWEET = TweetRecord(StoredTweet())
