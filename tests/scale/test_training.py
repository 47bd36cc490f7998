"""Training, and the models that it makes."""

import io
from dataclasses import replace

import numpy as np
import pytest

from tests.ranking.world import NOW, engine_of, follows, group_of, history_of, page_of
from veery_servers.ranking import (
    Action,
    Engine,
    History,
    Models,
    Signal,
    Source,
    Tweet,
    UnreadableModels,
    phoenix,
    train,
)
from veery_servers.ranking.actions import PREDICTED
from veery_servers.ranking.training import fitting
from veery_servers.ranking.training.communities import find_communities
from veery_servers.ranking.training.reactions import reactions_in, requests_before

HISTORY = history_of(400)


@pytest.fixture(scope="module")
def outcome():
    return train(HISTORY, follows(), Models())


@pytest.fixture
def engine(outcome):
    return engine_of(HISTORY, Models.from_bytes(outcome.models.to_bytes()))


def test_trained_models_beat_the_untrained_on_later_engagements(outcome):
    assert outcome.better
    assert outcome.report["ndcg"] > outcome.report["serving_ndcg"] > 0


@pytest.fixture
def refit(monkeypatch):
    """Trains as if fitting had made the given models, which spares each verdict a fitting of its own."""

    def refit(fitted, serving):
        monkeypatch.setattr(fitting, "fit", lambda start, *_: replace(fitted, weights=start.weights))
        return train(HISTORY, follows(), serving)

    return refit


def test_worse_models_are_refused(outcome, refit):
    worse = refit(Models(), serving=outcome.models)
    assert worse.report["ndcg"] < worse.report["serving_ndcg"]
    assert not worse.better


def test_models_that_are_no_better_are_refused(outcome, refit):
    same = refit(outcome.models, serving=outcome.models)
    assert same.report["ndcg"] == same.report["serving_ndcg"]
    assert not same.better


def test_models_are_judged_by_the_weights_that_serve(outcome, refit):
    # These put the tweets that get replies first, which is no gain where only likes count.
    repliers = outcome.models.actions | {"scale": np.array([action == Action.REPLY for action in PREDICTED])}
    fitted = replace(outcome.models, actions=repliers)
    verdicts = [
        refit(fitted, serving=Engine(weights=dict.fromkeys(PREDICTED, 0) | {action: 1}).models).better
        for action in (Action.REPLY, Action.LIKE)
    ]
    assert verdicts == [True, False]


def test_no_check_is_placed_in_the_period_that_was_trained_on():
    held = reactions_in(HISTORY)[-300:]
    held["written"] -= 86400
    checks = requests_before(held, len(held), np.random.default_rng(0))
    assert checks["time"].min() == held["time"].min()
    assert checks["time"].sum() < held["time"].sum()


def test_an_account_is_not_suggested_for_the_complaints_that_it_would_get(engine):
    engine.add_tweets(
        [Tweet(1001, 701, NOW), *(Tweet(n, 702, NOW, is_reply=True) for n in range(1002, 1099))]
    )
    actions = engine.models.actions
    engine.use(replace(engine.models, actions=actions | {"scale": np.ones(len(PREDICTED))}))
    view = engine.view(999, [], NOW + 60)
    view.score(range(1001, 1099))
    assert view.who_to_follow() == [701]


def test_a_phoenix_score_does_not_depend_on_the_batch(engine):
    ids = np.random.default_rng(0).permutation(HISTORY.tweets["id"])
    together = engine.view(1, [9], NOW).score(ids)
    assert together.models["phoenix"].std() > 0.05
    for batch in (slice(1), slice(5, 9), slice(None, None, -3)):
        apart = engine.view(1, [9], NOW).score(ids[batch])
        np.testing.assert_allclose(apart.models["phoenix"], together.models["phoenix"][batch], atol=1e-4)
        np.testing.assert_allclose(apart.probabilities, together.probabilities[batch], rtol=1e-3)


def test_jax_and_numpy_compute_the_same_towers(engine):
    import jax.numpy as jnp

    towers = engine.models.towers
    past = phoenix.past_of(engine.view(1, [], NOW).features.viewer)
    in_jax = phoenix.viewer_tower({name: jnp.asarray(array) for name, array in towers.items()}, past)
    np.testing.assert_allclose(in_jax, phoenix.viewer_tower(towers, past), atol=1e-4)


def test_the_towers_do_not_take_a_new_tweet_for_the_one_that_it_replaced(engine):
    def offer(engine):
        return engine.view(1, [], NOW).offer(Source.PHOENIX, np.inf).tolist()

    fresh = engine_of(HISTORY, engine.models)
    offer(engine)
    for each in (engine, fresh):
        each.remove_tweets(range(1, 50))
        each.add_tweets(Tweet(1000 + n, 1 + n, NOW - 60) for n in range(1, 50))
    assert offer(engine)[:50] == offer(fresh)[:50]


def test_a_brand_new_tweet_is_ranked_by_its_author(engine):
    engine.add_tweets([Tweet(1001, 9, NOW - 400), Tweet(1002, 10, NOW - 400)])
    view = engine.view(1, [9], NOW)
    near, far, unknown = view.score([1001, 1002, 1003]).score
    assert near > far > 0
    assert unknown > 0
    assert 1001 in page_of(view)
    assert 1003 in view.retrieve([1003]).ids


def test_each_action_has_its_own_probability(engine):
    engine.add_tweets(
        [Tweet(1001, 9, NOW), Tweet(1002, 9, NOW, has_media=True), Tweet(1003, 9, NOW, is_reply=True)]
    )
    scores = engine.view(1, [9], NOW + 60).score([1001, 1002, 1003])
    assert scores.actions(0)[Action.LIKE][0] > scores.actions(0)[Action.REPLY][0]
    assert scores.actions(1)[Action.LIKE][0] < scores.actions(1)[Action.REPLY][0]
    assert scores.score.argmin() == 2


def test_simclusters_offers_a_newcomer_the_community_that_they_follow(engine):
    view = engine.view(999, [9, 17], NOW)
    authors = view.score(view.offer(Source.SIMCLUSTERS, np.inf)).authors
    assert len(authors) > 20
    assert set(group_of(authors).tolist()) == {group_of(9)}


def test_simclusters_recovers_planted_communities():
    random = np.random.default_rng(0)
    followers = np.arange(2000).repeat(30)
    inside = followers // 100 * 100 + random.integers(100, size=len(followers))
    followees = np.where(
        random.random(len(followers)) < 0.7, inside, random.integers(2000, size=len(followers))
    )
    found = find_communities(np.unique(np.column_stack([followers, followees]), axis=0) + 1, random)
    for labels in (found["known_for"], found["clusters"][:, 0]):
        planted = labels.reshape(20, 100)
        commonest = np.array([np.bincount(row).argmax() for row in planted])
        assert len(set(commonest.tolist())) == 20
        assert (planted == commonest[:, None]).mean() > 0.98


@pytest.mark.parametrize("history", [History.of([], []), history_of(20)])
def test_too_little_data_changes_nothing(history):
    outcome = train(history, [], serving := Models())
    assert (outcome.better, outcome.models) == (False, serving)
    assert "too few" in outcome.reason


def test_a_reaction_dates_from_its_impression_so_that_no_label_leaks():
    signals = [
        (2, Action.IMPRESSION, 10),
        (2, Action.CLICK, 11),
        (2, Action.LIKE, 12),
        (3, Action.IMPRESSION, 13),
    ]
    history = History.of([Tweet(1, 1, 5)], [Signal(user, 1, action, time) for user, action, time in signals])
    assert reactions_in(history)[["user", "time"]].tolist() == [(2, 10)]


def test_damaged_or_foreign_models_are_refused(outcome):
    np.savez(foreign := io.BytesIO(), layout=1)
    for data in (b"", b"not models", outcome.models.to_bytes()[:-100], foreign.getvalue()):
        with pytest.raises(UnreadableModels):
            Models.from_bytes(data)
