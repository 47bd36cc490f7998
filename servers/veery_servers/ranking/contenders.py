"""A rough guess at which tweets a viewer might engage with next, before any model has a say.

It decides where effort goes: which tweets get the dearer features, and which are drawn as rivals in training.
"""

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.timescales import rungs
from veery_servers.ranking.viewer import Viewer

# One from each end of the ladder, so that the guess suits a fast instance and a slow one.
_FAST, _SLOW = rungs("4m", "16h")


def contenders(viewer: Viewer) -> tuple[Ids, Floats]:
    """Tweets in order of id, and the appeal of each."""
    catalogue = viewer.graph.catalogue
    shelf = catalogue.shelf()
    near, followed = viewer.history_walk, viewer.follows_walk
    fast, slow = (catalogue.log_heat(shelf, viewer.clock, [rung])[:, 0].clip(-30) for rung in (_FAST, _SLOW))
    lately, ever = (_shares(near.visits(viewer.affinities, rung) ** 0.7) for rung in (_FAST, _SLOW))
    offers = [
        (catalogue.tweets["id"][shelf], _shares(np.exp(fast * 0.5)) + _shares(np.exp(slow * 0.7)) / 2),
        (near.ids, lately + ever * 2),
        (followed.ids, _shares(followed.visits(followed.ties.sum(axis=1), _SLOW)) * 2),
    ]
    ids, places = np.unique(np.concatenate([ids for ids, _ in offers]), return_inverse=True)
    return ids, np.bincount(places, np.concatenate([shares for _, shares in offers])) + 0.2 / max(1, len(ids))


def _shares(weights: Floats) -> Floats:
    return weights / (float(weights.sum()) + 1e-30)
