"""The logistic models: RealGraph, the light ranker above it, and what ranks before any training."""

from collections.abc import Sequence

import numpy as np

from veery_servers.ranking import interactions
from veery_servers.ranking.arrays import Floats
from veery_servers.ranking.features import LIGHT_NAMES, NAMES, TWEET_NAMES
from veery_servers.ranking.layers import Parameters, Tensor, dense, dense_shapes

SHAPES = dense_shapes({"realgraph": (len(interactions.NAMES), 1), "light": (1 + len(TWEET_NAMES), 1)})


def realgraph(parameters: Parameters, features: Tensor) -> Tensor:
    """The log-odds that the viewer's next engagement is with a given tweet of an account."""
    return dense(parameters, "realgraph", features[..., : len(interactions.NAMES)])[..., 0]


def light(parameters: Parameters, features: Tensor) -> Tensor:
    inputs = [
        realgraph(parameters, features)[..., None],
        features[..., len(interactions.NAMES) : len(LIGHT_NAMES)],
    ]
    return dense(parameters, "light", features.__array_namespace__().concat(inputs, axis=-1))[..., 0]


def _column(names: Sequence[str], **weights: float) -> Floats:
    column = np.zeros((len(names), 1), np.float32)
    column[[names.index(name) for name in weights], 0] = list(weights.values())
    return column


UNTRAINED: Parameters = {
    "realgraph": _column(
        interactions.NAMES,
        followed=1.5,
        liked_11d=0.8,
        shared_11d=0.8,
        replied_11d=1.2,
        received_11d=0.4,
        shown_11d=-0.1,
        rejected_11d=-2,
    ),
    "realgraph.bias": np.array([-7], np.float32),
    "light": _column(
        ("realgraph", *TWEET_NAMES),
        realgraph=1,
        heat_1h=0.1,
        heat_16h=0.3,
        age=-0.1,
        quiet=-0.2,
        is_reply=-0.3,
    ),
    "light.bias": np.array([1], np.float32),
}
# What the walks add to the light ranker's log-odds until there is a heavy ranker.
UNTRAINED_WALKS = _column(
    NAMES,
    history_walk_15m=0.2,
    history_walk_3d=0.2,
    history_overlap_4h=0.2,
    history_lately_next=0.2,
    follows_any_16h=0.15,
    follows_close_16h=0.1,
)[:, 0]
