"""A model of every user's first page, which each reply is held against."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from veery import Page, Tweet
from veery_servers.bench.network import Network, handle_of
from veery_servers.bench.plan import PAGE_SIZE


class WrongReply(Exception):
    pass


class Checker:
    def __init__(self, network: Network) -> None:
        self._sources = {user: others | {user} for user, others in network.followees.items()}
        # Follows and likes that were sent. A page may show them from then on.
        self._followed: set[tuple[int, int]] = set()
        self._liked: set[tuple[int, int]] = set()
        self._likes_due: dict[int, frozenset[int]] = {}
        self._handles = {user: handle_of(user) for user in network.followees}
        self._contents = {post.id: (post.author, post.text) for post in network.posts}
        self._unacknowledged: Counter[tuple[int, str]] = Counter()
        self._acknowledged: list[tuple[int, int]] = []
        self._by_author = by_author = defaultdict[int, list[int]](list)
        for post in network.posts:
            by_author[post.author].append(post.id)
        # For each viewer: how many of `_acknowledged` are counted, and the newest ids with them.
        self._due = {
            viewer: (0, heapq.nlargest(PAGE_SIZE, chain(*(by_author[author] for author in sources))))
            for viewer, sources in self._sources.items()
        }

    @contextmanager
    def posting(self, author: int, text: str) -> Iterator[None]:
        """A page may show a post before its author hears of it, and for good if the call fails."""
        content = author, text
        self._unacknowledged[content] += 1
        yield
        self._unacknowledged[content] -= 1
        if not self._unacknowledged[content]:
            del self._unacknowledged[content]

    def acknowledge(self, author: int, text: str, tweet: Tweet) -> None:
        if (tweet.author_id, tweet.text) != (author, text):
            raise WrongReply(f"user {author}'s post came back with another author or text")
        if tweet.id in self._contents:
            raise WrongReply(f"user {author}'s post got the id {tweet.id}, which was in use")
        self._contents[tweet.id] = author, text
        self._acknowledged.append((author, tweet.id))
        self._by_author[author].append(tweet.id)

    def begin_follow(self, user: int, other: int) -> bool:
        """Tells whether it is new."""
        if other in self._sources[user] or (user, other) in self._followed:
            return False
        self._followed.add((user, other))
        return True

    def acknowledge_follow(self, user: int, other: int, pending: bool) -> None:
        if pending:
            raise WrongReply(f"user {user}'s follow of a public account is pending")
        ids = heapq.nlargest(PAGE_SIZE, chain(self.due(user), self._by_author[other]))
        self._sources[user].add(other)
        self._due[user] = len(self._acknowledged), ids

    def begin_like(self, user: int) -> int | None:
        """Chooses a tweet that the user has not liked from their first page, where it will show."""
        for tweet_id in self.due(user):
            if (user, tweet_id) not in self._liked:
                self._liked.add((user, tweet_id))
                return tweet_id
        return None

    def acknowledge_like(self, user: int, tweet_id: int) -> None:
        self._likes_due[user] = self.likes_due(user) | {tweet_id}

    def likes_due(self, viewer: int) -> frozenset[int]:
        return self._likes_due.get(viewer, frozenset())

    def due(self, viewer: int) -> list[int]:
        """The newest ids that a read which begins now has to reflect."""
        counted, ids = self._due[viewer]
        sources = self._sources[viewer]
        if news := [tweet_id for author, tweet_id in self._acknowledged[counted:] if author in sources]:
            ids = sorted(ids + news, reverse=True)[:PAGE_SIZE]
        self._due[viewer] = len(self._acknowledged), ids
        return ids

    def check(self, viewer: int, due: list[int], page: Page, likes_due: frozenset[int] = frozenset()) -> None:
        if fault := self._fault(viewer, due, page, likes_due):
            raise WrongReply(f"user {viewer}'s page {fault}")

    def _fault(self, viewer: int, due: list[int], page: Page, likes_due: frozenset[int]) -> str | None:
        sources = self._sources[viewer]
        ids: list[int] = []
        for item in page.items:
            item_id, tweet, author = item.id, item.tweet, item.author
            author_id = tweet.author_id
            if ids and item_id >= ids[-1]:
                return f"is out of order at {item_id}"
            if author_id not in sources and (viewer, author_id) not in self._followed:
                return f"has {item_id} by user {author_id}, whom they do not follow"
            if tweet.id != item_id or author.id != author_id or author.handle != self._handles[author_id]:
                return f"has {item_id} without its own tweet and author"
            content, posted = (author_id, tweet.text), self._contents.get(item_id)
            if content != posted and (posted or content not in self._unacknowledged):
                return f"has {item_id} with a text that was not posted"
            if (viewer, item_id) not in self._liked if item.liked else item_id in likes_due:
                return f"is wrong about whether they like {item_id}"
            ids.append(item_id)
        if page.degraded:
            return "is degraded"
        if ids == due:
            return None
        if not len(due) <= len(ids) <= PAGE_SIZE:
            return f"has {len(ids)} items and should have {len(due)}"
        # Posts made during the read may have pushed the oldest ones off a full page.
        floor = ids[-1] if len(ids) == PAGE_SIZE else 0
        missing = [tweet_id for tweet_id in due if tweet_id > floor and tweet_id not in ids]
        return f"lacks {missing[0]}, which was acknowledged before the read began" if missing else None
