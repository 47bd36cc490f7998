"""Array types, and the few operations on ids that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Table = NDArray[np.void]


def locate(known: Ids, wanted: Ids) -> tuple[Ids, Mask]:
    """Where each of `wanted` is in the sorted `known`, and whether it is there at all."""
    if not len(known):
        return np.zeros(wanted.shape, np.int64), np.zeros(wanted.shape, bool)
    places = np.minimum(known.searchsorted(wanted), len(known) - 1)
    return places, known[places] == wanted


def among(known: Ids, wanted: Ids) -> Mask:
    return locate(known, wanted)[1]


def look_up(known: Ids, values: NDArray[Any], wanted: Ids) -> NDArray[Any]:
    """The row of `values` for each of `wanted`, or zeros."""
    places, found = locate(known, wanted)
    rows = np.zeros((len(wanted), *values.shape[1:]), values.dtype)
    rows[found] = values[places[found]]
    return rows


def buckets(ids: Ids, bits: int, multipliers: ArrayLike = 0x9E3779B97F4A7C15) -> Ids:
    """A hash of each id, of so many bits. Each odd multiplier makes another hash."""
    odd = np.asarray(multipliers, np.uint64)
    keys = ids.astype(np.uint64) * odd
    hashed: Ids = ((keys ^ keys >> np.uint64(32)) * odd >> np.uint64(64 - bits)).astype(np.int64)
    return hashed


def top(scores: Floats, count: int) -> Ids:
    """The places of the highest scores, best first."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    best = np.argpartition(-scores, count)[:count]
    return best[np.argsort(-scores[best], kind="stable")]


def sum_by(keys: Ids, rows: Floats) -> tuple[Ids, Floats]:
    """The distinct keys in order, and the sum of the rows of each."""
    distinct, groups = np.unique(keys, return_inverse=True)
    sums = np.empty((len(distinct), rows.shape[1]), np.float32)
    for column in range(rows.shape[1]):
        sums[:, column] = np.bincount(groups, rows[:, column], len(distinct))
    return distinct, sums


def places_in_runs(keys: Ids) -> Ids:
    """For sorted keys, how many equal keys come before each."""
    return np.arange(len(keys)) - keys.searchsorted(keys)
