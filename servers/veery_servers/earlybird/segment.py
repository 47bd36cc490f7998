"""What searching needs of a segment, active or sealed. Its tweets, or documents, are numbered from 0.

A document's rank is its place in the order of ids. In a sealed segment, that is its number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from veery_servers.earlybird.postings import Postings

Ids = NDArray[np.int64]
Docs = NDArray[np.intp]
Mask = NDArray[np.bool_]
Marks = NDArray[np.unsignedinteger]
#: The mark of a document that was deleted or replaced. Any other's is one more than its likes.
DEAD = 0
KEY_BITS = 53


def key_of(term: str) -> int:
    """A saved segment has only these hashes of its terms."""
    return xxh3_64_intdigest(term.encode()) >> 64 - KEY_BITS


#: About how many postings a term has, and they, or how to get them if that takes work.
Found = tuple[int, Postings | Callable[[], Postings]]


class Lists(NamedTuple):
    keys: Ids
    # The length of each key's list, and those lists end to end.
    counts: Ids
    postings: Postings


class Segment(ABC):
    ids: Ids
    ids_by_rank: Ids
    #: The first posting of each document, and then the end of the last; and those from the second on.
    starts: Postings
    ends: Postings
    days: NDArray[np.uint16]
    marks: Marks
    oldest: int
    newest: int
    first_day: int
    last_day: int
    #: How many documents are not dead.
    alive: int
    # How many of those have an id below the line that was last asked about.
    _line = _alive_below = 0

    @abstractmethod
    def find(self, term: str) -> Found | None: ...

    @abstractmethod
    def by_authors(self, authors: Ids) -> tuple[int, Callable[[Docs], Mask]] | None:
        """About how many documents these ascending authors have, and how to tell them."""

    @abstractmethod
    def authors_of(self, docs: Docs) -> Ids: ...

    @abstractmethod
    def ranked(self, start: int, stop: int) -> Docs:
        """The documents with these ranks."""

    @abstractmethod
    def span(self, start: int, stop: int) -> tuple[int, int]:
        """The range of documents in which those with these ranks lie."""

    @abstractmethod
    def locate(self, ids: Ids) -> tuple[Mask, Docs]:
        """Which of these tweets are alive here, and their documents."""

    @abstractmethod
    def lists(self, bounds: Ids) -> Iterator[Lists]:
        """Those with keys from each bound up to the next. Any thread may ask, once it takes no tweets."""

    def rank_of(self, tweet_id: int) -> int:
        """How many documents have a lower id."""
        return len(self.ids) if tweet_id > self.newest else int(self.ids_by_rank.searchsorted(tweet_id))

    def alive_below(self, line: int) -> int:
        """Counts only the documents that the line has passed since the last call."""
        start, stop = sorted((self.rank_of(self._line), self.rank_of(line)))
        passed = int(np.count_nonzero(self.marks[self.ranked(start, stop)]))
        self._alive_below += passed if line > self._line else -passed
        self._line = line
        return self._alive_below

    def remove(self, docs: Docs) -> None:
        """They are alive until now."""
        self._count(self.ids[np.unique(docs)], -1)
        self.mark(docs, DEAD)

    def mark(self, docs: Docs, marks: Ids | int) -> None:
        self.marks[docs] = marks

    def _count(self, ids: Ids, step: int) -> None:
        self.alive += step * len(ids)
        self._alive_below += step * int(np.count_nonzero(ids < self._line))
