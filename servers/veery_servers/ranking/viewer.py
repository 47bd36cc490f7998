"""What the graph knows of one viewer at one moment. Each part is worked out once, when first needed."""

from functools import cached_property

import numpy as np

from veery_servers.ranking import interactions
from veery_servers.ranking.arrays import Floats, Ids, Mask, Table, among, top
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.neighbours import TIES, Neighbours, find_neighbours
from veery_servers.ranking.walk import Walk

HISTORY_TIES = (*TIES, "precision")
_HISTORY = 48
_FOLLOWED_SEEDS = 128
_SILENCE_SECONDS = 60
_CLOSENESS = np.array(
    [name in ("liked_11d", "shared_11d", "replied_11d") for name in interactions.NAMES], np.float32
)
_AFFINITY = np.array([tie in ("walk", "overlap") for tie in TIES], np.float32)


class Viewer:
    def __init__(self, graph: Graph, user: int, followed: Ids, now: float) -> None:
        self.graph, self.user, self.followed, self.now = graph, user, followed, now
        # Decay pauses while nothing happens, so a quiet instance or an old import does not fade to zeros.
        self.clock = min(now, graph.latest + _SILENCE_SECONDS)
        self._signals = [edges.of(user) for edges in (graph.by_user, graph.seen, graph.feedback)]
        self.engagements, _, self.feedback = self._signals

    @cached_property
    def history(self) -> Table:
        """The latest tweets that the viewer wrote or engaged with, newest first and once each."""
        latest = self.engagements[::-1][: 2 * _HISTORY]
        return latest[np.sort(np.unique(latest["other"], return_index=True)[1])[:_HISTORY]]

    @cached_property
    def interactions(self) -> interactions.Interactions:
        return interactions.Interactions(self.graph, self._signals, self.followed, self.clock)

    @cached_property
    def neighbours(self) -> Neighbours:
        return find_neighbours(self.graph, self.user, self.history)

    @cached_property
    def history_walk(self) -> Walk:
        """Its ties are `HISTORY_TIES`."""
        walk = Walk(self.graph, self.neighbours.users, self.neighbours.ties, self.clock)
        walk.add_precision(among(np.sort(self.engagements["other"]), walk.ids))
        return walk

    @cached_property
    def affinities(self) -> Floats:
        """One weight for each user of `history_walk`."""
        return self.neighbours.ties @ _AFFINITY

    @cached_property
    def follows_walk(self) -> Walk:
        """From the closest and lately active of the followed accounts. Its ties are 1 and closeness."""
        latest, active = self.graph.by_user.newest(self.followed, 1)
        users = self.followed[active]
        closeness = self.interactions.towards(users) @ _CLOSENESS
        best = top(3 * closeness - np.log1p(np.abs(self.clock - latest["time"])), _FOLLOWED_SEEDS)
        ties = np.column_stack([np.ones(len(best)), closeness[best]]).astype(np.float32)
        return Walk(self.graph, users[best], ties, self.clock)

    @cached_property
    def _known(self) -> Ids:
        return np.sort(np.concatenate([edges["other"] for edges in self._signals]))

    def may_be_shown(self, ids: Ids, rows: Ids, max_age: float) -> Mask:
        """Which of these tweets are held, young enough, someone else's and new to the viewer."""
        tweets = self.graph.catalogue.tweets
        young = tweets["time"][rows] >= self.now - max_age
        fresh: Mask = (rows > 0) & young & (tweets["author"][rows] != self.user) & ~self.has_met(ids)
        return fresh

    def has_met(self, ids: Ids) -> Mask:
        return among(self._known, ids)
