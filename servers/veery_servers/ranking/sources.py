"""The candidate sources. Each gives tweets and its own opinion of them, for retrieval to choose among."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, top
from veery_servers.ranking.features import Features
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Source
from veery_servers.ranking.towers import Towers
from veery_servers.ranking.viewer import Viewer
from veery_servers.ranking.walk import Walk

# Rows of the catalogue, and their merits.
Offer = tuple[Ids, Floats]
_NOTHING: Offer = np.empty(0, np.int64), np.empty(0)
_LEAST_COSINE = 0.1
_MOST_PER_WALK = 1024


class Request(NamedTuple):
    features: Features
    models: Models
    towers: Towers

    @property
    def viewer(self) -> Viewer:
        return self.features.viewer


def _most_visited(viewer: Viewer, walk: Walk, visits: Floats) -> Offer:
    best = top(np.where(viewer.has_met(walk.ids), -1, visits), _MOST_PER_WALK)
    return viewer.graph.catalogue.rows(walk.ids[best]), visits[best]


def _from_follows(request: Request) -> Offer:
    walk, rung = request.viewer.follows_walk, int(request.models.rungs[Source.GRAPHJET_FOLLOWS])
    return _most_visited(request.viewer, walk, walk.visits(walk.ties.sum(axis=1), rung))


def _from_history(request: Request) -> Offer:
    walk, rung = request.viewer.history_walk, int(request.models.rungs[Source.GRAPHJET_HISTORY])
    return _most_visited(request.viewer, walk, walk.visits(request.viewer.affinities, rung))


def _from_communities(request: Request) -> Offer:
    rows = request.viewer.graph.catalogue.shelf()
    cosines = request.features.similarity(rows)
    near = cosines > _LEAST_COSINE
    return rows[near], cosines[near]


def _from_towers(request: Request) -> Offer:
    viewer, catalogue = request.viewer, request.viewer.graph.catalogue
    if not request.models.towers or not len(viewer.history):
        return _NOTHING
    rows = catalogue.shelf()
    return rows, request.towers.cosines(viewer, rows)


def _popular(request: Request) -> Offer:
    catalogue, rung = request.viewer.graph.catalogue, int(request.models.rungs[Source.POPULAR])
    rows = catalogue.shelf()
    return rows, catalogue.log_heat(rows, request.viewer.clock, [rung])[:, 0]


# In the order in which they choose, each with its share of the room that those before it left.
OUT_OF_NETWORK: dict[Source, tuple[Callable[[Request], Offer], float]] = {
    Source.GRAPHJET_FOLLOWS: (_from_follows, 0.3),
    Source.GRAPHJET_HISTORY: (_from_history, 0.45),
    Source.SIMCLUSTERS: (_from_communities, 0.3),
    Source.PHOENIX: (_from_towers, 0.25),
    Source.POPULAR: (_popular, 1.0),
}
