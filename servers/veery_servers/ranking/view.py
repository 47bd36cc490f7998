"""One viewer's request: candidates, their scores, and the reasons for them."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from veery_servers.ranking import logistic, scoring
from veery_servers.ranking.actions import NEGATIVE, PREDICTED, PUBLIC
from veery_servers.ranking.arrays import Floats, Ids, among, sum_by, top
from veery_servers.ranking.layers import sigmoid
from veery_servers.ranking.results import Candidates, Scores, Source
from veery_servers.ranking.sources import OUT_OF_NETWORK, Request
from veery_servers.ranking.timescales import DAY

_PROOF_SCAN = 1024
_SUGGESTING_TWEETS = 300
_SIGNS = np.where(np.isin(PREDICTED, NEGATIVE), -1, 1)


class View:
    def __init__(self, request: Request) -> None:
        self._request, self.features = request, request.features
        self._viewer, self._models = request.viewer, request.models
        self._catalogue = request.viewer.graph.catalogue
        self._offers: dict[tuple[Source, float], Ids] = {}
        self._scores: Scores | None = None

    def retrieve(
        self,
        in_network: ArrayLike = (),
        *,
        max_age: float = 7 * DAY,
        count: int = 1500,
        without: Collection[Source] = (),
    ) -> Candidates:
        """Up to `count` tweets, without the viewer's own and those engaged with, seen or complained of.

        `in_network` are tweets by followed accounts, which the light ranker cuts down to half of `count`,
        or to what the other sources leave. Those that the engine does not hold yet count as brand new.
        """
        inside = self._light_ranked(np.unique(np.asarray(in_network, np.int64))[::-1], max_age)
        chosen, taken = {}, np.sort(inside)
        room = count - min(len(inside), count // 2)
        for source, (_, share) in OUT_OF_NETWORK.items():
            if source not in without:
                offered = self.offer(source, max_age)[: room + len(taken)]
                chosen[source] = offered[~among(taken, offered)][: round(room * share)]
                taken = np.sort(np.concatenate([taken, chosen[source]]))
                room -= len(chosen[source])
        return Candidates({Source.IN_NETWORK: inside[: count // 2 + room], **chosen})

    def offer(self, source: Source, max_age: float) -> Ids:
        """All that one out-of-network source has for the viewer, best first."""
        if (source, max_age) not in self._offers:
            rows, merit = OUT_OF_NETWORK[source][0](self._request)
            ids = self._catalogue.tweets["id"][rows]
            fresh = self._viewer.may_be_shown(ids, rows, max_age)
            self._offers[source, max_age] = ids[fresh][np.argsort(-merit[fresh])]
        return self._offers[source, max_age]

    def score(self, ids: ArrayLike) -> Scores:
        """Scores any tweets. A tweet's score does not depend on the others."""
        self._scores = scoring.score(self._models, self.features, np.asarray(ids, np.int64))
        return self._scores

    def held(self, ids: Ids) -> Ids:
        """Those of these tweets that the engine holds."""
        return ids[self._catalogue.rows(ids) > 0]

    def realgraph(self, accounts: ArrayLike) -> Floats:
        """The probability that the viewer's next engagement is with a given tweet of each account."""
        edges = self._viewer.interactions.towards(np.asarray(accounts, np.int64))
        probabilities: Floats = sigmoid(logistic.realgraph(self._models.logistic, edges))
        return probabilities

    def social_proof(self, ids: ArrayLike, *, most: int = 3) -> list[list[int]]:
        """For each tweet, followed accounts that publicly engaged with it, latest first.

        The caller decides whether the viewer may see those accounts.
        """
        tweets = np.asarray(ids, np.int64)
        edges, owners = self._viewer.graph.by_tweet.newest(tweets, _PROOF_SCAN)
        shown = among(self._viewer.followed, edges["other"]) & among(np.sort(PUBLIC), edges["action"])
        proof: list[dict[int, None]] = [{} for _ in tweets]
        for owner, user in zip(
            owners[shown][::-1].tolist(), edges["other"][shown][::-1].tolist(), strict=True
        ):
            proof[owner][user] = None
        return [list(users)[:most] for users in proof]

    def feedback(self) -> dict[int, float]:
        """By author, when the viewer last asked for less of, or reported, a tweet of theirs."""
        return {author: time for _, _, time, author in self._viewer.feedback.tolist() if author}

    def who_to_follow(self, count: int = 20) -> list[int]:
        """Accounts that the viewer does not follow, best first.

        An account's merit is its RealGraph probability and the engagement expected of its tweets among those
        last scored, less the complaints.
        """
        viewer = self._viewer
        scores = self._scores or self.score(self.retrieve(count=_SUGGESTING_TWEETS).ids)
        engaged = np.unique(viewer.history["author"])
        merits = np.concatenate([scores.probabilities @ _SIGNS, self.realgraph(engaged)])
        accounts, merit = sum_by(np.concatenate([scores.authors, engaged]), merits[:, None])
        unwanted = np.concatenate([viewer.followed, viewer.feedback["author"], [0, viewer.user]])
        wanted = ~among(np.sort(unwanted), accounts) & (merit[:, 0] > 0)
        best: list[int] = accounts[wanted][top(merit[wanted, 0], count)].tolist()
        return best

    def _light_ranked(self, ids: Ids, max_age: float) -> Ids:
        if not len(ids):
            return ids
        rows = self._catalogue.rows(ids)
        fresh = self._viewer.may_be_shown(ids, rows, max_age)
        fresh[rows == 0] = ~self._viewer.has_met(ids[rows == 0])
        odds = logistic.light(self._models.logistic, self.features.light(rows[fresh]))
        ranked: Ids = ids[fresh][top(odds, len(ids))]
        return ranked
