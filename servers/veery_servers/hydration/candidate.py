"""An entry with everything that it refers to. Viewers share it."""

from veery_servers.hydration.records import NO_TWEET, NO_USER, TweetRecord, UserRecord


class Candidate:
    __slots__ = ("author", "entry", "is_plain", "listing", "poster", "quoted", "tweet")

    def __init__(self, entry: TweetRecord, poster: UserRecord) -> None:
        #: What was posted and by whom: for a retweet, the retweet and the retweeter.
        self.entry = entry
        self.poster = poster
        #: What is shown: for a retweet, the original.
        self.tweet = entry
        self.author = poster
        self.quoted: Candidate | None = None
        #: It is live, refers to no other tweet or author, and is by a public account.
        self.is_plain = entry.stands_alone and poster.is_public
        #: Where `render` keeps its bytes, if they are the same for most viewers.
        self.listing = b""


MISSING = Candidate(NO_TWEET, NO_USER)
