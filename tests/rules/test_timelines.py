"""The rules by which cached timelines are rebuilt and read."""

import pytest

from tests.rules.races import held_after
from tests.rules.scenes import AUTHOR, NEIGHBOUR, OTHER, VIEWER, cached, feed, import_tweet, post, staged
from veery_servers.checkpoints.store import timeline_key

pushed_and_pulled = pytest.mark.parametrize("fanout_limit", [100, 0], ids=["pushed", "pulled"])


def rebuild_that_has_read_postgres(d):
    return held_after(feed(d.client), d.node().peers.tweetypie, "ListEntries")


async def test_a_tweet_posted_during_a_rebuild_is_kept(deploy):
    d = await staged(deploy)
    await feed(d.client, NEIGHBOUR)
    before = await post(d.client)

    async with rebuild_that_has_read_postgres(d):
        meanwhile = await post(d.client)
        await d.client.drain()

    assert await feed(d.client) == await cached(d) == meanwhile + before


async def test_a_timeline_is_not_read_during_its_rebuild(deploy):
    d = await staged(deploy)
    replica = await d.replica()
    own = await post(d.client, author=VIEWER)

    async with rebuild_that_has_read_postgres(d):
        assert await feed(replica) == own


async def test_a_rebuild_that_lost_its_placeholder_does_not_fill_anothers(deploy):
    d = await staged(deploy)

    async with rebuild_that_has_read_postgres(d):
        await d.redis.delete(timeline_key(VIEWER))
        meanwhile = await post(d.client)
        await d.client.drain()
        assert await d.node().checkpoints.begin_rebuild(VIEWER, d.node().follower.position)

    assert await feed(d.client) == meanwhile


async def test_a_tweet_posted_between_unfollow_and_refollow_is_in_the_feed(deploy):
    d = await staged(deploy)
    before = await post(d.client)
    await feed(d.client)
    await d.client.unfollow(VIEWER, AUTHOR)
    between = await post(d.client)
    await d.client.drain()
    await d.client.follow(VIEWER, AUTHOR)

    assert await cached(d) == before
    assert await feed(d.client) == between + before


@pushed_and_pulled
async def test_an_old_id_that_comes_late_hides_no_newer_entry(deploy, fanout_limit):
    d = await staged(deploy, timeline_length=4, fanout_limit=fanout_limit)
    recent, old = await post(d.client, 10), []
    await feed(d.client)

    for tweet_id in (1_000, 2_000):
        old = await import_tweet(d, tweet_id) + old
        assert await feed(d.client) == recent + old
        await d.client.drain()
        assert await feed(d.client) == await feed(d.client, page_size=1) == recent + old


async def test_a_restart_loses_nothing_that_was_not_yet_delivered(deploy):
    d = await staged(deploy)
    await feed(d.client)
    undelivered = await post(d.client)

    await d.restart()

    assert await cached(d) == []
    assert await feed(d.client) == undelivered


@pushed_and_pulled
async def test_a_tweet_that_was_deleted_when_cached_returns_on_undelete(deploy, fanout_limit):
    d = await staged(deploy, fanout_limit=fanout_limit)
    posted = await post(d.client)
    await d.client.delete_tweet(AUTHOR, *posted)
    assert await feed(d.client) == []

    await d.client.undelete_tweet(AUTHOR, *posted)

    assert await feed(d.client) == posted


@pushed_and_pulled
async def test_entries_that_were_hidden_when_cached_return_on_unmute_and_unblock(deploy, fanout_limit):
    d = await staged(deploy, fanout_limit=fanout_limit)
    retweet = await d.client.retweet(AUTHOR, *await post(d.client, author=OTHER))
    posted = await post(d.client)
    await d.client.mute(VIEWER, AUTHOR)
    await d.client.block(VIEWER, OTHER)
    assert await feed(d.client) == []

    await d.client.unmute(VIEWER, AUTHOR)
    assert await feed(d.client) == posted
    await d.client.unblock(VIEWER, OTHER)
    assert await feed(d.client) == [*posted, retweet.id]
