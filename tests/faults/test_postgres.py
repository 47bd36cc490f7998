"""Without Postgres, calls fail and say why. When it is back, so is Veery."""

import asyncio
from urllib.parse import urlsplit

import pytest

import veery
from tests.deployment import APART, TOGETHER
from tests.faults.outages import frozen, stopped
from tests.faults.proxy import Proxy
from tests.rules.races import PATIENCE, eventually
from tests.rules.scenes import AUTHOR, OTHER, VIEWER, feed, post, staged
from veery_servers.storage.database import Database


async def assert_unavailable(*calls):
    for error in await asyncio.gather(*calls, return_exceptions=True):
        assert isinstance(error, veery.Unavailable), repr(error)
        assert error.reason == "POSTGRES_UNAVAILABLE"
        assert error.message.startswith("Postgres is unavailable: ")


async def fill_pool(node):
    await asyncio.gather(*(node.db.fetch("SELECT pg_sleep(0.05)") for _ in range(12)))


@pytest.mark.parametrize(
    ("outage", "layout"),
    [(stopped, TOGETHER), (stopped, APART), (frozen, APART)],
    ids=["stopped-together", "stopped-apart", "frozen-apart"],
)
async def test_calls_fail_clearly_and_recover_without_a_restart(deploy, stores, outage, layout):
    d = await staged(deploy, layout)
    v, posted = d.client, await post(d.client)
    poll_token = (await v.home(VIEWER)).poll_token
    await fill_pool(d.node("gizmoduck"))

    async with outage(stores.postgres):
        await asyncio.sleep(2 * d.node().follower.lease)
        await assert_unavailable(
            v.home(VIEWER),
            v.poll_home(VIEWER, poll_token),
            v.get_tweets(VIEWER, posted),
            v.post(AUTHOR, "lost"),
            v.follow(VIEWER, OTHER),
            v.create_user("newcomer"),
        )

    posted = await post(v) + posted
    assert await feed(v) == posted
    assert (await v.create_user("newcomer")).handle == "newcomer"


async def test_one_failure_clears_the_pool_of_connections_that_a_failover_stranded(deploy, interpose):
    d = await staged(deploy)
    proxy = await interpose(d, "postgres_url")
    await fill_pool(d.node())

    proxy.strand_connections()

    posted = await post(d.client)
    assert await feed(d.client) == posted


async def test_a_connection_that_hangs_while_it_is_set_up_is_given_up(stores):
    async def hang(connection):
        proxy.strand_connections()
        await connection.fetch("SELECT")

    async with Proxy(stores.postgres.url) as proxy, Database(proxy.url, hang) as db:
        query = asyncio.create_task(db.fetch("SELECT", timeout=1))
        await asyncio.wait([query], timeout=PATIENCE)
        assert query.done()
        await assert_unavailable(query)


async def test_writes_resume_when_a_read_only_database_takes_them_again(deploy, stores):
    d = await staged(deploy)
    name = urlsplit(d.postgres_url).path[1:]

    async with d.postgres() as admin:
        await admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        await admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'veery'"
        )
        with pytest.raises(veery.Unavailable, match="read-only"):
            await post(d.client)
        await admin.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")

    posted = await post(d.client)
    assert await feed(d.client) == posted


@pytest.mark.parametrize("layout", [TOGETHER, APART], ids=["together", "apart"])
@pytest.mark.parametrize("outage", [stopped, frozen])
async def test_pages_are_served_as_degraded_while_staleness_is_allowed(deploy, stores, outage, layout):
    d = await staged(deploy, layout, max_staleness=600)
    posted = await post(d.client)
    await feed(d.client)

    async def is_current():
        return not (await d.client.home(VIEWER)).degraded

    async with outage(stores.postgres):
        await asyncio.sleep(2 * d.node().follower.lease)
        page = await d.client.home(VIEWER)

    assert page.degraded
    assert [item.id for item in page.items] == posted
    await eventually(is_current)


async def test_allowed_staleness_runs_out_and_never_covers_writes(deploy, stores):
    d, patient = await staged(deploy, max_staleness=0.5), await staged(deploy, max_staleness=600)
    await feed(d.client)

    async with stopped(stores.postgres):
        await asyncio.sleep(0.5)
        await assert_unavailable(d.client.home(VIEWER), patient.client.post(AUTHOR, "lost"))
