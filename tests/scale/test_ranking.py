"""For You's models on public data at full size."""

import numpy as np

from veery_servers.ranking import Models, train
from veery_servers.ranking.evaluation.log import Log
from veery_servers.ranking.timescales import HOUR
from veery_servers.ranking.training.communities import find_communities
from veery_servers.ranking.training.holdout import PAGE
from veery_servers.ranking.training.replay import Follows, Replay


def table(file):
    return np.loadtxt(file, np.int64, skiprows=1)


def test_simclusters_finds_communities_in_a_real_follow_graph(data):
    follows = table(data / "follows.tsv.gz")
    found = find_communities(follows, np.random.default_rng(0))
    ends = found["known_for"][found["users"].searchsorted(follows)]
    ends = ends[ends.all(axis=1)]
    sizes = np.bincount(found["known_for"])[1:]
    inside = (ends[:, 0] == ends[:, 1]).mean()
    print(
        f"{len(sizes)} communities of {sizes.sum()} accounts, the largest {sizes.max()}; {inside:.2f} inside"
    )
    assert len(sizes) > 500
    assert sizes.max() < sizes.sum() / 20
    assert inside > 0.2


def recalls(log, models, moment, most_users=1000):
    """Of the next three hours' engagements, how many first pages recall, and the best decayed popularity."""
    history = log.history()
    past, signals = history.before(moment), history.signals
    coming = signals[(signals["time"] >= moment) & (signals["time"] < moment + 3 * HOUR)]
    users = np.random.default_rng(0).permutation(np.unique(coming["user"]))[:most_users]
    replay = Replay(past, Follows(np.empty((0, 2), np.int64)), models)
    posts = past.tweets["id"]
    ours, popular = 0, 0
    for user in users.tolist():
        wanted = coming["tweet"][coming["user"] == user]
        view = replay.view(user, moment)
        scores = view.score(view.retrieve().ids)
        ours += np.isin(scores.ids[np.argsort(-scores.score)[:PAGE]], wanted).sum()
        viewer = view.features.viewer
        unmet = posts[~viewer.has_met(posts)]
        heat = viewer.graph.catalogue.log_heat(viewer.graph.catalogue.rows(unmet), moment)
        popular += np.isin(unmet[np.argpartition(-heat, PAGE, axis=0)[:PAGE]], wanted).sum(axis=0)
    return ours, popular.max()


def test_first_pages_recall_the_next_three_hours_far_better_than_popularity(data):
    log = Log(*table(data / "engagement.tsv.gz").T)
    moment = log.times[int(len(log) * 0.8)]
    outcome = train(log.history().before(moment), [], Models())
    ours, popular = recalls(log, outcome.models, moment)
    print(outcome.report, ours, popular)
    assert outcome.better
    assert ours >= 1.85 * popular
