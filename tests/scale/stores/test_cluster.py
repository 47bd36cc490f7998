"""Whatever a Redis Cluster does, feeds stay right, and timelines are cached again when it settles."""

import asyncio
import contextlib

import pytest

from tests.deployment import ON_DRAIN
from tests.faults.test_cancellation import OWNERS, cancel_at_random
from tests.rules.races import eventually
from tests.rules.scenes import cached, feed, post
from tests.scale.stores.child import wait_until
from tests.scale.stores.crowd import READERS, Crowd
from veery import Unavailable
from veery_servers.checkpoints.store import timeline_key


@pytest.fixture
async def crowd(deploy, cluster):
    await asyncio.to_thread(cluster.wait_until_whole)
    return await Crowd(await deploy(cluster=cluster, fanout_interval=0.1)).gather()


async def test_a_batch_gets_each_timeline_from_its_shard_even_after_scripts_are_lost(crowd, cluster):
    for node in cluster.nodes:
        node.ask("SCRIPT", "FLUSH")
    own = await asyncio.gather(*(post(crowd.deployment.client, author=user) for user in READERS))
    node = crowd.deployment.node()

    async def has_own_tweets():
        with contextlib.suppress(Unavailable):
            found = await node.checkpoints.read(READERS, [1] * len(READERS), node.follower.position)
            return [each and each.entries[:1].tolist() for each in found] == own

    await eventually(has_own_tweets)
    assert all(node.ask("DBSIZE") > 20 for node in cluster.primaries())


@pytest.mark.parametrize("fault", ["killed", "paused"])
async def test_a_primary_fails_over_under_load(crowd, cluster, fault):
    """The one that the URL names, if it is a primary, since a client must not depend on that."""
    lost = cluster.primaries()[0]
    key = next(key for key in map(timeline_key, READERS) if cluster.owner_of(key) is lost)
    witness = cluster.primaries()[1]

    with cluster.quick_to_fail_over(), contextlib.ExitStack() as undo:
        async with crowd.busy():
            if fault == "killed":
                lost.kill()
                undo.callback(lost.start)
            else:
                undo.enter_context(lost.paused())
            await asyncio.to_thread(
                wait_until, lambda: cluster.owner_of(key, witness) is not lost, "it fails over"
            )
        await crowd.wait_until_cached()

    async with crowd.busy():
        await asyncio.to_thread(cluster.wait_until_whole)
    await crowd.wait_until_cached()


async def test_the_other_shards_serve_and_are_delivered_to_while_one_is_gone(crowd, cluster):
    lost = cluster.primaries()[-1]
    (replica,) = (node for node in cluster.nodes if node.ask("ROLE")[2:3] == [lost.port])
    spared = [user for user in READERS if cluster.owner_of(timeline_key(user)) is not lost]

    async def is_delivered():
        with contextlib.suppress(Unavailable):
            return await crowd.is_cached(spared)

    with replica.paused(), lost.paused():
        await crowd.post_and_read()
        await eventually(is_delivered)
    await crowd.wait_until_cached()


async def test_slots_move_under_load(crowd, cluster):
    """Each slot has a bucket and two timelines, and is read and delivered to with each split of them."""
    for key in map(timeline_key, READERS[:3]):
        source = cluster.owner_of(key)
        for _ in cluster.moving(key):
            await crowd.post_and_read()
            await asyncio.sleep(0.1)
        await asyncio.to_thread(cluster.wait_until_whole)
        assert cluster.owner_of(key) is not source

    await crowd.wait_until_cached()


async def test_each_reply_goes_to_its_owner_when_calls_are_cancelled(deploy, cluster):
    await asyncio.to_thread(cluster.wait_until_whole)
    d, timelines = await deploy(cluster=cluster, fanout_interval=ON_DRAIN), {}
    for owner in OWNERS:
        await d.client.create_user(f"user{owner}", id=owner)
        timelines[owner] = await post(d.client, author=owner)
        await feed(d.client, owner)

    async def delay_replies():
        while True:
            await asyncio.gather(*(shard.client_pause(5) for shard in d.redis.shards))

    delaying = asyncio.create_task(delay_replies())
    try:
        await cancel_at_random(lambda owner: cached(d, owner), timelines)
    finally:
        delaying.cancel()
