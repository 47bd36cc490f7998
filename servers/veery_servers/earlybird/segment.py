"""What searching needs of a segment, active or sealed. Its tweets, or documents, are numbered from 0."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery_servers.earlybird.postings import Postings

Ids = NDArray[np.int64]
Docs = NDArray[np.intp]
Mask = NDArray[np.bool_]
#: The mark of a document that was deleted or replaced. Any other's is one more than its likes.
DEAD = 0
KEY_BITS = 55


def key_of(term: str) -> int:
    """A saved segment has only these hashes of its terms."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=7).digest()) >> 56 - KEY_BITS


#: For queries, which look the same terms up in one segment after another.
remembered_key_of = lru_cache(maxsize=4_096)(key_of)


class Contents(NamedTuple):
    """All of a segment, to make a sealed one from."""

    ids: Ids
    authors: Ids
    days: NDArray[np.uint16]
    starts: Postings
    keys: Ids
    # The length of each key's list, and those lists end to end.
    counts: Ids
    postings: Postings


class Segment(ABC):
    ids: Ids
    #: The highest id up to each document.
    ceilings: Ids
    #: The first posting of each document, and then the end of the last.
    starts: Postings
    days: NDArray[np.uint16]
    marks: NDArray[np.uint32]
    oldest: int
    newest: int
    first_day: int
    last_day: int

    @abstractmethod
    def frequency(self, term: str) -> tuple[int, Callable[[], Postings]] | None:
        """About how many postings the term has, and how to get them."""

    @abstractmethod
    def by_authors(self, authors: Ids) -> tuple[int, Callable[[Docs], Mask]] | None:
        """About how many documents these ascending authors have, and how to tell them."""

    @abstractmethod
    def authors_of(self, docs: Docs) -> Ids: ...

    @abstractmethod
    def end_before(self, tweet_id: int) -> int:
        """No document from this one on has a lower id."""

    @abstractmethod
    def locate(self, ids: Ids) -> tuple[Mask, Docs]:
        """Which of these tweets are alive here, and their documents."""

    @abstractmethod
    def contents(self) -> Contents:
        """Another thread may call it, if the segment takes no more tweets."""

    def mark(self, docs: Docs, marks: Ids | int) -> None:
        self.marks[docs] = marks
