"""The lease, made so long that a read always falls inside the one before it."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.rules.races import eventually, held_after
from tests.rules.scenes import AUTHOR, VIEWER, feed, post, run_while_stopped, staged
from veery_servers.events import follower, log


@pytest.fixture
async def d(deploy):
    deployment = await staged(deploy)
    await post(deployment.client)
    await run_while_stopped(deployment, "UPDATE log_state SET lease_ms = 500")
    return deployment


@pytest.mark.parametrize("sleep_share", [1, 0.05], ids=["exact", "early"])
async def test_a_write_returns_only_once_every_replica_reflects_it(d, monkeypatch, sleep_share):
    """A busy event loop can end a sleep early."""
    sleeper = SimpleNamespace(
        **vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds * sleep_share)}
    )
    monkeypatch.setattr(follower, "asyncio", sleeper)
    replica = await d.replica()
    assert await feed(d.client)

    await replica.unfollow(VIEWER, AUTHOR)

    assert await feed(d.client) == []


@pytest.mark.parametrize("second_id", ["first", "second"], ids=["replay", "no-op"])
async def test_a_repeat_does_not_return_within_the_first_writes_lease(d, second_id):
    replica = await d.replica()

    async def committed():
        return await connection.fetchval("SELECT following = 0 FROM graph_nodes WHERE id = $1", VIEWER)

    async with d.postgres() as connection:
        assert await feed(d.client)
        first = asyncio.create_task(replica.unfollow(VIEWER, AUTHOR, request_id="first"))
        await eventually(committed)

    await replica.unfollow(VIEWER, AUTHOR, request_id=second_id)

    read = await feed(d.client)
    await first
    assert read == []


async def test_a_slow_catch_up_counts_from_when_it_began(d):
    replica = await d.replica()
    assert await feed(d.client)
    await asyncio.sleep(d.node().follower.lease)

    async with held_after(feed(d.client), log, "read"):
        await replica.unfollow(VIEWER, AUTHOR)

    assert await feed(d.client) == []
