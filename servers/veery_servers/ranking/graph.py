"""GraphJet's store: who engaged with which tweet and when, indexed from both sides and bounded."""

from collections.abc import Iterable

from veery_servers.ranking.actions import NEGATIVE, WROTE, Action, is_glance
from veery_servers.ranking.catalogue import Catalogue
from veery_servers.ranking.edges import Edges
from veery_servers.ranking.records import Signal, Tweet

_PER_USER = 4096
_PER_TWEET = 8192


class Graph:
    def __init__(self, max_tweets: int, max_signals: int) -> None:
        self.catalogue = Catalogue(max_tweets)
        self.by_user = Edges(_PER_USER)
        self.by_tweet = Edges(_PER_TWEET)
        self.seen = Edges(_PER_USER)
        self.feedback = Edges(_PER_USER)
        self.latest = 0.0
        """The time of the newest tweet or engagement."""
        self._max_tweets = max_tweets
        self._max_signals = max_signals

    def add_tweets(self, tweets: Iterable[Tweet]) -> None:
        catalogue = self.catalogue
        new = list({tweet.id: tweet for tweet in tweets if tweet.id not in catalogue.row_of}.values())
        step = max(1, self._max_tweets // 8)
        for start in range(0, len(new), step):
            batch = new[start : start + step]
            if catalogue.room() < len(batch):
                for old in catalogue.oldest(step).tolist():
                    catalogue.remove(old)
            catalogue.add(batch)
            for tweet in batch:
                if tweet.id in self.by_tweet:
                    self.by_user.remove(tweet.author, tweet.id, WROTE)
                    self._recount(tweet.id)
                self.by_user.add(tweet.author, tweet.id, WROTE, tweet.time, tweet.author)
            self.latest = max(self.latest, max(tweet.time for tweet in batch))
        self._shrink()

    def add_signals(self, signals: Iterable[Signal]) -> None:
        row_of, authors = self.catalogue.row_of, self.catalogue.tweets["author"]
        rows, times = [], []
        for user, tweet, action, time, value, author in signals:
            row = row_of.get(tweet, 0)
            author = int(authors[row]) or author
            if is_glance(action, value):
                edges, action = self.seen, Action.IMPRESSION
            else:
                edges = self.feedback if action in NEGATIVE else self.by_user
            # Engaging with one's own tweet, as every thread does, says nothing about it.
            if user == author or edges.has(user, tweet, action):
                continue
            edges.add(user, tweet, action, time, author)
            if edges is self.by_user:
                self.by_tweet.add(tweet, user, action, time, author)
                self.latest = max(self.latest, time)
                if row:
                    rows.append(row)
                    times.append(time)
        if rows:
            self.catalogue.count(rows, times)
        self._shrink()

    def undo(self, signals: Iterable[tuple[int, int, int]]) -> None:
        touched = set()
        for user, tweet, action in signals:
            for edges in (self.by_user, self.seen, self.feedback):
                edges.remove(user, tweet, action)
            self.by_tweet.remove(tweet, user, action)
            touched.add(tweet)
        for tweet in touched:
            self._recount(tweet)

    def remove_tweets(self, ids: Iterable[int]) -> None:
        for tweet in ids:
            if row := self.catalogue.row_of.get(tweet):
                self.by_user.remove(int(self.catalogue.tweets["author"][row]), tweet, WROTE)
                self.catalogue.remove(tweet)

    def erase_user(self, user: int) -> None:
        tweets = self.catalogue.tweets
        self.remove_tweets(tweets["id"][tweets["author"] == user].tolist())
        self.undo((user, tweet, action) for tweet, action, _, _ in self.by_user.pop(user).tolist())
        self.seen.pop(user)
        self.feedback.pop(user)

    def _recount(self, tweet: int) -> None:
        if row := self.catalogue.row_of.get(tweet):
            self.catalogue.recount(row, self.by_tweet.of(tweet)["time"])

    def _shrink(self) -> None:
        for edges in (self.by_user, self.by_tweet, self.seen, self.feedback):
            edges.shrink(self._max_signals)
