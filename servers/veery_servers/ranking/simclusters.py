"""SimClusters at serving time: users and tweets as sparse vectors over the follow graph's communities.

Training finds the communities (KnownFor) and each user's interests in them (InterestedIn). A tweet's vector
is the decayed sum of the interests of those who engaged with it, and starts as its author's.
"""

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, look_up, places_in_runs
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.layers import Parameters
from veery_servers.ranking.timescales import decay, rungs
from veery_servers.ranking.viewer import Viewer

PER_USER = 4
_PER_TWEET = 6
_ENGAGERS = 32


def strongest(owners: Ids, clusters: Ids, weights: Floats, shape: tuple[int, int]) -> tuple[Ids, Floats]:
    """Sums (owner, cluster, weight) entries into a unit vector of each owner's best clusters."""
    keys, groups = np.unique(owners.astype(np.int64) << 32 | clusters, return_inverse=True)
    sums = np.bincount(groups, weights)
    order = np.lexsort((-sums, keys >> 32))
    keys, sums = keys[order], sums[order]
    places = places_in_runs(keys >> 32)
    kept = places < shape[1]
    cells = keys[kept] >> 32, places[kept]
    best, strengths = np.zeros(shape, np.int64), np.zeros(shape)
    best[cells], strengths[cells] = keys[kept] & 0xFFFFFFFF, sums[kept]
    return best, strengths / (np.linalg.norm(strengths, axis=1, keepdims=True) + 1e-30)


class SimClusters:
    def __init__(self, graph: Graph, communities: Parameters) -> None:
        """`communities` has sorted `users`, with their `known_for`, `clusters` and `weights`; or is empty."""
        self._graph = graph
        self._communities = communities
        self._count = 1 + max(int(np.max(communities.get(name, 0))) for name in ("known_for", "clusters"))
        self._clusters = np.zeros((len(graph.catalogue.tweets), _PER_TWEET), np.int32)
        self._weights = np.zeros(self._clusters.shape, np.float32)
        graph.catalogue.changed[1:] = True

    def interests(self, viewer: Viewer) -> Floats:
        """A dense unit vector, from whom the viewer follows and engages with now: newcomers have one too."""
        if not self._communities:
            return np.zeros(1)
        known_for = self._of(np.concatenate([viewer.followed, viewer.history["author"]]), "known_for")
        interests = np.bincount(known_for, minlength=self._count).astype(float)
        interests[0] = 0  # no community
        interests /= np.linalg.norm(interests) + 1e-30
        return interests

    def cosines(self, interests: Floats, rows: Ids) -> Floats:
        if not interests.any():
            return np.zeros(len(rows))
        self._embed(np.unique(rows[self._graph.catalogue.changed[rows]]))
        cosines: Floats = np.einsum("ij,ij->i", interests[self._clusters[rows]], self._weights[rows])
        return cosines

    def _of(self, users: Ids, name: str) -> Ids:
        return look_up(self._communities["users"], self._communities[name], users)

    def _embed(self, rows: Ids) -> None:
        if not len(rows):
            return
        tweets = self._graph.catalogue.tweets[rows]
        edges, owners = self._graph.by_tweet.newest(tweets["id"], _ENGAGERS)
        owners = np.concatenate([np.arange(len(rows)), owners])
        users = np.concatenate([tweets["author"], edges["other"]])
        times = np.concatenate([tweets["time"], edges["time"]])
        # A cosine ignores length, so decaying from each tweet's own latest event never goes stale.
        latest = np.zeros(len(rows))
        np.maximum.at(latest, owners, times)
        weights = self._of(users, "weights") * decay(latest[owners] - times, rungs("16h"))
        self._clusters[rows], self._weights[rows] = strongest(
            owners.repeat(PER_USER),
            self._of(users, "clusters").ravel(),
            weights.ravel(),
            (len(rows), _PER_TWEET),
        )
        self._graph.catalogue.changed[rows] = False
