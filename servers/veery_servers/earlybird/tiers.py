"""One partition's tweets, by who may find them.

Public tweets are one index. Its segments with a tweet of the last seven days are the realtime tier,
and the rest are the archive. The tweets of protected and suspended accounts are another, which is
searched only for the accounts that a viewer follows, so that no page token tells a stranger of a match.
"""

from collections.abc import Sequence
from time import monotonic

import numpy as np

from veery.api.earlybird.v1 import earlybird_pb2 as pb
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.index import Index
from veery_servers.earlybird.segment import Ids
from veery_servers.ordered import among
from veery_servers.searching.clauses import And, Authors, Clause, Not
from veery_servers.storage.snowflake import NEWEST, first_id_at, now_ms

_REALTIME_MS = 7 * 86_400_000


def realtime_floor() -> int:
    return first_id_at(now_ms() - _REALTIME_MS)


class Tiers:
    def __init__(self, public: Index, protected: Index, moving: dict[int, bool]) -> None:
        self.public = public
        self.protected = protected
        #: Authors who have tweets in the wrong index, and whether they are now protected. Searches
        #: allow for that, so they need not wait for the move.
        self.moving = moving

    def both(self) -> tuple[Index, Index]:
        return self.public, self.protected

    def put(self, ids: Ids, documents: Sequence[Document], protected_authors: set[int]) -> None:
        """Replaces whatever it had of these tweets."""
        for index in self.both():
            index.remove(ids)
        self.public.add([each for each in documents if each.author_id not in protected_authors])
        self.protected.add([each for each in documents if each.author_id in protected_authors])

    def lacks(self, ids: Ids) -> Ids:
        lacking = np.ones(len(ids), np.bool_)
        for index in self.both():
            for _, found, _ in index.locate(ids):
                lacking[found] = False
        return ids[lacking]

    def misplaced(self, limit: int) -> list[int]:
        """Some tweets that have yet to move. Once there are none, it forgets their authors."""
        for index, is_protected in ((self.public, True), (self.protected, False)):
            if ids := index.search(Authors(self._moving(is_protected)), NEWEST, limit)[0]:
                return ids
        self.moving.clear()
        return []

    def public_only(self, clause: Clause, readable: Ids) -> Clause:
        """The clause for the public index, without protected accounts that are not among `readable`."""
        if not self.moving:
            return clause
        hidden = self._moving(True)
        return And([clause, Not(Authors(hidden[~among(readable, hidden)]))])

    def search(
        self, clause: Clause, readable: Ids, lookup: pb.Lookup, budget: float, answer: pb.Answer
    ) -> None:
        """`readable` are the ascending accounts whose protected tweets may be found."""
        searches = [(self.public, self.public_only(clause, readable), answer.public)]
        if self.protected.segments:
            authors = np.union1d(readable, self._moving(False)) if self.moving else readable
            searches.append((self.protected, And([clause, Authors(authors)]), answer.protected))
        above = realtime_floor() if lookup.author_ids else 0
        for index, wanted, hits in searches:
            ids, hits.floor = index.search(
                wanted, lookup.before_id or NEWEST, lookup.limit, above=above, give_up_at=monotonic() + budget
            )
            hits.ids.extend(ids)
            if lookup.with_details:
                _add_details(index, hits)

    def _moving(self, is_protected: bool) -> Ids:
        return np.array(
            sorted(author for author, now in self.moving.items() if now == is_protected), np.int64
        )


def _add_details(index: Index, hits: pb.Hits) -> None:
    authors, likes, lengths = np.zeros((3, len(hits.ids)), np.int64)
    for segment, found, docs in index.locate(np.array(hits.ids[:], np.int64)):
        authors[found], likes[found] = segment.authors_of(docs), segment.marks[docs] - 1
        lengths[found] = segment.starts[docs + 1] - segment.starts[docs] - 1
    hits.MergeFrom(pb.Hits(author_ids=authors.tolist(), likes=likes.tolist(), lengths=lengths.tolist()))
