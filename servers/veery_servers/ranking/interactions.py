"""RealGraph's edges: decayed counts of what has passed between a viewer and each other account."""

import numpy as np

from veery_servers.ranking.actions import WROTE, Action
from veery_servers.ranking.arrays import Floats, Ids, Table, among, look_up, sum_by
from veery_servers.ranking.graph import Graph
from veery_servers.ranking.timescales import decay, rungs

_KINDS = ("liked", "shared", "replied", "received", "shown", "rejected")
_SPANS = ("16h", "11d")
NAMES = (*(f"{kind}_{span}" for kind in _KINDS for span in _SPANS), "followed")
_LATEST = 1024
_OWN_TWEETS = 16
_KIND_OF = np.zeros(max(Action) + 1, np.int64)
_KIND_OF[[Action.RETWEET, Action.QUOTE]] = _KINDS.index("shared")
_KIND_OF[[Action.REPLY, Action.REPLY_ANSWERED]] = _KINDS.index("replied")
_KIND_OF[Action.IMPRESSION] = _KINDS.index("shown")
_KIND_OF[[Action.SHOW_LESS, Action.REPORT]] = _KINDS.index("rejected")


class Interactions:
    def __init__(self, graph: Graph, signals: list[Table], followed: Ids, clock: float) -> None:
        """`signals` are the viewer's edges of each sort."""
        given = np.concatenate([edges[-_LATEST:] for edges in signals])
        own = given["action"] == WROTE
        received, _ = graph.by_tweet.newest(given["other"][own][-_OWN_TWEETS:], _LATEST // _OWN_TWEETS)
        given = given[~own & (given["author"] != 0)]
        kinds = np.concatenate([_KIND_OF[given["action"]], np.full(len(received), _KINDS.index("received"))])
        ages = clock - np.concatenate([given["time"], received["time"]])
        counts = np.zeros((len(ages), len(_KINDS), len(_SPANS)), np.float32)
        counts[np.arange(len(ages)), kinds] = decay(ages, rungs(*_SPANS))
        self.accounts, sums = sum_by(
            np.concatenate([given["author"], received["other"]]), counts.reshape(-1, len(NAMES) - 1)
        )
        self._counts = np.log1p(sums)
        self._followed = followed

    def towards(self, accounts: Ids) -> Floats:
        """A row for each account, with a column for each of `NAMES`."""
        counts = look_up(self.accounts, self._counts, accounts)
        return np.column_stack([counts, among(self._followed, accounts)])
