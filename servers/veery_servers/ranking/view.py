"""One viewer's request: candidates, their scores, and the reasons for them."""

import numpy as np
from numpy.typing import ArrayLike

from veery_servers.ranking.actions import PREDICTED, PUBLIC
from veery_servers.ranking.arrays import Floats, Ids, Mask, among, top
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Candidates, Scores, Source
from veery_servers.ranking.timescales import DAY


class View:
    def __init__(
        self, graph: Graph, models: Models, weights: Floats, viewer: int, followed: ArrayLike, now: float
    ) -> None:
        self._graph, self._weights, self._viewer, self._now = graph, weights, viewer, now
        self._followed = np.unique(np.asarray(followed, np.int64))

    def retrieve(
        self, in_network: ArrayLike = (), *, max_age: float = 7 * DAY, count: int = 1500
    ) -> Candidates:
        """Up to `count` tweets, without the viewer's own and those engaged with, seen or complained of.

        `in_network` are tweets by followed accounts, which the light ranker cuts down to half of `count`,
        or to what the other sources leave. Those that the engine does not hold yet count as brand new.
        """
        catalogue = self._graph.catalogue
        inside = np.unique(np.asarray(in_network, np.int64))[::-1]
        inside = inside[self._fresh(inside, max_age)][: count // 2]
        shelf = catalogue.shelf()
        ids = catalogue.tweets["id"][shelf[top(catalogue.log_heat(shelf, self._now)[:, 5], len(shelf))]]
        ids = ids[self._fresh(ids, max_age) & ~np.isin(ids, inside)]
        return Candidates({Source.IN_NETWORK: inside, Source.POPULAR: ids[: count - len(inside)]})

    def score(self, ids: ArrayLike) -> Scores:
        """Scores any tweets. A tweet's score does not depend on the others."""
        tweets = np.asarray(ids, np.int64)
        rows = self._graph.catalogue.rows(tweets)
        odds = self._graph.catalogue.log_heat(rows, self._now)[:, 6].clip(-30) - 5
        probabilities = np.zeros((len(rows), len(PREDICTED)))
        probabilities[:, 0] = 1 / (1 + np.exp(-odds))
        authors = self._graph.catalogue.tweets["author"][rows]
        return Scores(
            tweets, authors, probabilities @ self._weights, probabilities, self._weights, {"light": odds}
        )

    def social_proof(self, ids: ArrayLike, *, most: int = 3) -> list[list[int]]:
        """For each tweet, followed accounts that publicly engaged with it, latest first.

        The caller decides whether the viewer may see those accounts.
        """
        proof = []
        for tweet in np.asarray(ids, np.int64).tolist():
            edges = self._graph.by_tweet.of(tweet)[::-1]
            users = edges["other"][among(self._followed, edges["other"]) & np.isin(edges["action"], PUBLIC)]
            proof.append(list(dict.fromkeys(users.tolist()))[:most])
        return proof

    def feedback(self) -> dict[int, float]:
        """By author, when the viewer last asked for less of, or reported, a tweet of theirs."""
        edges = self._graph.feedback.of(self._viewer)
        return {author: time for _, _, time, author in edges.tolist() if author}

    def who_to_follow(self, count: int = 20) -> list[int]:
        """Accounts that the viewer does not follow, best first."""
        scores = self.score(self.retrieve().ids)
        authors = scores.authors[top(scores.score, len(scores.ids))]
        return list(dict.fromkeys(authors[~among(self._followed, authors)].tolist()))[:count]

    def _fresh(self, ids: Ids, max_age: float) -> Mask:
        graph = self._graph
        known = [edges.of(self._viewer)["other"] for edges in (graph.by_user, graph.seen, graph.feedback)]
        rows = graph.catalogue.rows(ids)
        young = (rows == 0) | (graph.catalogue.tweets["time"][rows] >= self._now - max_age)
        fresh: Mask = young & ~np.isin(ids, np.concatenate(known))
        return fresh
