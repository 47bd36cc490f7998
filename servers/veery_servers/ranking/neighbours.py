"""The users whose engagements foretell a viewer's: those who engaged with the same tweets.

Many ties never appear in the follow graph, but they show in timing. So a tie is measured in several ways,
such as by how often and how closely the viewer came after the other, and the rankers learn which matter.
"""

from typing import NamedTuple

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, Table, sum_by, top
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.timescales import decay, rungs

TIES = (
    "walk",
    "lately",
    "last",
    "adjacent",
    "led_1m",
    "led_15m",
    "led_4h",
    "trailed_15m",
    "overlap",
    "precision",
    "any",
)
_ENGAGERS_PER_TWEET = 128
_MOST = 192
_LED = rungs("1m", "15m", "4h")


class Neighbours(NamedTuple):
    users: Ids
    ties: Floats
    """A column for each of `TIES`."""
    places: Ids
    """For each tweet of the history, how many had engaged before the viewer."""


def find_neighbours(graph: Graph, viewer: int, history: Table) -> Neighbours:
    """`history` is the viewer's latest engagements, newest first."""
    catalogue = graph.catalogue
    rows = catalogue.rows(history["other"])
    edges, items = graph.by_tweet.around(history["other"], history["time"].tolist(), _ENGAGERS_PER_TWEET)
    held = np.flatnonzero(rows)
    written = catalogue.tweets[rows[held]]
    order = np.argsort(np.concatenate([held, items]), kind="stable")
    items = np.concatenate([held, items])[order]
    users = np.concatenate([written["author"], edges["other"]])[order]
    lags = history["time"][items] - np.concatenate([written["time"], edges["time"]])[order]

    places = np.bincount(items[lags > 0], minlength=len(history))
    steps = np.abs(np.arange(len(items)) - items.searchsorted(items) - places[items])
    rarity = 1 / catalogue.counts(rows)[items]
    nearness = decay(np.abs(lags), _LED)
    shared = np.empty((len(items), 9), np.float32, order="F")
    shared[:, 0] = rarity
    shared[:, 1] = np.sqrt(rarity) * (0.6 ** np.arange(len(history)))[items]
    shared[:, 2] = np.sqrt(rarity) * (items == 0)
    shared[:, 3] = 1 / np.maximum(steps, 1) ** 2
    shared[:, 4:7] = nearness * (lags >= 0)[:, None]
    shared[:, 7] = nearness[:, 1] * (lags < 0)
    shared[:, 8] = 1
    users, ties = sum_by(users, shared)

    strength = ties[:, 0] * 4 + ties[:, 1] + ties[:, 3] / 4 + ties[:, 8] ** 2 / (4 * len(history) + 1)
    best = top(np.where(users == viewer, -1, strength), _MOST)
    best = best[users[best] != viewer]
    users, ties = users[best], ties[best]
    degrees = np.maximum(graph.by_user.degrees(users), ties[:, 8])
    # Being near once is chance. Powers make a habit count for more than as many coincidences.
    ties[:, 4:8] = ties[:, 4:8] ** 2 / np.sqrt(degrees * len(history))[:, None]
    precision = (ties[:, 8] / (degrees + 1)) ** 2
    ties[:, 8] = (ties[:, 8] / np.sqrt((degrees + 1) * (len(history) + 1))) ** 4 * 10
    ties[:, 0] /= np.sqrt(degrees)
    ties = np.column_stack([ties, precision, np.full(len(users), 0.02)]).astype(np.float32)
    ties[ties < 1e-9] = 0
    return Neighbours(users, ties, places)
