"""A tweet seen through its author and latest engagers: what else they engage with, and how active they are.

The history walk knows only those who share a tweet with the viewer, which is little to go on for a light
user. This goes a step further, from the tweet's side: does its audience like what the viewer's neighbours do?
"""

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, Table, buckets, places_in_runs
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.timescales import log_seconds
from veery_servers.ranking.viewer import Viewer
from veery_servers.ranking.walk import log_visits

_TASTES = ("walk", "any", "affinity")
NAMES = ("activity", "activity_gap", "pace", "pace_gap", *_TASTES)
_MEMBERS = 9
_EDGES_EACH = 12
_BUCKET_BITS = 18
_NO_TWEET = 1 << _BUCKET_BITS
_AUDIENCE = np.dtype(
    [
        ("tweet", "i8"),
        ("engagements", "f8"),
        ("expiry", "i8"),
        # The rest have a row for each member.
        ("share", "f4", _MEMBERS),
        ("activity", "f4", _MEMBERS),
        ("pace", "f4", _MEMBERS),
        ("share_per_edge", "f4", _MEMBERS),
        ("others", "i4", (_MEMBERS, _EDGES_EACH)),
    ]
)
_KEPT = 16_384
# An audience is read again when its tweet is engaged with, or when this share of the graph has changed.
_STALE_SHARE = 0.002
# Keeps a tweet with one or two engagements from seeming wholly the neighbours' own.
_PRIOR_ENGAGEMENTS = 3


class Audiences:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._kept = np.zeros(_KEPT, _AUDIENCE)

    def features(self, viewer: Viewer, rows: Ids) -> Floats:
        """For each of these tweets, which must be held, a column for each of `NAMES`."""
        found = self._of(rows)
        own = viewer.engagements["time"][1 - _EDGES_EACH :]
        own_pace = _pace(viewer.clock - own.min(initial=viewer.clock), np.array(len(own)))
        habits = (
            found["activity"],
            np.abs(found["activity"] - np.log1p(len(viewer.engagements))),
            found["pace"],
            np.abs(found["pace"] - own_pace),
        )
        # Looking ids up by their hashes is many times faster than a search, and is seldom wrong.
        ids, places = viewer.history_walk.ids, np.zeros(_NO_TWEET + 1, np.int16)
        places[buckets(ids, _BUCKET_BITS)] = np.arange(1, len(ids) + 1)
        tastes = _tastes(viewer).take(
            places.take(found["others"].reshape(-1, _MEMBERS * _EDGES_EACH)), axis=0
        )
        shares = found["share_per_edge"].repeat(_EDGES_EACH, axis=1)[:, None]
        means = [np.einsum("ij,ij->i", found["share"], habit) for habit in habits]
        return np.column_stack([*means, log_visits((shares @ tastes)[:, 0])])

    def _of(self, rows: Ids) -> Table:
        graph = self._graph
        found = self._kept.take(rows % _KEPT)
        stale = (
            (found["tweet"] != graph.catalogue.tweets["id"][rows])
            | (found["engagements"] != graph.catalogue.counts(rows))
            | (found["expiry"] < graph.by_user.changes)
        )
        if stale.any():
            found[stale] = self._kept[rows[stale] % _KEPT] = self._read(rows[stale])
        return found

    def _read(self, rows: Ids) -> Table:
        graph, found = self._graph, np.zeros(len(rows), _AUDIENCE)
        tweets = graph.catalogue.tweets[rows]
        found["tweet"], found["engagements"] = tweets["id"], graph.catalogue.counts(rows)
        found["expiry"] = graph.by_user.changes + int(graph.by_user.count * _STALE_SHARE)

        engagements, engaged = graph.by_tweet.newest(tweets["id"], _MEMBERS - 1)
        users = np.concatenate([tweets["author"], engagements["other"]])
        seats = np.concatenate([np.zeros(len(rows), np.int64), 1 + places_in_runs(engaged)])
        engaged = np.concatenate([np.arange(len(rows)), engaged])
        edges, owners = graph.by_user.newest(users, _EDGES_EACH)
        sizes = np.bincount(owners, minlength=len(users))
        times, ends = np.append(edges["time"], 0), np.cumsum(sizes)
        shares = 1 / np.bincount(engaged)[engaged]
        found["share"][engaged, seats] = shares
        found["share_per_edge"][engaged, seats] = shares / (sizes + 1)
        found["activity"][engaged, seats] = np.log(np.maximum(graph.by_user.degrees(users), 1))
        found["pace"][engaged, seats] = _pace(times[ends - 1] - times[ends - sizes], sizes - 1)
        # A tweet must not vouch for itself.
        itself = edges["other"] == tweets["id"][engaged][owners]
        cells = engaged[owners], seats[owners], np.arange(len(edges)) - (ends - sizes)[owners]
        found["others"] = _NO_TWEET
        found["others"][cells] = np.where(itself, _NO_TWEET, buckets(edges["other"], _BUCKET_BITS))
        return found


def _pace(seconds: Floats, gaps: Ids) -> Floats:
    """The time between engagements; with no gap to go by, the longest."""
    return log_seconds(np.where(gaps > 0, seconds / np.maximum(gaps, 1), np.inf))


def _tastes(viewer: Viewer) -> Floats:
    """Zeros, then for each tweet of the history walk the share of its engagers who are neighbours."""
    walk, catalogue = viewer.history_walk, viewer.graph.catalogue
    engagements = catalogue.counts(catalogue.rows(walk.ids)) + _PRIOR_ENGAGEMENTS
    tastes = np.zeros((len(walk.ids) + 1, len(_TASTES)), np.float32)
    for column, tie in enumerate((walk.ties[:, 0], np.ones(len(walk.ties)), viewer.affinities)):
        tastes[1:, column] = walk.visits(tie * len(tie) / (tie.sum() + 1e-30)) / engagements
    return tastes
