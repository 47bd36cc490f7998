"""The rules by which Fanout keeps cached timelines whole."""

import pytest

from tests.rules.races import held_after, held_before, recorded
from tests.rules.scenes import (
    AUTHOR,
    NEIGHBOUR,
    OTHER,
    TRIM_LOG,
    VIEWER,
    apart,
    cached,
    feed,
    post,
    snapshot,
    staged,
)
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.checkpoints.store import timeline_key
from veery_servers.fanout import worker


async def test_a_rollback_during_a_delivery_leaves_no_hole(deploy):
    d = await staged(deploy)
    await feed(d.client)
    roll_back = await snapshot(d.redis)
    first = await post(d.client)
    await d.client.drain()
    second = await post(d.client)

    async with held_before(d.client.drain(), d.node().checkpoints, "deliver"):
        await roll_back()

    assert await feed(d.client) == await cached(d) == second + first


async def test_fanout_repeats_what_a_rollback_lost(deploy):
    d = await staged(deploy)
    await feed(d.client)
    roll_back = await snapshot(d.redis)
    first = await post(d.client)
    await d.client.drain()
    await roll_back()

    second = await post(d.client)
    await d.client.drain()

    assert await feed(d.client) == await cached(d) == second + first


async def test_a_timeline_that_gets_nothing_outlives_the_logs_retention(deploy):
    d = await staged(deploy)
    posted = await post(d.client)
    await feed(d.client)
    await post(d.client, 3, author=OTHER)
    await d.client.drain()
    await d.sql(TRIM_LOG)
    await d.restart()
    await d.client.drain()

    with recorded(d.node().peers.tweetypie, "ListEntries") as rebuilds:
        assert await feed(d.client) == posted
    assert not rebuilds


async def test_a_timeline_is_not_trusted_once_its_position_was_evicted(deploy):
    d = await staged(deploy)
    await feed(d.client)
    (bucket_key,) = set(await d.redis.keys()) - {timeline_key(VIEWER)}
    await d.redis.delete(bucket_key)
    posted = await post(d.client)
    await d.client.drain()

    await feed(d.client, NEIGHBOUR)

    assert await d.redis.exists(bucket_key, timeline_key(VIEWER)) == 2
    assert await feed(d.client) == posted


async def test_one_who_follows_during_a_round_of_delivery_gets_the_next_tweet(deploy):
    d = await staged(deploy, apart("fanout"))
    await feed(d.client)
    earlier = await post(d.client)
    await d.client.drain()
    await post(d.client, author=OTHER)

    async with held_after(d.client.drain(), d.node("fanout").checkpoints, "buckets"):
        await d.client.follow(NEIGHBOUR, AUTHOR)
        await feed(d.client, NEIGHBOUR)
        later = await post(d.client)

    assert await feed(d.client, NEIGHBOUR) == await cached(d, NEIGHBOUR) == later + earlier


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
async def test_an_author_who_drops_below_the_limit_loses_no_tweet(deploy, restart):
    d = await staged(deploy, fanout_limit=1)
    await feed(d.client)
    await d.client.follow(OTHER, AUTHOR)
    above = await post(d.client)
    await d.client.drain()
    assert await cached(d) == []

    await d.client.unfollow(OTHER, AUTHOR)
    below = await post(d.client)
    await d.client.drain()
    if restart:
        await d.restart()
        await d.client.drain()

    assert await feed(d.client) == below + above


async def test_an_author_marked_as_pulled_during_a_read_is_pulled_by_it(deploy):
    d = await staged(deploy, apart("fanout"), fanout_limit=1)
    await feed(d.client)
    await d.client.follow(OTHER, AUTHOR)
    posted = await post(d.client)

    async with held_before(feed(d.client), d.node("timeline").checkpoints, "read") as read:
        await d.client.drain()

    assert await cached(d) == []
    assert read.result() == posted


async def test_a_delivery_that_outlasts_an_unfollow_is_not_shown(deploy):
    d = await staged(deploy)
    await feed(d.client)
    racing = await post(d.client)

    async with held_before(d.client.drain(), d.node().checkpoints, "deliver"):
        await d.client.unfollow(VIEWER, AUTHOR)
        await d.redis.delete(timeline_key(VIEWER))
        assert await feed(d.client) == []

    assert await cached(d) == racing
    assert await feed(d.client) == []


@pytest.mark.parametrize(("imported", "is_delivered"), [(15, True), (40, False)])
async def test_timelines_are_rebuilt_if_that_is_cheaper_than_a_backlog(
    deploy, monkeypatch, imported, is_delivered
):
    monkeypatch.setattr(worker, "_LEAST_ABANDONED", 10)
    d = await staged(deploy)
    await feed(d.client)
    ids = list(range(imported, 0, -1))
    request = ImportTweetsRequest(
        authors=[AUTHOR] * imported, texts=["old"] * imported, created_ms=ids, ids=ids
    )
    await d.node().peers.tweetypie.ImportTweets(request)

    await d.client.drain()

    assert await cached(d) == (ids if is_delivered else None)
    assert await feed(d.client) == await cached(d) == ids
