"""Checking models on reactions that they were not trained on, through retrieval and scoring as served."""

import numpy as np

from veery_servers.ranking.arrays import Floats, Ids, Table
from veery_servers.ranking.training.replay import Replay, in_network

PAGE = 20


def place_of(tweet: int, ids: Ids, scores: Floats) -> float:
    """From 0; in the middle of those that it ties with; infinite if it is not there."""
    own = scores[ids == tweet]
    return float((scores > own[0]).sum() + ((scores == own[0]).sum() - 1) / 2) if len(own) else np.inf


def ndcg(places: Floats) -> Floats:
    return np.where(places < PAGE, 1 / np.log2(places + 2), 0)


def gains(replay: Replay, requests: Table, weights: Floats) -> Floats:
    """Each request's NDCG, counted by what its actions are worth: negative for a complaint."""
    places = []
    for user, tweet, time in requests[["user", "tweet", "time"]].tolist():
        view = replay.view(user, time)
        ids = view.retrieve(in_network(view)).ids
        places.append(place_of(tweet, ids, view.score(ids).score))
    worth = requests["actions"] @ weights
    # The root keeps a few heavy actions from deciding alone.
    worth = np.sign(worth) * np.sqrt(np.abs(worth))
    weighted: Floats = ndcg(np.array(places)) * worth / (np.abs(worth).mean() or 1)
    return weighted
