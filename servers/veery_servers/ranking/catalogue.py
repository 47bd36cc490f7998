"""The tweets that can be recommended, a row each, with their decayed engagement counts."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, Table, buckets, top
from veery_servers.ranking.records import TWEET, Tweet
from veery_servers.ranking.timescales import HALF_LIVES, RATES, rungs

SHELF = 4096
_HINT_BITS = 18
_RISING, _LASTING = rungs("1h", "3d")


class Catalogue:
    """Row 0 stands for every tweet that is not held.

    A count is kept as the logarithm of the sum of exp(rate * time), so that events may come in any order
    and nothing needs decaying as time passes.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.row_of: dict[int, int] = {}
        # The system maps zeroed memory only once it is written, so unused rows cost nothing.
        self.tweets: Table = np.zeros(limit + 1, TWEET)
        self.changed = np.zeros(limit + 1, bool)
        """Rows whose embeddings are out of date."""
        self._heat = np.zeros((limit + 1, len(HALF_LIVES)))
        self._counts = np.zeros(limit + 1)
        # By an id's hash, the row where it was last found: checking that is far cheaper than `row_of`.
        self._hints = np.zeros(1 << _HINT_BITS, np.int32)
        self._free: list[int] = []
        self._shelf: set[int] = set()
        self._shelf_rows: Ids | None = None

    def rows(self, ids: Ids) -> Ids:
        hashed = buckets(ids, _HINT_BITS)
        rows: Ids = self._hints.take(hashed).astype(np.int64)
        wrong = np.flatnonzero((self.tweets["id"][rows] != ids) | (ids == 0))
        if len(wrong):
            looked_up = map(self.row_of.get, ids[wrong].tolist(), repeat(0))
            rows[wrong] = self._hints[hashed[wrong]] = np.fromiter(looked_up, np.int64, len(wrong))
        return rows

    def room(self) -> int:
        return self._limit - len(self.row_of)

    def add(self, tweets: Sequence[Tweet]) -> None:
        """Takes new tweets, no more than there is room for."""
        rows = []
        for tweet in tweets:
            rows.append(self._free.pop() if self._free else len(self.row_of) + 1)
            self.row_of[tweet.id] = rows[-1]
        self.tweets[rows] = np.fromiter(tweets, TWEET, len(tweets))
        self._heat[rows] = self.tweets["time"][rows, None] * RATES
        self._counts[rows] = 1
        self._touch(rows)

    def remove(self, tweet: int) -> None:
        if row := self.row_of.pop(tweet, 0):
            self.tweets[row] = self.tweets[0]
            self._free.append(row)
            self._shelf.discard(row)
            self._shelf_rows = None

    def oldest(self, count: int) -> Ids:
        held = self.tweets[self.tweets["id"] != 0]
        ids: Ids = held["id"][top(-held["time"], count)]
        return ids

    def count(self, rows: list[int], times: list[float]) -> None:
        np.logaddexp.at(self._heat, rows, np.multiply.outer(times, RATES))
        np.add.at(self._counts, rows, 1)
        self._touch(rows)

    def recount(self, row: int, times: Floats) -> None:
        times = np.append(times, self.tweets["time"][row])
        self._heat[row] = np.logaddexp.reduce(np.multiply.outer(times, RATES))
        self._counts[row] = len(times)
        self._touch([row])

    def counts(self, rows: Ids) -> Floats:
        """Engagements, with the writing of the tweet as one."""
        return np.maximum(self._counts[rows], 1)

    def log_heat(self, rows: Ids, now: float, on: Sequence[int] = range(len(RATES))) -> Floats:
        """The logarithms of the decayed counts, a column for each of the rungs."""
        # Worked out a rung at a time, since numpy is slow along short rows.
        heat = self._heat.take(np.add.outer(on, rows * len(RATES))) - now * RATES[on, None]
        capped: Floats = np.minimum(heat, np.log(self.counts(rows))) * (rows > 0)
        return capped.T

    def shelf(self) -> Ids:
        """The rows of the few thousand hottest and newest tweets: what a source may scan for a request."""
        if self._shelf_rows is None:
            self._shelf_rows = np.sort(np.fromiter(self._shelf, np.int64, len(self._shelf)))
        return self._shelf_rows

    def _touch(self, rows: list[int]) -> None:
        self.changed[rows] = True
        if self._shelf.issuperset(rows):
            return
        self._shelf.update(rows)
        self._shelf_rows = None
        if len(self._shelf) > SHELF * 3 // 2:
            held = self.shelf()
            rising = top(self._heat[held, _RISING], SHELF // 2)
            lasting = self._heat[held, _LASTING]
            lasting[rising] = np.inf
            self._shelf = set(held[top(lasting, SHELF)].tolist())
            self._shelf_rows = None
