"""GraphJet's walk: from weighted users to the tweets that they engaged with.

The walk is summed exactly over a bounded part of the graph, where the original samples it.
"""

from collections.abc import Sequence

import numpy as np

from veery_servers.ranking.actions import WROTE
from veery_servers.ranking.arrays import Floats, Ids, Table, locate
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.timescales import decay

# Ways to count an engagement other than by its age.
MOMENTS = ("since_active", "next", "previous", "wrote")
_EDGES_PER_USER = 32


class Walk:
    def __init__(self, graph: Graph, users: Ids, ties: Floats, clock: float) -> None:
        """`ties` has a row for each user, and a column for each way to weigh them."""
        self._edges, self._owners = graph.by_user.newest(users, _EDGES_PER_USER)
        self._ages = clock - self._edges["time"]
        self.ties = ties
        self.ids, self._tweets = np.unique(self._edges["other"], return_inverse=True)

    def visits(self, weights: Floats, rung: int) -> Floats:
        """For each of `ids`, the decayed sum of the weights of its users."""
        each = weights[self._owners] * decay(self._ages, [rung])[:, 0]
        return np.bincount(self._tweets, each, len(self.ids)).astype(float)

    def moments(self, history: Table) -> Floats:
        """For each edge, how it stands to the viewer's own engagements: a column for each of `MOMENTS`."""
        edges, count = self._edges, len(self._edges)
        moments = np.zeros((count, len(MOMENTS)), np.float32)
        moments[:, 3] = edges["action"] == WROTE
        if count and len(history):
            moments[:, 0] = edges["time"] >= history["time"][0]
            # What did each user do just after, and just before, the latest tweet that the viewer shares?
            recency = np.full(len(self.ids), len(history))
            places, found = locate(self.ids, history["other"])
            recency[places[found]] = np.flatnonzero(found)
            anchors = np.full(len(self.ties), len(history) * count)
            np.minimum.at(anchors, self._owners, recency[self._tweets] * count + np.arange(count))
            anchors = anchors[self._owners]
            steps = np.arange(count) - anchors % count
            closeness = (anchors < len(history) * count) / np.maximum(steps * steps, 1)
            moments[:, 1] = closeness * (steps > 0)
            moments[:, 2] = closeness * (steps < 0)
        return moments

    def sums(self, ids: Ids, on: Sequence[int], moments: Floats | None = None) -> Floats:
        """For each tweet, its visits under every pair of a tie and a rung or moment."""
        width = self.ties.shape[1] * (len(on) + (0 if moments is None else moments.shape[1]))
        places, found = locate(self.ids, ids)
        wanted = np.zeros(len(self.ids), bool)
        wanted[places[found]] = True
        sums = np.zeros((len(ids), width), np.float32)
        edges = np.flatnonzero(wanted[self._tweets])
        if len(edges):
            edges = edges[np.argsort(self._tweets[edges].astype(np.uint16), kind="stable")]
            weights = decay(self._ages[edges], on)
            if moments is not None:
                weights = np.hstack([weights, moments[edges]])
            totals = _outer_sums(self._tweets[edges], self.ties[self._owners[edges]], weights)
            sums[found] = totals.reshape(len(totals), width)[np.cumsum(wanted)[places[found]] - 1]
        return sums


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
        sums[runs] = left[rows].transpose(0, 2, 1) @ (right[rows] * real)
        shorter = len(steps)
    return sums
