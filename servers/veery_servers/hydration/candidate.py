"""An entry with everything that it refers to."""

from veery_servers.hydration.records import NO_TWEET, NO_USER, TweetRecord, UserRecord


class Candidate:
    __slots__ = ("author", "entry", "poster", "quoted", "tweet")

    def __init__(self, entry: TweetRecord, poster: UserRecord) -> None:
        #: What was posted and by whom: for a retweet, the retweet and the retweeter.
        self.entry = entry
        self.poster = poster
        #: What is shown: for a retweet, the original.
        self.tweet = entry
        self.author = poster
        self.quoted: Candidate | None = None


MISSING = Candidate(NO_TWEET, NO_USER)
