"""Counts the accounts that use hashtags, for trends.

Counts come from the index, so they forget a tweet that is deleted or turns protected. It has only
hashes of its terms, though, so the hashtags of the last hour are also kept here, up to a bound.
"""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence

import numpy as np

from veery.api.earlybird.v1 import earlybird_pb2 as pb
from veery_servers.earlybird import matching
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.segment import DEAD, Ids
from veery_servers.earlybird.tiers import Tiers
from veery_servers.searching.clauses import Terms
from veery_servers.storage.snowflake import TIME_SHIFT, first_id_at

HOUR_MS = 3_600_000
#: The last one, and the day before it.
HOURS = 25
_MOST_USES = 50_000
_MOST_COUNTED = 200
_NOBODY = np.empty(0, np.int64)


class RecentHashtags:
    def __init__(self) -> None:
        # By hashtag and author, so that repeating one takes no room from others.
        self._uses: OrderedDict[tuple[str, int], int] = OrderedDict()

    def add(self, documents: Iterable[Document], now_ms: int) -> None:
        floor, uses = first_id_at(now_ms - HOUR_MS), self._uses
        for document in documents:
            if document.hashtags and document.id > floor:
                for hashtag in document.hashtags:
                    use = hashtag, document.author_id
                    uses[use] = max(uses.pop(use, 0), document.id)
        while uses and (len(uses) > _MOST_USES or next(iter(uses.values())) <= floor):
            uses.popitem(last=False)

    def tweet_ids(self) -> list[int]:
        return list(self._uses.values())

    def most_used(self, now_ms: int) -> list[str]:
        floor = first_id_at(now_ms - HOUR_MS)
        counts = Counter(hashtag for (hashtag, _), tweet_id in self._uses.items() if tweet_id > floor)
        return [hashtag for hashtag, _ in counts.most_common(_MOST_COUNTED)]


def count(tiers: Tiers, hashtags: Sequence[str], now_ms: int) -> pb.CountHashtagsResponse:
    floor = first_id_at(now_ms - HOURS * HOUR_MS)
    segments = [segment for segment in tiers.public.segments if segment.newest > floor]

    def hours_ago(ids: Ids) -> Ids:
        return ((first_id_at(now_ms) - ids) // (HOUR_MS << TIME_SHIFT)).clip(0, HOURS)

    hourly = np.zeros(HOURS + 1, np.int64)
    for segment in segments:
        hourly += np.bincount(hours_ago(segment.ids[segment.marks != DEAD]), minlength=HOURS + 1)
    response = pb.CountHashtagsResponse(hourly_tweets=hourly[:HOURS].tolist())
    for hashtag in hashtags:
        clause = tiers.public_only(Terms([hashtag]), _NOBODY)
        uses: set[tuple[int, int]] = set()
        for segment in segments:
            if found := matching.matcher(clause, segment):
                docs = matching.every(found, segment)
                uses.update(
                    zip(hours_ago(segment.ids[docs]).tolist(), segment.authors_of(docs).tolist(), strict=True)
                )
        authors = Counter(hour for hour, _ in uses if hour < HOURS)
        response.counts.add(hashtag=hashtag, authors=authors[0], earlier_authors=authors.total() - authors[0])
    return response
