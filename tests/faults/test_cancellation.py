"""A call that is cancelled must not leave its reply, or its transaction, to the next caller."""

import asyncio
import random

from tests.rules.scenes import cached, feed, post, staged
from veery_mesh import Unavailable

OWNERS = range(100, 108)
DELAY = 0.003


async def cancel_at_random(ask, expected):
    """Each owner asks many times, and gives up on about half. Every reply must be its own."""

    async def keep_asking(owner):
        chance, cancelled, answered = random.Random(owner), 0, 0
        while min(cancelled, answered) < 25:
            call = asyncio.create_task(ask(owner))
            if cancelled <= answered:
                await asyncio.wait([call], timeout=chance.uniform(0, 2 * DELAY))
                call.cancel()
            await asyncio.wait([call])
            if call.cancelled():
                cancelled += 1
            # A pause of this process can outlast a store's timeout, which is not a wrong reply.
            elif not isinstance(call.exception(), Unavailable):
                assert call.result() == expected[owner]
                answered += 1

    await asyncio.gather(*map(keep_asking, OWNERS))


async def test_each_reply_from_redis_goes_to_its_owner(deploy, interpose):
    d = await staged(deploy)
    proxy = await interpose(d, "redis_url")
    timelines = {}
    for owner in OWNERS:
        await d.client.create_user(f"user{owner}", id=owner)
        timelines[owner] = await post(d.client, author=owner)
        await feed(d.client, owner)
    proxy.longest_delay = DELAY

    await cancel_at_random(lambda owner: cached(d, owner), timelines)


async def test_each_reply_from_postgres_goes_to_its_owner(deploy, interpose):
    d = await deploy()
    proxy = await interpose(d, "postgres_url")
    proxy.longest_delay = DELAY

    async def ask(owner):
        return (await d.node().db.fetch("SELECT $1::integer", owner))[0][0]

    await cancel_at_random(ask, {owner: owner for owner in OWNERS})


async def test_a_cancelled_transaction_is_rolled_back_and_frees_its_locks(deploy):
    d = await deploy()
    db, written = d.node().db, asyncio.Event()

    async def write():
        async with db.transaction() as transaction:
            await transaction.fetch("UPDATE snowflake_workers SET leased_until_ms = 1")
            written.set()
            await asyncio.Future()

    writing = asyncio.create_task(write())
    await written.wait()
    writing.cancel()
    await asyncio.wait([writing])

    assert await d.sql(
        "SELECT max(leased_until_ms) FROM (SELECT * FROM snowflake_workers FOR UPDATE NOWAIT) w"
    ) == [(0,)]
    assert not await d.sql("SELECT FROM pg_stat_activity WHERE state = 'idle in transaction'")
