"""Phoenix: a transformer over the viewer's history that ranks, and two towers that retrieve.

Tweets and authors are embedded by two hashes each, so there is no vocabulary and a new tweet needs no
training. The viewer has no embedding of their own. Every function takes any leading batch axes.
"""

from typing import NamedTuple

import numpy as np

from veery_servers.ranking.actions import PREDICTED, Action
from veery_servers.ranking.arrays import Ids, buckets
from veery_servers.ranking.features import NAMES, VIEWER_NAMES
from veery_servers.ranking.layers import Parameters, Shapes, Tensor, dense, dense_shapes, normalise, relu
from veery_servers.ranking.timescales import HALF_LIVES, decay
from veery_servers.ranking.viewer import Viewer

_LENGTH = 15
_BUCKET_BITS = 14
_EMBEDDING = 16
WIDTH = 32
_EVENT = max(Action) + 1 + len(HALF_LIVES)
_MULTIPLIERS = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F], np.uint64
)
_LAYERS = ("lower", "upper")


class Past(NamedTuple):
    """The viewer's latest engagements, padded to a fixed length. The first place is the viewer's token."""

    hashes: Tensor
    events: Tensor
    present: Tensor


def hashes(tweets: Ids, authors: Ids) -> Tensor:
    """Two buckets for each tweet and two for its author."""
    keys = np.column_stack([tweets, tweets, authors, authors])
    return buckets(keys, _BUCKET_BITS, _MULTIPLIERS).astype(np.int16)


def past_of(viewer: Viewer) -> Past:
    history = viewer.history[:_LENGTH]
    places = np.arange(1, len(history) + 1)
    past = Past(
        np.zeros((_LENGTH + 1, len(_MULTIPLIERS)), np.int16),
        np.zeros((_LENGTH + 1, _EVENT), np.float32),
        np.arange(_LENGTH + 1) <= len(history),
    )
    past.hashes[places] = hashes(history["other"], history["author"])
    past.events[places, history["action"]] = 1
    past.events[places, -len(HALF_LIVES) :] = decay(viewer.clock - history["time"], range(len(HALF_LIVES)))
    return past


def _shapes(layers: tuple[str, ...], others: dict[str, tuple[int, int]]) -> Shapes:
    square = ("query", "key", "value", "expand", "contract")
    sizes = {f"{layer}.{name}": (WIDTH, WIDTH) for layer in layers for name in square}
    inputs = {"entity": (2 * _EMBEDDING, WIDTH), "event": (_EVENT, WIDTH)}
    return {"table": (1 << _BUCKET_BITS, _EMBEDDING), **dense_shapes(sizes | inputs | others)}


RANKER_SHAPES = _shapes(
    _LAYERS,
    {
        "viewer": (len(VIEWER_NAMES), WIDTH),
        "features": (len(NAMES), WIDTH),
        "heads": (WIDTH, 1 + len(PREDICTED)),
    },
)
TOWER_SHAPES = _shapes(_LAYERS[:1], {})


def _embed(parameters: Parameters, hashed: Tensor) -> Tensor:
    table = parameters["table"]
    xp = table.__array_namespace__()
    both = xp.take(table, hashed[..., ::2], axis=0) + xp.take(table, hashed[..., 1::2], axis=0)
    return dense(parameters, "entity", both.reshape(*hashed.shape[:-1], 2 * _EMBEDDING))


def _context(parameters: Parameters, past: Past) -> Tensor:
    return _embed(parameters, past.hashes) + dense(parameters, "event", past.events)


def _layer(parameters: Parameters, layer: str, x: Tensor, context: Tensor, present: Tensor) -> Tensor:
    """Each token of `x` attends to the context and to itself. Nothing passes between them."""
    xp = x.__array_namespace__()
    own, context = normalise(x), normalise(context)
    query = dense(parameters, f"{layer}.query", own) / WIDTH**0.5
    to_self = xp.einsum("...i,...i->...", query, dense(parameters, f"{layer}.key", own))[..., None, :]
    to_context = dense(parameters, f"{layer}.key", context) @ query.mT
    logits = xp.concat([to_self, xp.where(present[..., None], to_context, -1e9)], axis=-2)
    weights = xp.exp(xp.maximum(logits - logits.max(axis=-2, keepdims=True), -50))
    weights = (weights / weights.sum(axis=-2, keepdims=True)).mT
    x = x + dense(parameters, f"{layer}.value", weights[..., :1] * own + weights[..., 1:] @ context)
    return x + dense(
        parameters, f"{layer}.contract", relu(dense(parameters, f"{layer}.expand", normalise(x)))
    )


def rank(parameters: Parameters, past: Past, candidates: Tensor, features: Tensor) -> Tensor:
    """From hashed candidates and their standardised features, the same outputs as the heavy ranker's."""
    viewer = dense(parameters, "viewer", features[..., :1, -len(VIEWER_NAMES) :])
    context = _context(parameters, past) + viewer * (np.arange(_LENGTH + 1) == 0)[:, None]
    x = _embed(parameters, candidates) + dense(parameters, "features", features)
    for layer in _LAYERS:
        x = _layer(parameters, layer, x, context, past.present)
        if layer != _LAYERS[-1]:
            context = _layer(parameters, layer, context, context, past.present)
    return dense(parameters, "heads", x)


def tweet_tower(parameters: Parameters, candidates: Tensor) -> Tensor:
    return normalise(_embed(parameters, candidates)) / WIDTH**0.5


def viewer_tower(parameters: Parameters, past: Past) -> Tensor:
    context = _context(parameters, past)
    x = _layer(parameters, _LAYERS[0], context, context, past.present)
    return normalise((x * past.present[..., None]).sum(axis=-2)) / WIDTH**0.5
