"""Playing a history into an engine, to ask what it would have served at an earlier moment."""

import numpy as np

from veery_servers.ranking.actions import WROTE
from veery_servers.ranking.arrays import Ids
from veery_servers.ranking.engine import Engine
from veery_servers.ranking.models import Models
from veery_servers.ranking.records import History, Tweet
from veery_servers.ranking.view import View

_BATCH = 50_000
_TWEETS_PER_AUTHOR = 16


class Follows:
    def __init__(self, edges: Ids) -> None:
        self._followers, self._followees = edges[np.argsort(edges[:, 0])].T.copy()

    def of(self, user: int) -> Ids:
        followees: Ids = self._followees[
            self._followers.searchsorted(user) : self._followers.searchsorted(user, "right")
        ]
        return followees


class Replay:
    def __init__(self, history: History, follows: Follows, models: Models) -> None:
        """`history` must be in time order."""
        self._engine = Engine(models)
        self._history, self._follows = history, follows
        self._times = history.tweets["time"].copy(), history.signals["time"].copy()
        self._tweets = self._signals = 0

    def view(self, user: int, now: float) -> View:
        """The view with every event strictly before `now`, which must never go back."""
        tweets, signals = (int(times.searchsorted(now)) for times in self._times)
        if tweets > self._tweets:
            self._engine.add_tweets(map(Tweet._make, self._history.tweets[self._tweets : tweets].tolist()))
        for start in range(self._signals, signals, _BATCH):
            self._engine.add_signals(self._history.signals[start : min(start + _BATCH, signals)].tolist())
        self._tweets, self._signals = tweets, signals
        return self._engine.view(user, self._follows.of(user), now)


def in_network(view: View) -> Ids:
    """Stands in for Thunder: the latest tweets of the accounts that the viewer follows."""
    viewer = view.features.viewer
    edges, _ = viewer.graph.by_user.newest(viewer.followed, _TWEETS_PER_AUTHOR)
    ids: Ids = edges["other"][edges["action"] == WROTE]
    return ids
