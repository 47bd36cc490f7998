"""Veery behind PgBouncer in transaction mode. test_whole_stack.py checks its feeds."""

import asyncio

import pytest

from tests.rules.scenes import AUTHOR, feed, post, staged
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.storage.migrate import UnusableDatabase, migrate


async def test_every_pooled_connection_has_the_settings_and_takes_bulk_writes(deploy, pooler):
    d = await staged(deploy, pooler=pooler)
    asked = "SELECT current_setting('idle_in_transaction_session_timeout'), current_setting('enable_seqscan')"
    answers = await asyncio.gather(*(d.node().db.fetch(asked) for _ in range(30)))
    assert {tuple(row) for (row,) in answers} == {("10s", "off")}

    for first in (1, 1_001):
        ids = range(first, first + 1_000)
        request = ImportTweetsRequest(
            authors=[AUTHOR] * 1_000, texts=["old"] * 1_000, created_ms=[1] * 1_000, ids=ids
        )
        await d.node().peers.tweetypie.ImportTweets(request)
    assert await feed(d.client, page_size=200) == list(range(2_000, 0, -1))


async def test_calls_outlast_a_restart_of_the_pooler(deploy, pooler):
    d = await staged(deploy, pooler=pooler)
    posted = await post(d.client)
    pooler.kill()
    await asyncio.to_thread(pooler.start)
    assert await post(d.client) + posted == await feed(d.client)


async def test_each_missing_step_is_named(deploy, pooler):
    d = await deploy()
    pooled = pooler.before(d.postgres_url)
    with pytest.raises(UnusableDatabase, match="set VEERY_POSTGRES_POOLER"):
        await migrate(pooled)
    with pytest.raises(UnusableDatabase, match="run `veery migrate --postgres-pooler`, then have the pooler"):
        await migrate(pooled, pooler=True)

    await migrate(pooled, pooler=True, by_operator=True)
    pooler.kill()
    await asyncio.to_thread(pooler.start)
    assert (await migrate(pooled, pooler=True)).applied == 0
