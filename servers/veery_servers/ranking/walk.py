"""GraphJet's walk: from weighted users to the tweets that they engaged with.

The walk is summed exactly over a bounded part of the graph, where the original samples it.
"""

from collections.abc import Sequence

import numpy as np

from veery_servers.ranking.actions import WROTE
from veery_servers.ranking.arrays import Floats, Ids, Mask, Table, locate
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.neighbours import Lags
from veery_servers.ranking.timescales import decay, log_seconds

# Ways to count an engagement other than by its age.
MOMENTS = ("wrote", "unpassed", "next", "last_lag", "usual_lag")
_EDGES_PER_USER = 32
_FADING = 0.85 ** np.arange(_EDGES_PER_USER)


def log_visits(visits: Floats) -> Floats:
    scaled = visits * np.float32(1000)
    scaled += 1
    np.log(scaled, out=scaled)
    return scaled


def passed_over(history: Table, times: Floats) -> Ids:
    """How many of the viewer's engagements, which are newest first, came after each of the times."""
    return (-history["time"]).searchsorted(-times)


class Walk:
    def __init__(self, graph: Graph, users: Ids, ties: Floats, clock: float) -> None:
        """`ties` has a row for each user, and a column for each way to weigh them."""
        self._edges, self._owners = graph.by_user.newest(users, _EDGES_PER_USER)
        self._ages = clock - self._edges["time"]
        self.ties = ties
        self.ids, self._tweets = np.unique(self._edges["other"], return_inverse=True)

    def visits(self, weights: Floats, rung: int | None = None) -> Floats:
        """For each of `ids`, the sum of the weights of its users, decayed if there is a rung."""
        each = weights[self._owners]
        if rung is not None:
            each = each * decay(self._ages, [rung])[:, 0]
        return np.bincount(self._tweets, each, len(self.ids)).astype(float)

    def add_precision(self, met: Mask) -> None:
        """Adds a tie: the share of each user's latest tweets that are among those of `ids` that are `met`."""
        count = len(self.ties)
        later = np.cumsum(np.bincount(self._owners, minlength=count))[self._owners] - 1
        weights = _FADING[later - np.arange(len(later))]
        hits, total = (np.bincount(self._owners, w, count) for w in (weights * met[self._tweets], weights))
        self.ties = np.column_stack([self.ties, (hits / (total + 1)) ** 3]).astype(np.float32)

    def moments(self, history: Table, lags: Lags) -> Floats:
        """For each edge, how it stands to the viewer's own engagements: a column for each of `MOMENTS`."""
        edges, owners, count = self._edges, self._owners, len(self._edges)
        moments = np.zeros((count, len(MOMENTS)), np.float32, order="F")
        if count:
            moments[:, 0] = edges["action"] == WROTE
            # Each time that the viewer has chosen something else since counts against the tweet.
            moments[:, 1] = (0.6 ** np.arange(len(history) + 1))[passed_over(history, edges["time"])]
            # What did each user do just after the latest tweet that the viewer shares?
            recency = np.full(len(self.ids), len(history))
            places, found = locate(self.ids, history["other"])
            recency[places[found]] = np.flatnonzero(found)
            anchors = np.full(len(self.ties), len(history) * count)
            np.minimum.at(anchors, owners, recency[self._tweets] * count + np.arange(count))
            steps = np.arange(count) - (anchors % count)[owners]
            moments[:, 2] = ((anchors < len(history) * count)[owners] & (steps > 0)) / np.maximum(steps**2, 1)
            # Is it as long ago as the viewer tends to come after this user?
            ages, spread = log_seconds(self._ages), lags.spread[owners]
            moments[:, 3] = 1 / (1 + ((ages - lags.last[owners]) / 0.15) ** 2)
            moments[:, 4] = 0.5 / spread / (1 + ((ages - lags.usual[owners]) / spread) ** 2) ** 2
        return moments

    def decays(self, on: Sequence[int]) -> Floats:
        """For each edge, what is left of it on each of the rungs."""
        return decay(self._ages, on)

    def sums(self, ids: Ids, weights: Floats) -> Floats:
        """For each tweet, its visits under every tie and every column of `weights`, which are the edges'."""
        places, found = locate(self.ids, ids)
        wanted = np.zeros(len(self.ids), bool)
        wanted[places[found]] = True
        sums = np.zeros((len(ids), self.ties.shape[1], weights.shape[1]), np.float32)
        edges = np.flatnonzero(wanted[self._tweets])
        if len(edges):
            edges = edges[np.argsort(self._tweets[edges].astype(np.uint16), kind="stable")]
            ties = self.ties.take(self._owners[edges], axis=0)
            totals = _outer_sums(self._tweets[edges], ties, weights.take(edges, axis=0))
            sums[found] = totals[np.cumsum(wanted)[places[found]] - 1]
        return sums

    def total(self, counted: Mask, weights: Floats) -> Floats:
        """What `sums` adds up to over those of `ids` that are `counted`."""
        edges = np.flatnonzero(counted[self._tweets])
        return self.ties.take(self._owners[edges], axis=0).T @ weights.take(edges, axis=0)


def _outer_sums(groups: Ids, left: Floats, right: Floats) -> Floats:
    """For each run of equal `groups`, the sum of the outer products of its rows.

    Runs of about the same length are padded to one, which makes them one stack of matrix products.
    """
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    lengths = np.diff(starts, append=len(groups))
    sums = np.empty((len(starts), left.shape[1], right.shape[1]), np.float32)
    shorter, longest = 0, int(lengths.max())
    while shorter < longest:
        steps = np.arange(min(max(2, shorter * 4), longest))
        runs = np.flatnonzero((lengths > shorter) & (lengths <= len(steps)))
        rows = np.minimum(starts[runs, None] + steps, len(groups) - 1)
        real = (steps < lengths[runs, None])[..., None]
        sums[runs] = left.take(rows, axis=0).transpose(0, 2, 1) @ (right.take(rows, axis=0) * real)
        shorter = len(steps)
    return sums
