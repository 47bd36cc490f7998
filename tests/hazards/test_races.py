"""Writes and events that come late, twice or out of order."""

import asyncio

from tests.api.checking import feed, ids, polled, posts, until, walked
from tests.deployment import ON_DRAIN
from tests.hazards.staging import log_time, reverse_and_replay, viewer_following

WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


async def test_a_poll_has_a_tweet_that_committed_after_one_with_a_higher_id(deploy, layout):
    deployment = await deploy(layout)
    v, replica = deployment.client, await deployment.replica()
    viewer, a, b = await viewer_following(v, 2)
    token = (await v.home(viewer)).poll_token
    async with deployment.postgres() as postgres:
        # A write stores its receipt after it has taken its id, and waits here for this one.
        await postgres.execute(f"BEGIN; INSERT INTO receipts VALUES ({a}, 'late', '', '', 0)")
        posting = asyncio.ensure_future(v.post(a, "late", request_id="late"))
        await until(lambda: deployment.sql(WAITING))
        prompt = await replica.post(b, "prompt")
        found, token = await polled(v, viewer, token)
        assert found == [prompt.id]
        await v.drain()
    late = await posting
    assert late.id < prompt.id
    assert (await polled(v, viewer, token))[0] == [late.id]
    await v.drain()
    assert await feed(v, viewer) == [prompt.id, late.id]


async def test_the_last_state_of_a_follow_stands_when_its_events_come_in_reverse(deploy, layout):
    deployment = await deploy(layout, fanout_interval=ON_DRAIN)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    await v.unfollow(viewer, a)
    tweets = []
    for changes, follows in [
        ((v.follow, v.unfollow, v.follow), True),
        ((v.unfollow, v.follow, v.unfollow), False),
        ((v.follow, v.unfollow), False),
    ]:
        since = await log_time(deployment)
        for change in changes:
            await change(viewer, a)
            tweets = await posts(v, a, 1) + tweets
        await reverse_and_replay(deployment, since)
        tweets = await posts(v, a, 1) + tweets
        await v.drain()
        assert await feed(v, viewer) == tweets * follows
        assert (await v.get_user(a)).follower_count == follows


async def test_a_removed_tweet_stays_away_when_its_posting_comes_last_or_again(deploy, layout):
    deployment = await deploy(layout, fanout_interval=ON_DRAIN)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    token = (await v.home(viewer)).poll_token
    since = await log_time(deployment)
    deleted, purged = await posts(v, a, 2)
    await v.delete_tweet(a, deleted)
    await v.purge_tweet(a, purged)
    await reverse_and_replay(deployment, since)
    assert await feed(v, viewer) == await walked(v.iter_user_timeline(viewer, a)) == []
    assert (await polled(v, viewer, token))[0] == []


async def test_a_tweet_whose_posting_is_replayed_is_walked_once(deploy):
    deployment = await deploy(fanout_interval=ON_DRAIN)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    since = await log_time(deployment)
    tweets = [await v.post(a, "hello") for _ in range(2)]
    await reverse_and_replay(deployment, since)
    assert await feed(v, viewer) == ids(tweets)[::-1]


async def test_a_reply_to_a_pulled_author_is_never_seen_without_the_original(deploy, layout):
    v = (await deploy(layout, fanout_limit=1, fanout_interval=0.01)).client
    viewer, b, celebrity = await viewer_following(v, 2)
    await v.follow(b, celebrity)

    async def converse():
        for _ in range(15):
            await v.post(b, "reply", reply_to=(await v.post(celebrity, "original")).id)

    conversing = asyncio.ensure_future(converse())
    while True:
        ended = conversing.done()
        items = (await v.home(viewer, page_size=200)).items
        assert {item.tweet.reply_to_id for item in items} - {0} <= set(ids(items))
        if ended:
            break
    await conversing
    assert len(items) == 30


async def test_one_request_id_sent_many_times_at_once_and_after_a_flush_makes_one_tweet(deploy, layout):
    deployment = await deploy(layout)
    v, replica = deployment.client, await deployment.replica()
    viewer, a = await viewer_following(v, 1)
    tweets = await asyncio.gather(*(each.post(a, "once", request_id="one") for each in [v, replica] * 5))
    await deployment.redis.flushdb()
    tweets.append(await v.post(a, "once", request_id="one"))
    assert tweets == [tweets[0]] * 11
    assert await feed(v, viewer) == [tweets[0].id]


async def test_many_unfollows_that_race_a_block_lower_the_count_by_one(deploy, layout):
    deployment = await deploy(layout)
    v, replica = deployment.client, await deployment.replica()
    viewer, a, other = await viewer_following(v, 2)
    await v.follow(other, a)
    calls = [each.unfollow(viewer, a) for each in [v, replica] * 10]
    calls.insert(1, replica.block(a, viewer))
    await asyncio.gather(*calls)
    assert ((await v.get_user(a)).follower_count, (await v.get_user(viewer)).following_count) == (1, 1)
