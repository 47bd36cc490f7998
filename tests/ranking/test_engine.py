"""The engine before any training."""

import subprocess
import sys

import numpy as np
import pytest

from tests.ranking.world import NOW, engine_of, group_of, history_of, page_of
from veery_servers.ranking import Action, Engine, History, Signal, Source, Tweet
from veery_servers.ranking.features import NAMES

HISTORY = history_of(300)


def features_of(engine, viewer=1):
    ids = HISTORY.tweets["id"]
    features = engine.view(viewer, [9, 17], NOW - 3600).features
    return features.full(ids, features.viewer.graph.catalogue.rows(ids))


def test_an_empty_engine_has_nothing_to_offer():
    view = Engine().view(1, [], NOW)
    assert page_of(view) == view.who_to_follow() == view.social_proof([]) == []


@pytest.mark.parametrize("years_later", [0, 10])
def test_an_untrained_feed_follows_the_viewers_taste(years_later):
    view = engine_of(HISTORY).view(1, [], NOW + years_later * 365 * 86400)
    scores = view.score(view.retrieve(max_age=np.inf).ids)
    authors = scores.authors[np.argsort(-scores.score)[:10]]
    assert (group_of(authors) == group_of(1)).sum() >= 9
    assert {group_of(account) for account in view.who_to_follow(3)} == {group_of(1)}


def test_a_newcomer_gets_what_is_popular():
    engine = engine_of(HISTORY)
    engine.add_signals(Signal(user, 290, Action.LIKE, NOW - user) for user in range(200, 260))
    view = engine.view(999, [], NOW)
    assert view.retrieve().by_source[Source.POPULAR][0] == page_of(view)[0] == 290


def test_own_met_old_and_removed_tweets_are_no_candidates():
    engine = Engine()
    engine.add_tweets(
        [Tweet(1, 1, NOW), Tweet(2, 2, NOW - 8 * 86400), *(Tweet(n, 2, NOW) for n in range(3, 9))]
    )
    actions = {3: Action.LIKE, 4: Action.IMPRESSION, 5: Action.REPORT, 6: Action.DWELL}
    engine.add_signals(Signal(1, tweet, action, NOW, 1) for tweet, action in actions.items())
    engine.remove_tweets([7])
    view = engine.view(1, [2], NOW)
    assert view.retrieve().ids.tolist() == view.retrieve([1, 2, 3, 4, 5, 6, 8]).ids.tolist() == [8]
    assert view.feedback() == {2: NOW}


@pytest.mark.parametrize(
    ("inside", "outside", "expected"), [(2000, 2000, 750), (100, 2000, 100), (2000, 100, 1400)]
)
def test_half_the_candidates_are_in_network_unless_a_side_runs_short(inside, outside, expected):
    engine = Engine()
    engine.add_tweets(Tweet(n, 2 if n <= inside else 3, NOW - n) for n in range(1, inside + outside + 1))
    candidates = engine.view(1, [2], NOW).retrieve(range(1, inside + 1))
    assert len(set(candidates.ids.tolist())) == len(candidates.sources) == 1500
    assert len(candidates.by_source[Source.IN_NETWORK]) == expected


def test_the_light_ranker_keeps_the_author_that_the_viewer_engages_with():
    engine = Engine()
    engine.add_tweets([Tweet(1, 2, NOW - 900), Tweet(2, 2, NOW - 60), Tweet(3, 3, NOW - 50)])
    engine.add_signals([Signal(1, 1, Action.REPLY, NOW - 800)])
    assert engine.view(1, [2, 3], NOW).retrieve([2, 3], count=1).ids.tolist() == [2]


def test_social_proof_names_only_public_engagements_of_followed_accounts():
    engine = Engine()
    engine.add_tweets([Tweet(1, 9, NOW - 60)])
    actions = {2: Action.LIKE, 3: Action.CLICK, 4: Action.RETWEET, 5: Action.LIKE}
    engine.add_signals(Signal(user, 1, action, NOW - 10 + user) for user, action in actions.items())
    view = engine.view(1, [2, 3, 4], NOW)
    assert view.retrieve().by_source[Source.GRAPHJET_FOLLOWS].tolist() == [1]
    assert view.social_proof([1, 77]) == [[4, 2], []]


def test_the_order_and_repetition_of_events_change_nothing():
    random = np.random.default_rng(0)
    shuffled = History(random.permutation(HISTORY.tweets), random.permutation(np.tile(HISTORY.signals, 2)))
    np.testing.assert_allclose(features_of(engine_of(shuffled)), features_of(engine_of(HISTORY)), atol=1e-3)


def test_undoing_and_erasing_leave_no_trace():
    engine = engine_of(HISTORY)
    engine.add_tweets([Tweet(1000, 500, NOW - 5000)])
    engine.add_signals(Signal(500, tweet, Action.LIKE, NOW - 4000) for tweet in range(1, 200))
    engine.add_signals([Signal(1, 299, Action.QUOTE, NOW - 3700), Signal(500, 250, Action.REPORT, NOW)])
    engine.undo([(1, 299, Action.QUOTE), (1, 12345, Action.LIKE)])
    engine.erase_user(500)
    assert engine.sizes() == engine_of(HISTORY).sizes()
    np.testing.assert_allclose(features_of(engine), features_of(engine_of(HISTORY)), atol=1e-3)


def test_memory_is_bounded_and_an_old_import_does_not_push_out_the_news():
    engine = engine_of(HISTORY, max_tweets=100, max_signals=400)
    engine.add_tweets(Tweet(n, 5, NOW - 10**7 + n) for n in range(1000, 2000))
    engine.add_signals(Signal(6, n, Action.LIKE, NOW - 10**6) for n in range(1000, 2000))
    assert engine.sizes()["tweets"] <= 100
    assert engine.sizes()["engagements"] <= 400
    assert set(range(280, 301)) <= set(engine.view(999, [], NOW).retrieve().ids.tolist())


def test_a_tweet_is_known_by_what_else_its_audience_likes():
    engine = Engine()
    engine.add_tweets(Tweet(n, 100 + n, NOW - 900) for n in range(1, 6))
    # User 2 is the viewer's neighbour. User 3 has their taste and user 4 does not; neither is a neighbour.
    likes = [(1, 1), (2, 1), (2, 2), (3, 2), (3, 4), (4, 3), (4, 5)]
    engine.add_signals(Signal(user, tweet, Action.LIKE, NOW - 60) for user, tweet in likes)

    def tastes():
        return engine.view(1, [], NOW).score([4, 5]).features[:, NAMES.index("audience_any")]

    assert (tastes() > 0).tolist() == [True, False]
    engine.undo([(3, 2, Action.LIKE)])
    engine.add_signals([Signal(4, 2, Action.LIKE, NOW - 30)])
    assert (tastes() > 0).tolist() == [False, True]


def test_a_tweet_is_due_as_long_after_a_neighbour_as_the_viewer_usually_is():
    engine = Engine()
    engine.add_tweets(Tweet(n, 2, NOW - n * 10_000) for n in range(1, 6))
    engine.add_signals(Signal(1, n, Action.LIKE, NOW - n * 10_000 + 600) for n in range(1, 6))
    engine.add_tweets([Tweet(6, 2, NOW - 30), Tweet(7, 2, NOW - 600), Tweet(8, 2, NOW - 5000)])
    features = engine.view(1, [], NOW).score([6, 7, 8]).features
    for lag in ("last_lag", "usual_lag"):
        assert features[:, NAMES.index(f"history_overlap_{lag}")].argmax() == 1


def test_the_score_is_the_weighted_sum_and_stays_positive():
    scores = engine_of(HISTORY, weights={Action.LIKE: 7}).view(1, [], NOW).score([299])
    assert scores.actions(0)[Action.LIKE][1] == 7
    assert scores.score[0] == pytest.approx(sum(scores.parts(0).values()))
    assert engine_of(HISTORY, weights={Action.LIKE: -99}).view(1, [], NOW).score([299]).score[0] > 0


def test_serving_imports_nothing_of_the_train_extra():
    code = "import sys, veery_servers.ranking; sys.exit(bool({'jax', 'optax', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0
