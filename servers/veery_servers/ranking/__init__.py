"""The algorithms of For You: features, candidate sources, models and their training.

This is a library, with no I/O and no threads. One thread at a time may use an `Engine`. Times are Unix
seconds.

    engine = Engine()
    engine.add_tweets([Tweet(id=7, author=1, time=now)])
    engine.add_signals([Signal(user=2, tweet=7, action=Action.LIKE, time=now)])

    view = engine.view(viewer=3, followed=[2], now=now)
    candidates = view.retrieve(in_network=[], max_age=7 * 86400)
    scores = view.score(candidates.ids)

    outcome = train(History.of(tweets, signals), follows, serving=engine.models)
    if outcome.better:
        engine.use(Models.from_bytes(outcome.models.to_bytes()))

Only `train` needs the `train` extra, and imports it when called.
"""

from veery_servers.ranking.actions import DEFAULT_WEIGHTS, Action
from veery_servers.ranking.engine import Engine
from veery_servers.ranking.models import Models, UnreadableModels
from veery_servers.ranking.records import SIGNAL, TWEET, History, Signal, Tweet
from veery_servers.ranking.results import Candidates, Scores, Source
from veery_servers.ranking.training import Outcome, train
from veery_servers.ranking.view import View

__all__ = [
    "DEFAULT_WEIGHTS",
    "SIGNAL",
    "TWEET",
    "Action",
    "Candidates",
    "Engine",
    "History",
    "Models",
    "Outcome",
    "Scores",
    "Signal",
    "Source",
    "Tweet",
    "UnreadableModels",
    "View",
    "train",
]
