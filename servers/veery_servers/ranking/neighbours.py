"""The users whose engagements foretell a viewer's: those who engaged with the same tweets.

Many ties never appear in the follow graph, but they show in timing. So a tie is measured in several ways,
such as by how often and how closely the viewer came after the other, and the rankers learn which matter.
"""

from typing import NamedTuple

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, Table, top
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.timescales import decay, log_seconds, rungs

TIES = ("walk", "lately", "last", "led_1m", "led_15m", "overlap", "credit", "any")
_ENGAGERS_PER_TWEET = 128
_MOST = 192
_LED = rungs("1m", "15m")


class Lags(NamedTuple):
    """How long after each neighbour the viewer comes, in log seconds. Infinite if not after them."""

    last: Floats
    usual: Floats
    spread: Floats


class Neighbours(NamedTuple):
    users: Ids
    ties: Floats
    """A column for each of `TIES`."""
    lags: Lags
    places: Ids
    """For each tweet of the history, how many had engaged before the viewer."""
    lulls: Floats
    """For each tweet of the history, the seconds for which none had."""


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
    starts = items.searchsorted(np.arange(len(history)))
    lulls = np.full(len(history), np.inf)
    lulls[places > 0] = lags[(starts + places - 1)[places > 0]].clip(0)
    steps = np.abs(np.arange(len(items)) - (starts + places)[items])
    rarity, latest = 1 / catalogue.counts(rows), np.arange(len(history))
    users, owners = np.unique(users, return_inverse=True)
    walk, lately, last, shared = (
        np.bincount(owners, weights[items])
        for weights in (rarity, rarity**0.5 * 0.6**latest, rarity**0.5 * (latest == 0), np.ones(len(history)))
    )
    adjacent = np.bincount(owners, 1 / np.maximum(steps, 1) ** 2)
    strength = walk * 4 + lately + adjacent / 4 + shared**2 / (4 * len(history) + 1)
    best = top(np.where(users == viewer, -1, strength), _MOST)
    best = best[users[best] != viewer]

    slots = np.full(len(users), -1)
    slots[best] = np.arange(len(best))
    kept = slots[owners] >= 0
    owners, items, lags = slots[owners[kept]], items[kept], lags[kept]
    degrees = np.maximum(graph.by_user.degrees(users[best]), shared[best])
    nearness = decay(np.abs(lags), _LED).T * (lags >= 0)
    ties = np.column_stack(
        [
            walk[best] / np.sqrt(degrees),
            lately[best],
            last[best],
            # Being near once is chance. Powers make a habit count for more than as many coincidences.
            *(np.bincount(owners, each) ** 2 / np.sqrt(degrees * len(history)) for each in nearness),
            (shared[best] / np.sqrt((degrees + 1) * (len(history) + 1))) ** 4 * 10,
            _credit(owners, items, lags) ** 2 / 5,
            np.full(len(best), 0.02),
        ]
    ).astype(np.float32)
    ties[ties < 1e-9] = 0
    return Neighbours(users[best], ties, _lags(owners, items, lags), places, lulls)


def _credit(owners: Ids, items: Ids, lags: Floats) -> Floats:
    """Shares each of the viewer's engagements among those who came before: most to the near and regular."""
    led = lags >= 0
    claims = led * np.bincount(owners, led)[owners] ** 2 / np.sqrt(np.abs(lags) + 30)
    return np.bincount(owners, claims / (np.bincount(items, claims)[items] + 1e-9) * 0.9**items).astype(float)


def _lags(owners: Ids, items: Ids, lags: Floats) -> Lags:
    led, logs = lags >= 0, log_seconds(lags)
    weights = led * 0.8**items
    times, total = np.bincount(owners, led), np.bincount(owners, weights) + 1e-12
    usual = np.bincount(owners, weights * logs) / total
    variance = np.bincount(owners, weights * (logs - usual[owners]) ** 2) / total
    return Lags(
        np.where(led, logs, np.inf)[np.unique(owners, return_index=True)[1]],
        np.where(times > 0, usual, np.inf),
        np.sqrt(variance + 0.5 / np.maximum(times, 1) ** 2),
    )
