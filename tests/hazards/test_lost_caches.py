"""Cached timelines that are evicted, rolled back or half rebuilt."""

import asyncio

import veery
from tests.api.checking import feed, ids, posts, until
from tests.api.importing import import_follows
from tests.deployment import ON_DRAIN, Deployment
from tests.hazards.staging import evict, is_cached, viewer_following
from veery_servers import local
from veery_servers.checkpoints.store import timeline_key


async def test_nothing_is_lost_when_redis_goes_away_and_returns_with_old_data(stores, tmp_path, layout):
    with local.Home(tmp_path / "home") as home, local.valkey(home) as valkey:
        async with Deployment(
            stores.postgres.url, valkey.url, layout, fanout_interval=ON_DRAIN, first_page_seconds=0
        ) as deployment:
            v, redis = deployment.client, deployment.redis
            viewer, a = await viewer_following(v, 1)
            tweets = await posts(v, a, 5)
            await v.drain()
            old_data = {key: await redis.get(key) for key in await redis.keys()}
            await redis.connection_pool.disconnect()

            await asyncio.to_thread(valkey.stop)
            tweets = await posts(v, a, 5) + tweets
            assert await feed(v, viewer) == tweets

            await asyncio.to_thread(valkey.start)
            await redis.mset(old_data)
            tweets = await posts(v, a, 5) + tweets

            async def is_delivered():
                assert await feed(v, viewer) == tweets
                try:
                    await v.drain()
                except veery.Unavailable:
                    return False
                return True

            await until(is_delivered)
            assert all([await is_cached(deployment, viewer, each) for each in tweets])
            assert await feed(v, viewer) == tweets


async def test_a_rebuild_that_never_finishes_leaves_the_next_read_whole(deploy, layout):
    deployment = await deploy(layout)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    tweets = await posts(v, a, 5)
    await v.drain()
    await evict(deployment, viewer)
    timeline = deployment.node("timeline")
    assert await timeline.checkpoints.begin_rebuild(viewer, timeline.follower.position)
    await deployment.restart("timeline")
    tweets = await posts(v, a, 1) + tweets
    await v.drain()
    assert await is_cached(deployment, viewer, tweets[0])
    assert await feed(v, viewer) == tweets


async def test_a_tweet_posted_between_a_rebuilds_read_and_its_write_is_kept(deploy, layout, monkeypatch):
    deployment = await deploy(layout)
    v = deployment.client
    viewer, a = await viewer_following(v, 1)
    tweets = await posts(v, a, 2)
    await evict(deployment, viewer)
    store = deployment.node("timeline").checkpoints
    finish = store.finish_rebuild

    async def post_and_then_finish(*arguments):
        tweets.insert(0, (await v.post(a, "meanwhile")).id)
        await v.drain()
        await finish(*arguments)

    monkeypatch.setattr(store, "finish_rebuild", post_and_then_finish)
    await v.home(viewer)
    assert len(tweets) == 3
    assert await feed(v, viewer) == tweets
    assert await is_cached(deployment, viewer, tweets[0])


async def test_a_rebuild_crowded_by_replies_to_strangers_still_shows_older_tweets(deploy, layout):
    deployment = await deploy(layout, timeline_length=100)
    v = deployment.client
    viewer, a, b = await viewer_following(v, 2)
    wanted = await posts(v, b, 10)
    aside = await v.post((await v.create_user("stranger")).id, "hello")
    await asyncio.gather(*(v.post(a, "reply", reply_to=aside.id) for _ in range(500)))
    await evict(deployment, viewer)
    for _ in ("rebuilding", "rebuilt"):
        assert ids((await v.home(viewer)).items) == wanted


async def test_a_post_and_a_follow_after_an_eviction_do_not_pass_for_the_whole_timeline(shared, v, users):
    viewer, a, b = await users(3)
    await import_follows(v, [viewer], [a])
    tweets = await posts(v, a, 3) + await posts(v, b, 3)
    await v.home(viewer)
    await evict(shared, viewer)
    tweets += await posts(v, a, 1)
    await v.follow(viewer, b)
    await v.drain()
    assert not await shared.redis.exists(timeline_key(viewer))
    assert await feed(v, viewer) == sorted(tweets, reverse=True)
