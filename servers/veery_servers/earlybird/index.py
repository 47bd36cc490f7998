"""A set of segments in which each tweet is alive at most once. Their ranges of ids may overlap."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from time import monotonic

import numpy as np

from veery_servers.earlybird.active import ActiveSegment
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.matching import Search
from veery_servers.earlybird.sealed import SealedSegment
from veery_servers.earlybird.segment import Docs, Ids, Mask, Segment
from veery_servers.searching.clauses import Clause


class Index:
    def __init__(self, segment_size: int) -> None:
        self._segment_size = segment_size
        self._active: ActiveSegment | None = None
        #: By their newest tweets, newest first.
        self.segments: list[Segment] = []

    def sealed(self) -> list[SealedSegment]:
        return [each for each in self.segments if isinstance(each, SealedSegment)]

    def unsealed(self) -> list[ActiveSegment]:
        return [each for each in self.segments if isinstance(each, ActiveSegment)]

    def count(self) -> int:
        return sum(each.alive for each in self.segments)

    def count_below(self, tweet_id: int) -> int:
        return sum(
            each.alive if each.newest < tweet_id else each.alive_below(tweet_id) for each in self.segments
        )

    def add(self, documents: Sequence[Document]) -> None:
        while documents:
            if not self._active:
                self._active = ActiveSegment(self._segment_size)
                self.segments.append(self._active)
            documents = documents[self._active.add(documents) :]
            if self._active.is_full():
                self._active = None
            self._order()

    def remove(self, ids: Ids) -> None:
        for segment, _, docs in self.locate(ids):
            segment.remove(docs)

    def set_likes(self, ids: Ids, likes: Ids) -> None:
        for segment, found, docs in self.locate(ids):
            segment.mark(docs, likes[found] + 1)

    def replace(self, old: Sequence[Segment], new: Segment | None) -> None:
        self.segments = [each for each in (*self.segments, new) if each and each not in old]
        self._order()

    def locate(self, ids: Ids) -> Iterator[tuple[Segment, Mask, Docs]]:
        """Each segment in which some of these are alive, which they are, and their documents."""
        if ids.size:
            lowest, highest = int(ids.min()), int(ids.max())
            for segment in self.segments:
                if segment.oldest <= highest and segment.newest >= lowest:
                    found, docs = segment.locate(ids)
                    if docs.size:
                        yield segment, found, docs

    def search(
        self, clause: Clause, before: int, limit: int, *, above: int = 0, give_up_at: float = np.inf
    ) -> tuple[list[int], int]:
        """The highest matching ids, and a floor from which on none is missing, or 0 if none is at all."""
        ids: list[int] = []
        floor, has_begun = 0, False
        for segment in self.segments:
            newest = segment.newest
            if newest <= above or (len(ids) == limit and ids[-1] > newest):
                break
            if segment.oldest >= before or not (search := Search(clause, segment)).matcher:
                continue
            if has_begun and newest + 1 < before and monotonic() > give_up_at:
                floor, above = newest + 1, newest
                break
            # Those above all of this segment keep their places.
            room = limit - len(ids) if not ids or ids[-1] > newest else limit
            lowest = max(above, ids[-1]) if len(ids) == limit else above
            more, stopped_at = search.newest(before, room, lowest, give_up_at)
            ids, has_begun = sorted(ids + more, reverse=True)[:limit] if ids else more, True
            if stopped_at:
                floor, above = stopped_at, stopped_at - 1
        if above:
            ids = [each for each in ids if each > above]
        return ids, ids[-1] if len(ids) == limit else floor

    def _order(self) -> None:
        self.segments.sort(key=attrgetter("newest"), reverse=True)
