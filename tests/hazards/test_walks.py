"""Walks that have lost or repeated entries in other feeds."""

import random
import time
from types import SimpleNamespace

import pytest

from tests.api.checking import feed, ids, polled, posts, walked
from tests.api.importing import import_follows, import_tweets, import_users, start_of
from tests.deployment import ON_DRAIN
from tests.hazards.staging import is_cached, viewer_following
from veery_servers.storage import snowflake


async def test_a_muted_accounts_flood_does_not_empty_the_first_page(v, users):
    viewer, a, b = await users(3)
    await import_follows(v, [viewer, viewer], [a, b])
    await v.mute(viewer, b)
    await v.home(viewer)
    wanted = await posts(v, a, 5)
    await posts(v, b, 200)
    assert ids((await v.home(viewer)).items) == wanted


async def test_tweets_of_one_instant_are_each_walked_once(deploy, layout, monkeypatch):
    v = (await deploy(layout)).client
    viewer, a = await viewer_following(v, 1)
    frozen = time.time_ns()
    monkeypatch.setattr(snowflake, "time", SimpleNamespace(time_ns=lambda: frozen))
    tweets = [await v.post(a, "hello") for _ in range(50)]
    assert len({tweet.created_at.ToMilliseconds() for tweet in tweets}) == 1
    await v.drain()
    assert await feed(v, viewer, page_size=1) == ids(tweets)[::-1]


async def test_ids_that_differ_in_their_last_bits_stay_apart(shared, v, users):
    viewer, a = await users(2)
    await v.follow(viewer, a)
    await v.home(viewer)
    close = [2**60 + 3, 2**60 + 2, 2**60 + 1]
    assert len(set(map(float, close))) == 1
    for tweet_id in (close[1], close[0], close[2]):
        await import_tweets(v, a, [start_of(2019)], [tweet_id])
        await v.drain()
        assert await is_cached(shared, viewer, tweet_id)
    assert await feed(v, viewer, 1) == await walked(v.iter_user_timeline(viewer, a, page_size=1)) == close


async def test_a_walk_goes_past_the_cache_and_its_token_outlives_a_trim(deploy, layout):
    deployment = await deploy(layout, timeline_length=10)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    early = await posts(v, a, 8)
    await v.drain()
    token = (await v.home(viewer, page_size=3)).next_page_token
    late = await posts(v, a, 27)
    await v.drain()
    assert [await is_cached(deployment, viewer, each) for each in (early[0], late[0])] == [False, True]
    assert await feed(v, viewer, page_size=4) == late + early
    assert ids((await v.home(viewer, page_token=token)).items) == early[3:]


@pytest.mark.parametrize("pulled_first", [True, False])
async def test_pulled_and_pushed_tweets_merge_in_order_past_the_cache(deploy, layout, pulled_first):
    deployment = await deploy(layout, timeline_length=4, fanout_limit=1)
    v = deployment.client
    viewer, pushed, pulled = await viewer_following(v, 2)
    await v.follow(pushed, pulled)
    first, second = (pulled, pushed) if pulled_first else (pushed, pulled)
    tweets = (await posts(v, first, 1) + (await posts(v, second, 10))[::-1])[::-1]
    await v.drain()
    assert await is_cached(deployment, viewer, tweets[0]) == pulled_first
    for page_size in (1, 3, 20):
        assert await feed(v, viewer, page_size) == tweets


async def test_an_author_who_crosses_the_fanout_limit_both_ways_has_each_tweet_once(deploy, layout):
    deployment = await deploy(layout, fanout_limit=1)
    v = deployment.client
    viewer, c = await viewer_following(v, 1)
    (fan,) = await import_users(v, 1)
    tweets = []
    for cross in (v.follow, v.unfollow, v.follow, v.unfollow):
        tweets = await posts(v, c, 2) + tweets
        await v.drain()
        tweets = await posts(v, c, 1) + tweets
        await cross(fan, c)
        tweets = await posts(v, c, 1) + tweets
        assert await feed(v, viewer, page_size=3) == tweets
    await v.drain()
    assert [await is_cached(deployment, viewer, tweets[at]) for at in (0, -1)] == [False, True]
    assert await feed(v, viewer) == tweets


async def test_a_big_accounts_burst_does_not_hold_up_a_small_accounts_tweet(deploy, layout):
    deployment = await deploy(layout, fanout_limit=1000, fanout_interval=ON_DRAIN)
    v = deployment.client
    viewer, big, a = await viewer_following(v, 2)
    await import_follows(v, await import_users(v, 998), [big] * 998)
    burst = await posts(v, big, 50)
    tweet = await v.post(a, "hello")
    assert await feed(v, viewer) == [tweet.id, *burst]
    assert not await is_cached(deployment, viewer, burst[-1])
    await v.drain()
    assert await is_cached(deployment, viewer, burst[-1])


async def test_a_shuffled_import_of_old_tweets_is_in_order_and_is_not_news(v, users):
    viewer, a = await users(2)
    await v.follow(viewer, a)
    token = (await v.home(viewer)).poll_token
    times = random.Random(1).sample(range(start_of(2015), start_of(2016)), 10_000)
    for half in (times[:5000], times[5000:]):
        assert (await import_tweets(v, a, half)).added == 5000
    await v.drain()
    assert (await polled(v, viewer, token))[0] == []
    for walk in (v.iter_user_timeline(viewer, a, page_size=200), v.iter_home(viewer, page_size=200)):
        assert [int(item.tweet.text) async for item in walk] == sorted(times, reverse=True)


async def test_an_imported_tweet_from_the_future_is_refused(v, users):
    (a,) = await users(1)
    future, past = start_of(2099), start_of(2015)
    report = await import_tweets(v, a, [future, past, past + 1], [0, 0, 2**63 - 1])
    assert {row: "future" in failure.message for row, failure in report.failures.items()} == {
        0: True,
        2: True,
    }
    assert [item.tweet.text for item in (await v.home(a)).items] == [str(past)]
