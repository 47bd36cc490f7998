"""Ranks a test event's post against all that its user has not engaged with, from strictly earlier events."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from veery_servers.ranking import logistic, timescales
from veery_servers.ranking.arrays import Floats, Ids, among
from veery_servers.ranking.evaluation.log import Log
from veery_servers.ranking.models import Models
from veery_servers.ranking.scoring import untrained_odds
from veery_servers.ranking.sources import OUT_OF_NETWORK
from veery_servers.ranking.training import Outcome, train
from veery_servers.ranking.training.holdout import PAGE, ndcg, place_of
from veery_servers.ranking.training.replay import Follows, Replay
from veery_servers.ranking.view import View

TEST_SHARE = 0.2
_NO_FOLLOWS = np.empty((0, 2), np.int64)
_PLAIN_SPANS = ("4m", "15m", "1h", "4h", "16h")
# A name, the tweets that it ranks, and their scores.
_Ranking = tuple[str, Ids, Floats]


class NothingToTest(ValueError):
    pass


@dataclass(frozen=True)
class Evaluation:
    training: Outcome
    events: int
    results: dict[str, tuple[float, float]]
    """Hit rate and NDCG at 20, by what ranked."""


def evaluate(log: Log, *, every: int = 1, progress: Callable[[str], None] = lambda step: None) -> Evaluation:
    start = int(len(log) * (1 - TEST_SHARE))
    tests = log.tests(start)[::every]
    if not len(tests):
        raise NothingToTest("no event in the last 20% has a user and a post with earlier events")
    history = log.history()
    outcome = train(history.before(log.times[start]), _NO_FOLLOWS, Models(), progress=progress)
    models = outcome.models if outcome.better else Models()
    replay = Replay(history, Follows(_NO_FOLLOWS), models)
    places = defaultdict(list)
    for done, event in enumerate(tests):
        if done % 1000 == 0:
            progress(f"ranking event {done + 1:,} of {len(tests):,}")
        user, time = log.users[event], log.times[event]
        earlier = slice(log.times.searchsorted(time))
        posts = history.tweets["id"][history.tweets["time"] < time]
        posts = np.setdiff1d(posts, log.posts[earlier][log.users[earlier] == user], assume_unique=True)
        for name, ids, scores in _rankings(replay.view(int(user), float(time)), models, posts):
            places[name].append(place_of(log.posts[event], ids, scores))
    results = {
        name: (float(np.mean(np.less(found, PAGE))), float(ndcg(np.array(found)).mean()))
        for name, found in places.items()
    }
    return Evaluation(outcome, len(tests), _with_best_half_lives(results))


def _rankings(view: View, models: Models, posts: Ids) -> Iterator[_Ranking]:
    viewer = view.features.viewer
    catalogue, walk = viewer.graph.catalogue, viewer.history_walk
    rows = catalogue.rows(posts)
    yield "baseline: newest", posts, catalogue.tweets["time"][rows]
    heat = catalogue.log_heat(rows, viewer.clock)
    unmet = ~viewer.has_met(walk.ids)
    for span, rung in zip(_PLAIN_SPANS, timescales.rungs(*_PLAIN_SPANS), strict=True):
        yield f"baseline: decayed popularity, half-life {span}", posts, heat[:, rung]
        visits = walk.visits(walk.ties[:, 0], rung)
        yield f"baseline: co-engagement walk, half-life {span}", walk.ids[unmet], visits[unmet]
    for source in OUT_OF_NETWORK:
        offered = view.offer(source, np.inf)
        yield f"source alone: {source}", offered, -np.arange(len(offered), dtype=float)

    scores = view.score(posts)
    features = scores.features
    yield "model alone: untrained", posts, np.sum(list(untrained_odds(features).values()), axis=0)
    yield "model alone: realgraph", posts, logistic.realgraph(models.logistic, features)
    yield "model alone: light", posts, logistic.light(models.logistic, features)
    if models.trained:
        for name, odds in scores.models.items():
            yield f"model alone: {name}", posts, odds
    yield "all models, on every post", posts, scores.score
    for without in ((), *((source,) for source in OUT_OF_NETWORK)):
        retrieved = among(np.sort(view.retrieve(max_age=np.inf, without=without).ids), posts)
        name = f"as served, without {without[0]}" if without else "as served"
        yield name, posts[retrieved], scores.score[retrieved]


def _with_best_half_lives(results: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Gives each baseline the benefit of hindsight."""
    variants = defaultdict(list)
    for name in results:
        variants[name.split(", half-life")[0]].append(name)
    best = (max(names, key=lambda name: results[name][1]) for names in variants.values())
    return {name: results[name] for name in best}
