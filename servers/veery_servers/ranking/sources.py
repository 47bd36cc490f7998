"""The candidate sources. Each gives tweets and its own opinion of them, for retrieval to choose among."""

from collections.abc import Callable

import numpy as np

from veery_servers.ranking import phoenix
from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.features import Features
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Source
from veery_servers.ranking.viewer import Viewer

Offer = tuple[Ids, Floats]
_NOTHING: Offer = np.empty(0, np.int64), np.empty(0)
_LEAST_COSINE = 0.1


def _shelf(viewer: Viewer) -> tuple[Ids, Ids]:
    rows = viewer.graph.catalogue.shelf()
    return rows, viewer.graph.catalogue.tweets["id"][rows]


def _from_follows(features: Features, models: Models) -> Offer:
    walk = features.viewer.follows_walk
    return walk.ids, walk.visits(walk.ties.sum(axis=1), int(models.rungs[Source.GRAPHJET_FOLLOWS]))


def _from_history(features: Features, models: Models) -> Offer:
    walk = features.viewer.history_walk
    return walk.ids, walk.visits(features.viewer.affinities, int(models.rungs[Source.GRAPHJET_HISTORY]))


def _from_communities(features: Features, models: Models) -> Offer:
    rows, ids = _shelf(features.viewer)
    cosines = features.similarity(rows)
    near = cosines > _LEAST_COSINE
    return ids[near], cosines[near]


def _from_towers(features: Features, models: Models) -> Offer:
    viewer = features.viewer
    if not models.towers or not len(viewer.history):
        return _NOTHING
    rows, ids = _shelf(viewer)
    tweets = phoenix.tweet_tower(
        models.towers, phoenix.hashes(ids, viewer.graph.catalogue.tweets["author"][rows])
    )
    return ids, tweets @ phoenix.viewer_tower(models.towers, phoenix.past_of(viewer))


def _popular(features: Features, models: Models) -> Offer:
    viewer = features.viewer
    rows, ids = _shelf(viewer)
    return ids, viewer.graph.catalogue.log_heat(rows, viewer.clock, [int(models.rungs[Source.POPULAR])])[:, 0]


# In the order in which they choose, each with its share of the room that those before it left.
OUT_OF_NETWORK: dict[Source, tuple[Callable[[Features, Models], Offer], float]] = {
    Source.GRAPHJET_FOLLOWS: (_from_follows, 0.3),
    Source.GRAPHJET_HISTORY: (_from_history, 0.45),
    Source.SIMCLUSTERS: (_from_communities, 0.3),
    Source.PHOENIX: (_from_towers, 0.25),
    Source.POPULAR: (_popular, 1.0),
}
