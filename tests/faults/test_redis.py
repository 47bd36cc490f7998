"""Whatever Redis does, feeds stay right and Postgres is not flooded."""

import asyncio
from time import monotonic

import pytest
import redis.asyncio as redis

from tests.faults.outages import frozen, stopped
from tests.rules.races import eventually, held_after, recorded
from tests.rules.scenes import AUTHOR, VIEWER, cached, feed, post, staged
from veery_mesh import Unavailable
from veery_servers import local
from veery_servers.checkpoints.store import timeline_key

CROWD = range(100, 140)
# The search index, the Ranker and housekeeping make a few of their own, at any moment.
BACKGROUND_QUERIES = 15


def count_besides_the_log(queries):
    """A process reads the log one query at a time, whatever its load."""
    return sum("log_heads" not in query for query in queries)


async def gather_crowd(client):
    async def join(user):
        await client.create_user(f"user{user}", id=user)
        await client.follow(user, AUTHOR)

    await asyncio.gather(*map(join, CROWD))


async def caches_again(d, expected):
    async def check():
        assert await feed(d.client) == expected
        try:
            await d.client.drain()
            return await cached(d) == expected
        except Unavailable:
            return False

    await eventually(check)


@pytest.mark.parametrize("outage", [stopped, frozen])
async def test_without_redis_feeds_are_right_and_postgres_load_is_bounded(deploy, stores, outage):
    d = await staged(deploy)
    await gather_crowd(d.client)
    posted = await post(d.client, 50)
    await asyncio.gather(*(feed(d.client, user) for user in (VIEWER, *CROWD)))

    async with outage(stores.valkey):
        posted = await post(d.client, 2) + posted
        assert await feed(d.client) == posted
        with recorded(d.node().db, "fetch") as queries:
            pages = await asyncio.gather(*(d.client.home(user) for user in CROWD for _ in range(10)))
        assert all([item.id for item in page.items] == posted[:20] for page in pages)
        # Each reader's own entries are loaded once, and the rest is in memory.
        assert count_besides_the_log(queries) <= len(CROWD) + BACKGROUND_QUERIES

        with recorded(d.node().db, "fetch") as queries:
            walks = await asyncio.gather(*(feed(d.client, user) for user in CROWD))
        assert walks == [posted] * len(CROWD)
        # These reach below what Thunder holds.
        assert 0 < count_besides_the_log(queries) <= len(CROWD) + BACKGROUND_QUERIES

    await caches_again(d, posted)


async def test_scripts_that_redis_forgot_are_loaded_again(deploy):
    d = await staged(deploy)
    await feed(d.client)
    posted = await post(d.client)

    await d.redis.script_flush()
    await d.client.drain()

    assert await cached(d) == posted


async def test_connections_leave_a_primary_that_has_become_a_replica(deploy, interpose, tmp_path):
    d = await staged(deploy)
    proxy = await interpose(d, "redis_url")
    posted = await post(d.client)
    await asyncio.gather(*(cached(d) for _ in range(20)))
    await feed(d.client)

    with local.Home(tmp_path / "successor") as home, local.valkey(home) as successor:
        async with redis.from_url(successor.url) as promoted:
            where = d.redis.connection_pool.connection_kwargs
            await promoted.config_set("requirepass", where["password"])
            proxy.target = successor.url
            await d.redis.replicaof("127.0.0.1", promoted.connection_pool.connection_kwargs["port"])
            try:
                posted = await post(d.client) + posted
                with pytest.raises(Unavailable, match="read only"):
                    await cached(d)
                await caches_again(d, posted)
            finally:
                await d.redis.replicaof("NO", "ONE")
            await promoted.select(where["db"])
            assert await promoted.exists(timeline_key(VIEWER))


async def test_many_reads_of_a_missing_timeline_rebuild_it_once(deploy):
    d = await staged(deploy)
    posted = await post(d.client)
    node = d.node()

    with (
        recorded(node.checkpoints, "begin_rebuild") as rebuilds,
        recorded(node.caches.relations, "get_many") as past_redis,
    ):

        async def all_missed():
            return sum(map(len, past_redis)) > 20

        async with held_after(feed(d.client), node.peers.tweetypie, "ListEntries"):
            plain = d.connect(coalesce=False)
            reads = asyncio.gather(*(feed(plain) for _ in range(20)))
            await eventually(all_missed)
        assert await reads == [posted] * 20

    assert rebuilds == [VIEWER]


async def test_after_a_flush_under_load_rebuilds_are_paced_and_no_read_is_wrong(deploy):
    rate = 20
    d = await staged(deploy, fanout_interval=0.02)
    await gather_crowd(d.client)
    posted = await post(d.client, 5)
    await d.restart(rebuild_rate=rate)

    async def read(user):
        returned = list(posted)
        seen = await feed(d.client, user)
        assert seen[-len(returned) :] == returned
        assert len(set(seen)) == len(seen)

    async def write():
        posted[:0] = await post(d.client)

    began = monotonic()
    with recorded(d.node().checkpoints, "begin_rebuild") as rebuilds:
        for round_ in range(20):
            flush = [d.redis.flushdb()] if round_ % 5 == 4 else []
            await asyncio.gather(*map(read, CROWD), write(), *flush, *map(read, CROWD))

    assert 0 < len(rebuilds) <= 1 + rate * (monotonic() - began)
