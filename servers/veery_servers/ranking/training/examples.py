"""Training examples: the tweet that a user reacted to, beside a sample of those that they could have."""

from typing import NamedTuple

import numpy as np

from veery_servers.ranking import phoenix
from veery_servers.ranking.arrays import Floats, Ids, Table, top
from veery_servers.ranking.features import NAMES, Features
from veery_servers.ranking.layers import Tensor
from veery_servers.ranking.training.replay import Replay

_CANDIDATES = 24


class Examples(NamedTuple):
    """The first axis is the request. The second, where there is one, starts with the tweet reacted to."""

    features: Tensor
    hashes: Tensor
    stands_for: Tensor
    """How many tweets each sampled one stands for; 0 for padding."""
    actions: Tensor
    welcome: Tensor
    past: phoenix.Past

    def take(self, rows: Ids | slice) -> "Examples":
        arrays = (array[rows] for array in self[:-1])
        return Examples._make([*arrays, phoenix.Past._make(array[rows] for array in self.past)])


def collect(replay: Replay, requests: Table, random: np.random.Generator) -> Examples:
    shape = len(requests), _CANDIDATES
    features = np.zeros((*shape, len(NAMES)), np.float16)
    hashes = np.zeros((*shape, 4), np.int16)
    stands_for = np.zeros(shape, np.float32)
    pasts = []
    for index, (user, tweet, time) in enumerate(requests[["user", "tweet", "time"]].tolist()):
        source = replay.view(user, time).features
        catalogue = source.viewer.graph.catalogue
        others, weights = _sample(source, tweet, random)
        ids = np.append(tweet, others)
        rows = catalogue.rows(ids)
        features[index, : len(ids)] = source.full(ids, rows)
        hashes[index, : len(ids)] = phoenix.hashes(ids, catalogue.tweets["author"][rows])
        stands_for[index, : len(ids)] = np.append(1, weights)
        pasts.append(phoenix.past_of(source.viewer))
    past = phoenix.Past(*map(np.stack, zip(*pasts, strict=True)))
    return Examples(features, hashes, stands_for, requests["actions"], requests["welcome"], past)


def _sample(source: Features, chosen: int, random: np.random.Generator) -> tuple[Ids, Floats]:
    """Priority sampling: likely rivals are nearly always drawn, and the weights keep sums unbiased."""
    viewer, (ids, appeal) = source.viewer, source.contenders
    catalogue = viewer.graph.catalogue
    priorities = appeal / (1 - random.random(len(ids)))
    best = top(priorities, 16 * _CANDIDATES)
    allowed = viewer.may_be_shown(ids[best], catalogue.rows(ids[best]), np.inf) & (ids[best] != chosen)
    best = best[allowed][:_CANDIDATES]
    threshold = priorities[best[-1]] if len(best) == _CANDIDATES else 0
    best = best[: _CANDIDATES - 1]
    return ids[best], np.maximum(1, threshold / appeal[best])
