"""Chooses sealed segments to write again: neighbours that fit in one, or one that has dead tweets."""

import time
from collections.abc import Sequence

import numpy as np

from veery_servers.earlybird.postings import POSTING_MASK
from veery_servers.earlybird.sealed import SealedSegment

# A segment is not written again for the sake of far smaller ones.
_LEAST_GROWTH = 1.25
# This soon after it was written, one loses the terms of its deleted and purged tweets.
_REWRITE_SECONDS = 3_600.0


def next_compaction(segments: Sequence[SealedSegment]) -> Sequence[SealedSegment]:
    """`segments` are newest first. Each that a query visits costs it a few calls, whatever its size."""
    sizes = np.array([each.starts[-1] for each in segments], np.int64)
    for stop in range(len(segments), 1, -1):
        start = stop - int(sizes[:stop][::-1].cumsum().searchsorted(POSTING_MASK))
        if stop - start > 1 and sizes[start:stop].sum() >= _LEAST_GROWTH * sizes[start:stop].max():
            return segments[start:stop]
    due = [
        each for each in segments if each.written_at < time.time() - _REWRITE_SECONDS and not each.marks.all()
    ]
    return sorted(due, key=lambda each: each.written_at)[:1]
