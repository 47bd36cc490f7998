"""The candidate sources. Each gives tweets and its own opinion of them, for retrieval to choose among."""

from collections.abc import Callable

import numpy as np

from veery_servers.ranking import phoenix
from veery_servers.ranking.arrays import Floats, Ids, top
from veery_servers.ranking.features import Features
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Source
from veery_servers.ranking.viewer import Viewer
from veery_servers.ranking.walk import Walk

# Rows of the catalogue, and their merits.
Offer = tuple[Ids, Floats]
_NOTHING: Offer = np.empty(0, np.int64), np.empty(0)
_LEAST_COSINE = 0.1
_MOST_PER_WALK = 1024


def _most_visited(viewer: Viewer, walk: Walk, visits: Floats) -> Offer:
    best = top(np.where(viewer.has_met(walk.ids), -1, visits), _MOST_PER_WALK)
    return viewer.graph.catalogue.rows(walk.ids[best]), visits[best]


def _from_follows(features: Features, models: Models) -> Offer:
    walk, rung = features.viewer.follows_walk, int(models.rungs[Source.GRAPHJET_FOLLOWS])
    return _most_visited(features.viewer, walk, walk.visits(walk.ties.sum(axis=1), rung))


def _from_history(features: Features, models: Models) -> Offer:
    walk, rung = features.viewer.history_walk, int(models.rungs[Source.GRAPHJET_HISTORY])
    return _most_visited(features.viewer, walk, walk.visits(features.viewer.affinities, rung))


def _from_communities(features: Features, models: Models) -> Offer:
    rows = features.viewer.graph.catalogue.shelf()
    cosines = features.similarity(rows)
    near = cosines > _LEAST_COSINE
    return rows[near], cosines[near]


def _from_towers(features: Features, models: Models) -> Offer:
    viewer, catalogue = features.viewer, features.viewer.graph.catalogue
    if not models.towers or not len(viewer.history):
        return _NOTHING
    rows = catalogue.shelf()
    tweets = phoenix.hashes(catalogue.tweets["id"][rows], catalogue.tweets["author"][rows])
    wanted = phoenix.viewer_tower(models.towers, phoenix.past_of(viewer))
    return rows, phoenix.tweet_tower(models.towers, tweets) @ wanted


def _popular(features: Features, models: Models) -> Offer:
    catalogue, rung = features.viewer.graph.catalogue, int(models.rungs[Source.POPULAR])
    rows = catalogue.shelf()
    return rows, catalogue.log_heat(rows, features.viewer.clock, [rung])[:, 0]


# In the order in which they choose, each with its share of the room that those before it left.
OUT_OF_NETWORK: dict[Source, tuple[Callable[[Features, Models], Offer], float]] = {
    Source.GRAPHJET_FOLLOWS: (_from_follows, 0.3),
    Source.GRAPHJET_HISTORY: (_from_history, 0.45),
    Source.SIMCLUSTERS: (_from_communities, 0.3),
    Source.PHOENIX: (_from_towers, 0.25),
    Source.POPULAR: (_popular, 1.0),
}
