"""What the models are to predict: each time that a user reacted to a tweet, and how."""

import numpy as np

from veery_servers.ranking.actions import NEGATIVE, PREDICTED, Action, is_glance
from veery_servers.ranking.arrays import Table, locate
from veery_servers.ranking.records import History
from veery_servers.ranking.timescales import HOUR

REACTION = np.dtype(
    [
        ("user", "i8"),
        ("tweet", "i8"),
        ("time", "f8"),
        ("written", "f8"),
        ("actions", "?", len(PREDICTED)),
        ("welcome", "?"),
    ]
)
# A page is read for a while after it is made, and not only by someone about to engage. So this share of the
# requests is placed up to `_HORIZON` before the reaction, if the tweet existed by then.
_EARLY_SHARE = 0.2
_HORIZON = 3 * HOUR


def reactions_in(history: History) -> Table:
    """A row for each user and tweet of a history in time order. Its time is that of their first signal."""
    signals, tweets = history.signals, history.tweets[np.argsort(history.tweets["id"])]
    places, held = locate(tweets["id"], signals["tweet"])
    held[held] = tweets["author"][places[held]] != signals["user"][held]
    signals, places = signals[held], places[held]
    pairs = np.unique(signals["user"], return_inverse=True)[1] * len(tweets) + places
    _, first, pairs = np.unique(pairs, return_index=True, return_inverse=True)
    did = np.zeros((len(first), max(Action) + 1), bool)
    acted = ~is_glance(signals["action"], signals["value"])
    did[pairs[acted], signals["action"][acted]] = True

    reactions = np.zeros(len(first), REACTION)
    for name in ("user", "tweet", "time"):
        reactions[name] = signals[name][first]
    reactions["written"] = tweets["time"][places[first]]
    reactions["welcome"] = ~did[:, NEGATIVE].any(axis=1)
    wanted = did.any(axis=1) & (reactions["written"] < reactions["time"])
    # The published weights are for clicks that lead to a like or a reply, so that bait earns nothing.
    did[:, [Action.CLICK, Action.PROFILE_CLICK]] &= did[:, [Action.LIKE]] | did[:, [Action.REPLY]]
    reactions["actions"] = did[:, PREDICTED]
    return reactions[wanted][np.argsort(first[wanted])]


def requests_before(reactions: Table, count: int, random: np.random.Generator) -> Table:
    """Up to `count` of the reactions, favouring later ones, each with its time moved to that of a request.

    None is moved to before the first, where a model may have been trained on what happened next.
    """
    requests = reactions.copy()
    early = random.random(len(requests)) < _EARLY_SHARE
    moved = requests["time"] - random.uniform(0, _HORIZON, len(requests))
    moved = np.maximum(moved, requests["time"].min(initial=np.inf))
    early &= requests["written"] < moved
    requests["time"][early] = moved[early]
    priorities = random.exponential(size=len(requests)) / np.arange(1, len(requests) + 1)
    requests = requests[np.argsort(priorities)[:count]]
    return requests[np.argsort(requests["time"], kind="stable")]
