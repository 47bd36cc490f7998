"""The state that For You is served from."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from veery_servers.ranking.actions import Action
from veery_servers.ranking.audiences import Audiences
from veery_servers.ranking.features import Features
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.models import Models
from veery_servers.ranking.records import Signal, Tweet
from veery_servers.ranking.simclusters import SimClusters
from veery_servers.ranking.sources import Request
from veery_servers.ranking.towers import Towers
from veery_servers.ranking.view import View
from veery_servers.ranking.viewer import Viewer


class Engine:
    """Recent tweets and signals in bounded memory, and the models that rank them.

    Events may be old, out of order or repeated. Past a limit the oldest by their own time are dropped.
    """

    def __init__(
        self,
        models: Models | None = None,
        *,
        weights: Mapping[Action, float] | None = None,
        max_tweets: int = 200_000,
        max_signals: int = 2_000_000,
    ) -> None:
        """`weights` take the place of those of any models that are used."""
        # On matrices this small, more threads only spin.
        threadpool_limits(1, user_api="blas")
        self._graph = Graph(max_tweets, max_signals)
        self._audiences = Audiences(self._graph)
        self._weights = weights
        self.use(models or Models())

    def use(self, models: Models) -> None:
        self.models = models if self._weights is None else models.weighted(self._weights)
        self._simclusters = SimClusters(self._graph, models.communities)
        self._towers = Towers(self._graph.catalogue, models.towers)

    def add_tweets(self, tweets: Iterable[Tweet]) -> None:
        self._graph.add_tweets(tweets)

    def add_signals(self, signals: Iterable[Signal]) -> None:
        """A user's action on a tweet counts once, however often it is added."""
        self._graph.add_signals(signals)

    def undo(self, signals: Iterable[tuple[int, int, Action]]) -> None:
        """Takes back each (user, tweet, action), if it is there."""
        self._graph.undo(signals)

    def remove_tweets(self, ids: Iterable[int]) -> None:
        """Stops recommending these. One that is added again returns with its engagements."""
        self._graph.remove_tweets(ids)

    def erase_user(self, user: int) -> None:
        """Forgets a user's tweets and signals."""
        self._graph.erase_user(user)

    def sizes(self) -> dict[str, int]:
        graph = self._graph
        return {
            "tweets": len(graph.catalogue.row_of),
            "engagements": graph.by_tweet.count,
            "impressions": graph.seen.count,
            "feedback": graph.feedback.count,
        }

    def view(self, viewer: int, followed: ArrayLike, now: float) -> View:
        """One request's view. Its methods share their work; drop it before the engine is next changed."""
        accounts = np.unique(np.asarray(followed, np.int64))
        features = Features(Viewer(self._graph, viewer, accounts, now), self._simclusters, self._audiences)
        return View(Request(features, self.models, self._towers))
