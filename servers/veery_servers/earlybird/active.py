"""The segment that takes new tweets, in memory and in the order that they come.

Tweets are added between searches, on the same thread, so no search sees half of one.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, pairwise, repeat

import numpy as np

from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.postings import POSTING_MASK
from veery_servers.earlybird.segment import DEAD, Docs, Found, Ids, Lists, Mask, Segment, key_of
from veery_servers.ordered import among
from veery_servers.storage.snowflake import NEWEST

# The other half is room for the last tweet, however long.
_FULL_POSTINGS = int(POSTING_MASK) // 2
# Hostile text can make every term a new one, and each costs 200 bytes.
_FULL_TERMS = 500_000


class ActiveSegment(Segment):
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._postings: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))
        self._doc_of: dict[int, int] = {}
        self._ids, self._authors, self._ids_by_rank = np.zeros((3, capacity), np.int64)
        self._docs_by_rank = np.zeros(capacity, np.intp)
        self._starts = np.zeros(capacity + 1, np.uint32)
        self._days = np.zeros(capacity, np.uint16)
        self._marks = np.zeros(capacity, np.uint32)
        self.oldest, self.newest, self.first_day, self.last_day = NEWEST, 0, NEWEST, 0
        self.alive = 0
        self._expose(0)

    def is_full(self) -> bool:
        return len(self.ids) == self._capacity or self._is_crowded(int(self.starts[-1]))

    def add(self, documents: Sequence[Document]) -> int:
        """Adds the first of them, up to as many as fit, and tells how many those were."""
        first, ends, at = len(self.ids), [], int(self.starts[-1])
        list_of, append = self._postings.__getitem__, array.append
        for document in documents[: self._capacity - first]:
            deque(map(append, map(list_of, document.terms), count(at)), maxlen=0)
            # One number is left out, so that no phrase runs on into the next tweet.
            ends.append(at := at + len(document.terms) + 1)
            if self._is_crowded(at):
                break
        ids, authors, days, likes, _, _ = zip(*documents[: len(ends)], strict=True)
        added = slice(first, first + len(ends))
        self._ids[added], self._authors[added], self._days[added] = ids, authors, days
        self._starts[1:][added], self._marks[added] = ends, np.add(likes, 1)
        self._rank(added, min(ids))
        self._count(self._ids[added], 1)
        self._doc_of.update(zip(ids, count(first)))
        self.oldest, self.newest = min(self.oldest, *ids), max(self.newest, *ids)
        self.first_day, self.last_day = min(self.first_day, *days), max(self.last_day, *days)
        self._expose(added.stop)
        return len(ends)

    def find(self, term: str) -> Found | None:
        if not (postings := self._postings.get(term)):
            return None
        # A copy, since an array cannot grow while a view of it is held.
        return len(postings), lambda: np.frombuffer(postings[:], np.uint32)

    def by_authors(self, authors: Ids) -> tuple[int, Callable[[Docs], Mask]] | None:
        if len(authors) == 1:
            written = self._authors[: len(self.ids)] == authors[0]
            return (size, written.take) if (size := int(np.count_nonzero(written))) else None
        return len(self.ids), lambda docs: among(authors, self._authors[docs])

    def authors_of(self, docs: Docs) -> Ids:
        return self._authors[docs]

    def ranked(self, start: int, stop: int) -> Docs:
        return self._docs_by_rank[start:stop]

    def span(self, start: int, stop: int) -> tuple[int, int]:
        if stop - start == len(self.ids):
            return start, stop
        docs = self._docs_by_rank[start:stop]
        return int(docs[docs.argmin()]), int(docs[docs.argmax()]) + 1

    def locate(self, ids: Ids) -> tuple[Mask, Docs]:
        docs = np.fromiter(map(self._doc_of.get, ids.tolist(), repeat(-1)), np.intp, len(ids))
        found = (docs >= 0) & (self._marks[docs] != DEAD)
        return found, docs[found]

    def lists(self, bounds: Ids) -> Iterator[Lists]:
        keys = np.fromiter(map(key_of, self._postings), np.int64, len(self._postings))
        every = list(self._postings.values())
        for low, high in pairwise(bounds):
            wanted = np.flatnonzero((keys >= low) & (keys < high))
            some = list(map(every.__getitem__, wanted.tolist()))
            counts = np.fromiter(map(len, some), np.int64, len(some))
            yield Lists(keys[wanted], counts, np.frombuffer(b"".join(some), np.uint32))

    def _rank(self, added: slice, lowest: int) -> None:
        """Only those above the lowest new id move, and a stable sort merges runs that are in order."""
        self._ids_by_rank[added] = self._ids[added]
        self._docs_by_rank[added] = np.arange(added.start, added.stop)
        moved = slice(self.rank_of(lowest), added.stop)
        order = self._ids_by_rank[moved].argsort(kind="stable")
        for column in (self._ids_by_rank, self._docs_by_rank):
            column[moved] = column[moved].take(order)

    def _is_crowded(self, postings: int) -> bool:
        return postings > _FULL_POSTINGS or len(self._postings) > _FULL_TERMS

    def _expose(self, size: int) -> None:
        self.ids, self.ids_by_rank, self.starts = (
            self._ids[:size],
            self._ids_by_rank[:size],
            self._starts[: size + 1],
        )
        self.ends, self.days, self.marks = self.starts[1:], self._days[:size], self._marks[:size]
