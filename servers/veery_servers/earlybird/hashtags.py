"""Counts the accounts that use hashtags, for trends.

Counts come from the index, so they forget a tweet that is deleted or turns protected. It has only
hashes of its terms, though, so the hashtags of the last hour are also kept here, up to a bound.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterable

import numpy as np

from veery.api.earlybird.v1 import earlybird_pb2 as pb
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.matching import Search
from veery_servers.earlybird.segment import Ids, Segment
from veery_servers.earlybird.tiers import Tiers
from veery_servers.searching.clauses import Terms
from veery_servers.storage.snowflake import TIME_SHIFT, first_id_at

HOUR_MS = 3_600_000
#: The last one, and the day before it.
HOURS = 25
_MOST_USES = 50_000
_MOST_USES_EACH = 50
_MOST_COUNTED = 200
_NOBODY = np.empty(0, np.int64)


class RecentHashtags:
    def __init__(self) -> None:
        # By hashtag and author, so that repeating one takes no room from others.
        self._uses: OrderedDict[tuple[str, int], int] = OrderedDict()
        self._by_author = Counter[int]()

    def add(self, documents: Iterable[Document], now_ms: int) -> None:
        floor, uses, by_author = first_id_at(now_ms - HOUR_MS), self._uses, self._by_author
        for document in documents:
            for hashtag in document.hashtags if document.id > floor else ():
                if (use := (hashtag, document.author_id)) in uses:
                    uses[use] = max(uses.pop(use), document.id)
                elif by_author[document.author_id] < _MOST_USES_EACH:
                    uses[use] = document.id
                    by_author[document.author_id] += 1
        while uses and (len(uses) > _MOST_USES or next(iter(uses.values())) <= floor):
            (_, author), _ = uses.popitem(last=False)
            if left := by_author.pop(author) - 1:
                by_author[author] = left

    def tweet_ids(self) -> list[int]:
        return list(self._uses.values())

    def most_used(self, now_ms: int) -> list[str]:
        floor = first_id_at(now_ms - HOUR_MS)
        counts = Counter(hashtag for (hashtag, _), tweet_id in self._uses.items() if tweet_id > floor)
        return [hashtag for hashtag, _ in counts.most_common(_MOST_COUNTED)]


def hourly_tweets(tiers: Tiers, now_ms: int) -> list[int]:
    hourly = np.zeros(HOURS + 1, np.int64)
    for segment in _recent(tiers, now_ms):
        hourly += np.bincount(_hours_ago(segment.ids.compress(segment.marks), now_ms), minlength=HOURS + 1)
    return list(map(int, hourly[:HOURS]))


def count(tiers: Tiers, hashtag: str, now_ms: int) -> pb.HashtagCount:
    clause, hours, authors = tiers.public_only(Terms([hashtag]), _NOBODY), [_NOBODY], [_NOBODY]
    for segment in _recent(tiers, now_ms):
        docs = Search(clause, segment).every()
        hours.append(_hours_ago(segment.ids[docs], now_ms))
        authors.append(segment.authors_of(docs))
    _, numbers = np.unique(np.concatenate(authors), return_inverse=True)
    uses = np.unique(numbers * (HOURS + 1) + np.concatenate(hours))
    last, *earlier, _ = np.bincount(uses % (HOURS + 1), minlength=HOURS + 1).tolist()
    return pb.HashtagCount(hashtag=hashtag, authors=last, earlier_authors=sum(earlier))


def _recent(tiers: Tiers, now_ms: int) -> list[Segment]:
    floor = first_id_at(now_ms - HOURS * HOUR_MS)
    return [segment for segment in tiers.public.segments if segment.newest > floor]


def _hours_ago(ids: Ids, now_ms: int) -> Ids:
    """`HOURS` for anything older."""
    return ((first_id_at(now_ms) - ids) // (HOUR_MS << TIME_SHIFT)).clip(0, HOURS)
