"""The features of a viewer and a tweet. Training and serving both get them from here."""

from functools import cached_property

import numpy as np

from veery_servers.ranking import interactions, timescales
from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.neighbours import TIES
from veery_servers.ranking.simclusters import SimClusters
from veery_servers.ranking.timescales import log_seconds, rungs
from veery_servers.ranking.viewer import Viewer
from veery_servers.ranking.walk import MOMENTS

_HISTORY_SPANS = ("14s", "1m", "4m", "15m", "1h", "4h", "3d")
_FOLLOWS_SPANS = ("15m", "4h", "16h", "3d")
_FLAGS = ("is_reply", "is_quote", "has_media")
_HABITS = ("delay", "place")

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
    *(f"total_{tie}" for tie in TIES),
)
NAMES = (
    *LIGHT_NAMES,
    *(f"history_{tie}_{span}" for tie in TIES for span in (*_HISTORY_SPANS, *MOMENTS)),
    *(f"follows_{tie}_{span}" for tie in ("any", "close") for span in _FOLLOWS_SPANS),
    *(f"usual_{habit}" for habit in _HABITS),
    "simclusters",
    *VIEWER_NAMES,
)
_GRID = np.arange(0, 18, 0.125)


def _log_visits(visits: Floats) -> Floats:
    return np.log(visits * np.float32(1000) + 1)


class Features:
    def __init__(self, viewer: Viewer, simclusters: SimClusters) -> None:
        self.viewer = viewer
        self._catalogue = viewer.graph.catalogue
        self._simclusters = simclusters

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
        viewer = self.viewer
        light = self.light(rows)
        now = (light[:, NAMES.index("age")], light[:, NAMES.index("engagements")])
        columns = [
            light,
            _log_visits(viewer.history_walk.sums(ids, rungs(*_HISTORY_SPANS), viewer.moments)),
            _log_visits(viewer.follows_walk.sums(ids, rungs(*_FOLLOWS_SPANS))),
            *(np.interp(x, _GRID, usual)[:, None] for x, usual in zip(now, self._usual, strict=True)),
            self.similarity(rows)[:, None],
            np.broadcast_to(self._of_viewer, (len(ids), len(VIEWER_NAMES))),
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def similarity(self, rows: Ids) -> Floats:
        return self._simclusters.cosines(self._interests, rows)

    @cached_property
    def _interests(self) -> Floats:
        return self._simclusters.interests(self.viewer)

    def _ages(self, rows: Ids, at: float | Floats) -> Floats:
        return log_seconds(at - self._catalogue.tweets["time"][rows]) * (rows > 0)

    @cached_property
    def _habits(self) -> tuple[Floats, Floats]:
        """How old past tweets were when the viewer came to them, and how many had come first."""
        history = self.viewer.history
        delays = self._ages(self._catalogue.rows(history["other"]), history["time"])
        return delays, np.log(np.maximum(self.viewer.neighbours.places, 1))

    @cached_property
    def _usual(self) -> list[Floats]:
        """For each habit, its smoothed density over `_GRID`."""
        weights = 0.9 ** np.arange(len(self.viewer.history))
        return [
            np.log1p(4 * weights @ (1 / (1 + ((habit[:, None] - _GRID) / width) ** 2)))
            for habit, width in zip(self._habits, (0.4, 0.2), strict=True)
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
                _log_visits(viewer.neighbours.ties.sum(axis=0)),
            ]
        )
