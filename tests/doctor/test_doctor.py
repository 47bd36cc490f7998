import asyncio
import contextlib
import random
import struct
import time

import numpy as np

import veery
from tests.api.checking import feed, ids, posts, refused, walked
from tests.api.importing import import_users
from veery_servers.checkpoints.store import timeline_key
from veery_servers.doctor import CHECKS, visit
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.partition import Partition
from veery_servers.events import log


async def examine(site, *, repairs):
    """The number of faults, by the checks that found any."""
    async with visit.visiting(site.settings, site.client, repairs=repairs, tell=print) as here:
        found = {name: await check(here) for name, check in CHECKS.items()}
    return {name: count for name, count in found.items() if count}


async def assert_found_and_mended(site, expected):
    assert await examine(site, repairs=False) == expected
    assert await examine(site, repairs=True) == expected
    assert await examine(site, repairs=False) == {}


async def forget_caches(site):
    await log.end_epoch(site.node().db, site.node().follower.position.epoch)
    await site.node().follower.wait_out_lease(time.monotonic())


async def test_counts_mirrors_and_requests_are_mended_and_caches_learn_of_it(deploy, monkeypatch):
    monkeypatch.setattr(visit, "_SECOND_LOOK_SECONDS", 0)
    site = await deploy()
    v = site.client
    author, fan, foe, stranger = await import_users(v, 4)
    shy = (await v.create_user("shy", protected=True)).id
    tweet = await v.post(author, "hello")
    await asyncio.gather(
        v.follow(fan, author), v.follow(fan, shy), v.block(author, foe), v.mute_word(fan, "x")
    )
    await asyncio.gather(v.like(fan, tweet.id), v.retweet(stranger, tweet.id))
    reply = await v.post(stranger, "hi", reply_to=tweet.id, quote=tweet.id)
    await v.like(fan, reply.id)
    async with site.postgres() as postgres:
        await postgres.execute(f"""
            DELETE FROM graph_edges WHERE relation IN (2, 6);
            INSERT INTO graph_edges VALUES ({author}, 2, {stranger}, 1);
            UPDATE graph_nodes SET followers = 7, blocking = 0 WHERE id = {author};
            UPDATE graph_nodes SET muted_words = 0 WHERE id = {fan};
            UPDATE tweet_counts SET likes = 5, retweets = 0, replies = 3, quotes = 0
                WHERE tweet_id = {tweet.id};
            DELETE FROM tweet_counts WHERE tweet_id = {reply.id};
            UPDATE users SET protected = false, version = version + 1 WHERE id = {shy}""")
    await forget_caches(site)
    assert (await v.get_user(author)).follower_count == 7
    assert (await v.get_tweets(foe, [tweet.id]))[0].like_count == 5

    await assert_found_and_mended(
        site,
        {
            "both directions of the graph": 3,
            "counts of accounts": 2,
            "requests to follow public accounts": 1,
            "counts of tweets": 2,
        },
    )
    assert [await walked(v.iter_followers(each)) for each in (author, shy)] == [[fan], [fan]]
    assert (await v.get_user(author)).follower_count == 1
    assert await v.get_tweets(foe, [tweet.id]) == [None]
    tweet, reply = await v.get_tweets(fan, [tweet.id, reply.id])
    assert {
        tweet.like_count,
        tweet.retweet_count,
        tweet.reply_count,
        tweet.quote_count,
        reply.like_count,
    } == {1}


async def test_timelines_and_the_index_are_mended(deploy, monkeypatch):
    shards, current = set(), Partition.current

    async def noting(partition):
        shards.add(shard := await current(partition))
        return shard

    monkeypatch.setattr(Partition, "current", noting)
    site = await deploy(search_partitions=2)
    v = site.client
    author, *readers = await import_users(v, 5)
    await asyncio.gather(*(v.follow(reader, author) for reader in readers))
    gone, *tweets = await posts(v, author, 4)
    await v.delete_tweet(author, gone)
    await asyncio.gather(*map(v.home, readers))
    await v.drain()
    damages = [
        lambda stored: stored[:32] + stored[48:],
        lambda stored: stored + struct.pack(">qq", gone + 1, author),
        lambda stored: stored[:32] + stored[48:] + stored[32:48],
    ]
    for key, damage in zip(map(timeline_key, readers), damages, strict=False):
        await site.redis.set(key, damage(await site.redis.get(key)), ex=1000)
    (tiers,) = [shard.tiers for shard in shards if shard.tiers.public.segments]
    extra = [Document(id_, author, 0, 0, ["tweet"]) for id_ in (gone, gone + 1)]
    tiers.put(np.array(tweets[:1]), extra, set())
    assert await examine(site, repairs=False) == {"cached timelines": 3, "the search index": 3}
    assert await site.redis.ttl(timeline_key(readers[0])) <= 1000
    assert await feed(v, readers[0]) == tweets[:-1]
    assert ids((await v.search(author, "tweet")).items) == tweets[1:]

    await assert_found_and_mended(site, {"cached timelines": 3, "the search index": 3})
    assert [await feed(v, reader) for reader in readers] == [tweets] * 4
    assert ids((await v.search(author, "tweet")).items) == tweets


async def test_a_first_page_from_a_damaged_timeline_is_not_remembered_after_its_repair(deploy):
    site = await deploy(first_page_seconds=3600)
    v = site.client
    author, reader = await import_users(v, 2)
    await v.follow(reader, author)
    tweets = await posts(v, author, 3)
    await v.home(reader, page_size=1)
    await v.drain()
    stored = await site.redis.get(timeline_key(reader))
    await site.redis.set(timeline_key(reader), stored[:32] + stored[48:], ex=1000)
    assert ids((await v.home(reader)).items) == tweets[:-1]

    assert await examine(site, repairs=True) == {"cached timelines": 1}

    assert ids((await v.home(reader)).items) == tweets


async def test_writes_that_are_under_way_are_no_faults(deploy, monkeypatch):
    # Only time tells a request that is being approved from one that was forgotten.
    monkeypatch.delitem(CHECKS, "requests to follow public accounts")
    site = await deploy(fanout_limit=3, timeline_length=10)
    v, dice, made, is_over = site.client, random.Random(4), [], False
    users = await import_users(v, 8)

    async def act():
        user, other = dice.sample(users, 2)
        made.append(await v.post(user, "plum", reply_to=dice.choice([0, *ids(made[-1:])])))
        tweet = dice.choice(made[-10:])
        await dice.choice([v.follow, v.follow, v.unfollow, v.block, v.unblock, v.unblock])(user, other)
        await v.home(user)
        await dice.choice([v.like, v.unlike, v.retweet, v.unretweet])(other, tweet.id)
        await dice.choice([v.delete_tweet, v.undelete_tweet, v.purge_tweet])(tweet.author_id, tweet.id)
        await v.update_user(other, protected=dice.random() < 0.2)

    async def keep_acting():
        while not is_over:
            with contextlib.suppress(veery.NotFound, veery.FailedPrecondition):
                await act()

    acting = asyncio.gather(*(keep_acting() for _ in range(6)))
    try:
        while len(made) < 80 and not acting.done():
            assert await examine(site, repairs=True) == {}
    finally:
        is_over = True
        await acting
    assert await examine(site, repairs=False) == {}
    async with visit.visiting(site.settings, v, repairs=True, tell=print):
        with refused(veery.FailedPrecondition, reason="DOCTOR_BUSY"):
            await examine(site, repairs=True)


async def test_the_doctor_neither_upgrades_a_database_nor_fills_an_empty_one(deploy):
    site = await deploy()
    await site.stop()
    await site.sql("DELETE FROM migrations WHERE version = (SELECT max(version) FROM migrations)")
    with refused(veery.FailedPrecondition, "use the servers' release"):
        await examine(site, repairs=False)
    await site.sql("DROP SCHEMA veery CASCADE")
    with refused(veery.FailedPrecondition, "no Veery in it"):
        await examine(site, repairs=False)
    assert await site.sql("SELECT FROM pg_namespace WHERE nspname = 'veery'") == []
