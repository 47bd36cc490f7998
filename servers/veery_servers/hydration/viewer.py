"""What is known of the user who reads.

Restrictions and likes have no upper limit, so a user with many has only some of them in memory. The
rest are looked up as pages need them, and remembered here up to a bound.
"""

from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet

import numpy as np
from numpy.typing import NDArray

from veery.api.socialgraph.v1 import socialgraph_pb2 as graph
from veery.api.tweetypie.v1 import tweetypie_pb2 as tweets
from veery_servers.ordered import among
from veery_servers.text import MutedWords

BLOCKING = 1 << graph.RELATION_BLOCKING
BLOCKED_BY = 1 << graph.RELATION_BLOCKED_BY
MUTING = 1 << graph.RELATION_MUTING
RETWEETS_OFF = 1 << graph.RELATION_RETWEETS_OFF

LIKED = 1
RETWEETED = 2

_MOST_LOOKED_UP = 2_000
_BYTES_PER_FLAG = 80


class Flags:
    """Bits by id. They are all here for ids above `floor`; others are once they are looked up."""

    __slots__ = ("bits", "floor", "looked_up", "versions")

    def __init__(self, version: int, bits: dict[int, int], floor: int) -> None:
        self.bits = bits
        self.floor = floor
        self.looked_up: dict[int, int] = {}
        self.versions = (version,)

    @property
    def weight(self) -> int:
        return 300 + _BYTES_PER_FLAG * (len(self.bits) + len(self.looked_up))

    def recall(self, ids: AbstractSet[int]) -> tuple[dict[int, int], list[int]]:
        """Gives the bits that are known for these ids, and the ids that have to be looked up."""
        known, unknown = {}, []
        for key in ids:
            if (bits := self.bits.get(key, 0) if key > self.floor else self.looked_up.get(key)) is None:
                unknown.append(key)
            elif bits:
                known[key] = bits
        return known, unknown

    def remember(self, ids: list[int], bits: Mapping[int, int]) -> None:
        if len(self.looked_up) + len(ids) > _MOST_LOOKED_UP:
            self.looked_up.clear()
        self.looked_up.update((key, bits.get(key, 0)) for key in ids[:_MOST_LOOKED_UP])


def restriction_bits(restrictions: Iterable[graph.Restriction]) -> dict[int, int]:
    bits: dict[int, int] = {}
    for restriction in restrictions:
        bits[restriction.other_user_id] = bits.get(restriction.other_user_id, 0) | 1 << restriction.relation
    return bits


def engagement_bits(engagements: tweets.Engagements) -> dict[int, int]:
    bits = dict.fromkeys(engagements.liked, LIKED)
    for tweet_id in engagements.retweeted:
        bits[tweet_id] = bits.get(tweet_id, 0) | RETWEETED
    return bits


class Relations:
    __slots__ = ("authors", "followed_at", "muted_words", "restrictions", "versions", "weight")

    def __init__(self, user_id: int, stored: graph.StoredRelations) -> None:
        authors = np.array([user_id, *stored.following], np.int64)
        order = authors.argsort(kind="stable")
        #: The user and everyone they follow, ascending, with the version that added each.
        self.authors = authors[order]
        self.followed_at = np.array([0, *stored.followed_at], np.int64)[order]
        floor = 2**63 if stored.many_restrictions else 0
        self.restrictions = Flags(stored.version, restriction_bits(stored.restrictions), floor)
        self.muted_words = MutedWords(list(stored.muted_words)) if stored.muted_words else None
        self.versions = (stored.version,)
        self.weight = 400 + 2 * authors.nbytes + self.restrictions.weight + 400 * len(stored.muted_words)
        if stored.many_restrictions:
            self.weight += _BYTES_PER_FLAG * _MOST_LOOKED_UP

    def includes(self, author_id: int) -> bool:
        """Whether this is the user or someone they follow."""
        return bool(self.authors.take(self.authors.searchsorted(author_id), mode="clip") == author_id)

    def includes_each(self, author_ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        return among(self.authors, author_ids)


class Viewer:
    """One viewer, with their restrictions and engagements for the candidates hydrated with it."""

    __slots__ = ("engagements", "id", "relations", "restrictions")

    def __init__(self, user_id: int, relations: Relations, engagements: Flags) -> None:
        self.id = user_id
        self.relations = relations
        self.restrictions = relations.restrictions.bits
        self.engagements = engagements.bits
