"""The features of a viewer and a tweet. Training and serving both get them from here."""

from functools import cached_property
from math import prod

import numpy as np

from veery_servers.ranking import audiences, interactions, timescales
from veery_servers.ranking.arrays import Floats, Ids, locate, top
from veery_servers.ranking.contenders import contenders
from veery_servers.ranking.simclusters import SimClusters
from veery_servers.ranking.timescales import log_seconds, rungs
from veery_servers.ranking.viewer import HISTORY_TIES, Viewer
from veery_servers.ranking.walk import MOMENTS, log_visits, passed_over

_HISTORY_SPANS = ("14s", "4m", "15m", "1h", "4h", "3d")
# Under every tie a tweet has its share of the walk's visits, and under these their number too.
_COUNTED_TIES = ("walk", "lately", "overlap", "any")
_FOLLOWS_SPANS = ("15m", "4h", "16h", "3d")
_FLAGS = ("is_reply", "is_quote", "has_media")
_HABITS = ("delay", "place", "lull")
# So many contenders get the features of their audiences, which cost too much for every candidate.
_SHORTLIST = 256

TWEET_NAMES = (*(f"heat_{span}" for span in timescales.NAMES), "engagements", "age", "quiet", *_FLAGS)
# The light ranker's share, which needs no walk.
LIGHT_NAMES = (*interactions.NAMES, *TWEET_NAMES)
VIEWER_NAMES = (
    "activity",
    "following",
    "idle",
    "idle_before",
    "regularity",
    *(f"{which}_{habit}" for habit in _HABITS for which in ("mean", "last", "spread")),
    *(f"total_{tie}" for tie in HISTORY_TIES),
)
NAMES = (
    *LIGHT_NAMES,
    *(f"history_{tie}_{span}" for tie in _COUNTED_TIES for span in (*_HISTORY_SPANS, *MOMENTS)),
    *(f"share_{tie}_{span}" for tie in HISTORY_TIES for span in (*_HISTORY_SPANS, *MOMENTS)),
    *(f"follows_{tie}_{span}" for tie in ("any", "close") for span in _FOLLOWS_SPANS),
    *(f"usual_{habit}" for habit in _HABITS),
    "passed_over",
    "written_since_last",
    "contention",
    *(f"audience_{name}" for name in audiences.NAMES),
    "simclusters",
    *VIEWER_NAMES,
)
_GRID = np.arange(0, 18, 0.125)


class Features:
    def __init__(self, viewer: Viewer, simclusters: SimClusters, audience: audiences.Audiences) -> None:
        self.viewer = viewer
        self._catalogue = viewer.graph.catalogue
        self._simclusters, self._audiences = simclusters, audience

    def light(self, rows: Ids) -> Floats:
        """A column for each of `LIGHT_NAMES`."""
        viewer, tweets = self.viewer, self._catalogue.tweets.take(rows)
        heat = self._catalogue.log_heat(rows, viewer.clock)
        columns = [
            viewer.interactions.towards(tweets["author"]),
            np.log(np.exp(heat.clip(-30)) + 0.01),
            np.log(self._catalogue.counts(rows)),
            self._ages(rows, viewer.clock),
            # On the shortest half-life, little but the latest engagement counts.
            log_seconds(-heat[:, 0] / timescales.RATES[0]),
            *(tweets[flag] for flag in _FLAGS),
        ]
        return np.column_stack(columns).astype(np.float32)

    def full(self, ids: Ids, rows: Ids) -> Floats:
        """A column for each of `NAMES`."""
        light = self.light(rows)
        now = (light[:, NAMES.index(name)] for name in ("age", "engagements", "quiet"))
        columns = [
            light,
            *(log_visits(each).reshape(len(ids), prod(each.shape[1:])) for each in self._visits(ids)),
            *(np.interp(x, _GRID, usual)[:, None] for x, usual in zip(now, self._usual, strict=True)),
            self._timing(rows),
            self._of_shortlisted(ids, rows),
            self.similarity(rows)[:, None],
            np.broadcast_to(self._of_viewer, (len(ids), len(VIEWER_NAMES))),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def similarity(self, rows: Ids) -> Floats:
        return self._simclusters.cosines(self._interests, rows)

    @cached_property
    def contenders(self) -> tuple[Ids, Floats]:
        return contenders(self.viewer)

    @cached_property
    def _shortlist(self) -> tuple[Ids, Ids]:
        """The best contenders that are new to the viewer, in order of id, and the place of each."""
        ids, appeal = self.contenders
        best = ids[top(appeal, 2 * _SHORTLIST)]
        best = best[~self.viewer.has_met(best)][:_SHORTLIST]
        places = np.argsort(best)
        return best[places], places

    def _visits(self, ids: Ids) -> tuple[Floats, Floats, Floats]:
        viewer = self.viewer
        near, followed = viewer.history_walk, viewer.follows_walk
        moments = near.moments(viewer.history, viewer.neighbours.lags)
        weights = np.ascontiguousarray(np.hstack([near.decays(rungs(*_HISTORY_SPANS)), moments]))
        visits = near.sums(ids, weights)
        # Of all that the viewer could be shown, not of these, so that a score does not depend on its batch.
        total = near.total(~viewer.has_met(near.ids), weights)
        return (
            visits.take([HISTORY_TIES.index(tie) for tie in _COUNTED_TIES], axis=1),
            visits * (0.3 / np.maximum(total, np.float32(2e-6))),
            followed.sums(ids, followed.decays(rungs(*_FOLLOWS_SPANS))),
        )

    def _of_shortlisted(self, ids: Ids, rows: Ids) -> Floats:
        shortlist, places = self._shortlist
        at, listed = locate(shortlist, ids)
        listed &= rows > 0
        columns = np.zeros((len(ids), 1 + len(audiences.NAMES)), np.float32)
        columns[listed, 0] = np.log(2 * _SHORTLIST / (places[at[listed]] + 1))
        columns[listed, 1:] = self._audiences.features(self.viewer, rows[listed])
        return columns

    def _timing(self, rows: Ids) -> Floats:
        """How each tweet's time stands to the viewer's engagements, and to that of the last one's tweet."""
        history, times = self.viewer.history, self._catalogue.tweets["time"]
        written = np.where(rows > 0, times[rows], self.viewer.clock)
        last = self._catalogue.rows(history["other"][:1]).sum()
        apart = (written - times[last]) * (last > 0)
        return np.column_stack(
            [np.log1p(passed_over(history, written)), np.sign(apart) * log_seconds(np.abs(apart) / 60)]
        )

    @cached_property
    def _interests(self) -> Floats:
        return self._simclusters.interests(self.viewer)

    def _ages(self, rows: Ids, at: float | Floats) -> Floats:
        return log_seconds(at - self._catalogue.tweets["time"][rows]) * (rows > 0)

    @cached_property
    def _habits(self) -> tuple[Floats, Floats, Floats]:
        """When the viewer came to past tweets: their age, how many had come first, and how long before."""
        history, neighbours = self.viewer.history, self.viewer.neighbours
        delays = self._ages(self._catalogue.rows(history["other"]), history["time"])
        return delays, np.log(np.maximum(neighbours.places, 1)), log_seconds(neighbours.lulls)

    @cached_property
    def _usual(self) -> list[Floats]:
        """For each habit, its smoothed density over `_GRID`."""
        weights = 0.9 ** np.arange(len(self.viewer.history))
        return [
            np.log1p(4 * weights @ (1 / (1 + ((habit[:, None] - _GRID) / width) ** 2)))
            for habit, width in zip(self._habits, (0.4, 0.2, 0.5), strict=True)
        ]

    @cached_property
    def _of_viewer(self) -> Floats:
        viewer = self.viewer
        times = np.concatenate([[viewer.clock], viewer.history["time"][:2], [0, 0]])
        idle, before = times[0] - times[1], times[1] - times[2]
        return np.concatenate(
            [
                np.log1p([len(viewer.engagements), len(viewer.followed)]),
                log_seconds(np.array([idle, before, abs(idle - before)])),
                *([x.mean(), x[0], x.std()] if len(x) else [0, 0, 0] for x in self._habits),
                log_visits(viewer.history_walk.ties.sum(axis=0)),
            ]
        )
