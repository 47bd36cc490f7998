"""The rules by which a process's memory stays right."""

import asyncio

from tests.rules.races import held_after, held_before
from tests.rules.scenes import AUTHOR, OTHER, TRIM_LOG, VIEWER, apart, feed, post, staged
from veery.api.events.v1.events_pb2 import KIND_TWEET_EDITED, Event
from veery_servers.events import log


async def text_of(client, tweet_id):
    (tweet,) = await client.get_tweets(VIEWER, [tweet_id])
    return tweet and tweet.text


async def test_a_server_catches_up_to_its_caller(deploy):
    d = await staged(deploy, apart("timeline"))
    await d.client.user_timeline(VIEWER, AUTHOR)

    posted = await post(d.client)

    assert [item.id for item in (await d.client.user_timeline(VIEWER, AUTHOR)).items] == posted


async def test_a_read_after_a_write_does_not_join_a_fill_from_before_it(deploy):
    d = await staged(deploy)
    replica, tweet = await d.replica(), await d.client.post(AUTHOR, "before")

    async with held_after(text_of(d.connect(), tweet.id), d.node().peers.tweetypie, "LoadTweets"):
        await replica.edit(AUTHOR, tweet.id, "after")
        later = asyncio.create_task(text_of(d.client, tweet.id))
        await asyncio.wait([later], timeout=2)

    assert await later == await text_of(d.client, tweet.id) == "after"


async def test_a_fill_from_before_memory_was_dropped_is_not_kept(deploy):
    d = await staged(deploy)
    replica, tweet = await d.replica(), await d.client.post(AUTHOR, "before")

    async with held_after(text_of(d.client, tweet.id), d.node().peers.tweetypie, "LoadTweets"):
        await replica.edit(AUTHOR, tweet.id, "after")
        await d.sql(TRIM_LOG)
        await d.node().follower.confirm()

    assert await text_of(d.client, tweet.id) == "after"


async def test_a_process_that_falls_behind_a_trimmed_log_drops_its_memory(deploy):
    d = await staged(deploy)
    replica = await d.replica()
    deleted, kept = await post(d.client, 2)
    followed = await post(d.client, author=OTHER)
    assert await feed(d.client) == [deleted, kept]

    await replica.delete_tweet(AUTHOR, deleted)
    await replica.follow(VIEWER, OTHER)
    posted = await post(replica)
    await d.sql(TRIM_LOG)

    assert await feed(d.client) == [*posted, *followed, kept]


async def test_a_row_older_than_its_event_is_not_cached(deploy):
    """On a sharded database, one commit's event can be visible before its row."""
    d = await staged(deploy)
    tweet = await d.client.post(AUTHOR, "before")
    ((revision,),) = await d.sql("SELECT revision + 1 FROM tweets")
    edited = Event(kind=KIND_TWEET_EDITED, user_id=AUTHOR, tweet_id=tweet.id, version=revision)
    async with d.postgres() as connection:
        await log.append(connection, 0, [edited])
    await asyncio.sleep(2 * d.node().follower.lease)
    assert await text_of(d.client, tweet.id) == "before"

    await d.sql("UPDATE tweets SET text = 'after', revision = $1", revision)

    assert await text_of(d.client, tweet.id) == "after"


async def test_words_written_after_a_block_are_not_judged_by_relations_from_before_it(deploy):
    d = await staged(deploy)
    replica = await d.replica()
    await feed(d.client)
    tweet = await d.client.post(AUTHOR, "for anyone")

    async with held_before(text_of(d.client, tweet.id), d.node().peers.tweetypie, "LoadTweets") as read:
        await replica.block(AUTHOR, VIEWER)
        await replica.edit(AUTHOR, tweet.id, "not for the viewer")

    assert read.result() is None
