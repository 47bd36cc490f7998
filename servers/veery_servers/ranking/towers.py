"""Phoenix's two towers at serving time. A tweet's vector is worked out once for each model."""

import numpy as np

from veery_servers.ranking import phoenix
from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.catalogue import Catalogue
from veery_servers.ranking.layers import Parameters
from veery_servers.ranking.viewer import Viewer


class Towers:
    def __init__(self, catalogue: Catalogue, parameters: Parameters) -> None:
        self._catalogue, self._parameters = catalogue, parameters
        self._ids = np.zeros(len(catalogue.tweets), np.int64)
        self._vectors = np.zeros((len(catalogue.tweets), phoenix.WIDTH), np.float32)

    def cosines(self, viewer: Viewer, rows: Ids) -> Floats:
        tweets = self._catalogue.tweets
        if len(new := rows[self._ids[rows] != tweets["id"][rows]]):
            self._ids[new] = tweets["id"][new]
            hashed = phoenix.hashes(tweets["id"][new], tweets["author"][new])
            self._vectors[new] = phoenix.tweet_tower(self._parameters, hashed)
        wanted = phoenix.viewer_tower(self._parameters, phoenix.past_of(viewer))
        cosines: Floats = self._vectors.take(rows, axis=0) @ wanted
        return cosines
