"""What was written and read, and when; and the checker that judges each read by it.

A *fact*, such as "7 follows 2", has one writer, who repeats each write until it is acknowledged. So a
fact has a known value from one write's end to the next one's beginning, and either value in between.
A read is held only to the facts that were known for the whole of it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from typing import NamedTuple


class Write(NamedTuple):
    began: float
    ended: float
    value: bool


class Post(NamedTuple):
    id: int
    author: int
    text: str


class Read(NamedTuple):
    # "home", or else "profile" or "search", which are of one author.
    surface: str
    viewer: int
    author: int
    began: float
    ended: float
    shown: list[Post]
    # It claims to have every entry from this id up.
    floor: float


class History:
    def __init__(self):
        # ("live", text), or ("follows" | "mutes" | "blocked", viewer, author). Each is false at first.
        self.facts = defaultdict(list)
        self.posts = []
        self.reads = []

    def known(self, read, *fact):
        """The fact's value throughout the read, or None if it may have had either."""
        writes = self.facts.get(fact, [])
        begun = bisect_left(writes, read.ended, key=lambda write: write.began)
        if not begun:
            return False
        return writes[begun - 1].value if writes[begun - 1].ended < read.began else None

    def is_due(self, read, post):
        """True if the read must show the post, False if it must not, and None if it may."""
        pair = read.viewer, post.author
        wanted = {("live", post.text): True, ("blocked", *pair): False}
        if read.surface != "profile":
            wanted["mutes", *pair] = False
        if read.surface == "home":
            wanted["follows", *pair] = True
        elif post.author != read.author:
            return False
        found = [(self.known(read, *fact), value) for fact, value in wanted.items()]
        if any(known is (not value) for known, value in found):
            return False
        return True if all(known is value for known, value in found) else None

    def violations(self):
        """Gives the kind of each, the read, and the post."""
        posts, acknowledged = sorted(self.posts), set(self.posts)
        for read in self.reads:
            for post, times in Counter(read.shown).items():
                if times > 1 or post not in acknowledged:
                    yield "repeated or never written", read, post
                elif self.is_due(read, post) is False:
                    yield "hidden but shown", read, post
            shown = set(read.shown)
            for post in posts[bisect_left(posts, read.floor, key=lambda post: post.id) :]:
                # Most of these were posted after the read.
                if self.facts["live", post.text][0].began > read.ended:
                    continue
                if post not in shown and self.is_due(read, post):
                    yield "lost or stale", read, post
