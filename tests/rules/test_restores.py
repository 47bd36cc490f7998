"""Postgres goes back to a backup, while Redis, tokens and running processes remember what came later."""

import asyncio
import contextlib
import shutil
import subprocess
from urllib.parse import urlsplit

import asyncpg
import pytest

import veery
from tests.conftest import running_stores
from tests.deployment import with_path
from tests.rules.scenes import ONE_PARTITION, VIEWER, cached, feed, post, staged
from veery_servers.local._programs import cache_folder, installed_programs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("restored")


@pytest.fixture(scope="module")
def stores(folder):
    """Stands in for the shared ones, since Postgres is stopped here."""
    with running_stores(folder) as running:
        yield running


@pytest.fixture
async def d(deploy):
    return await staged(deploy, prepared_by=ONE_PARTITION)


async def run(program, *arguments):
    command = [installed_programs(cache_folder()) / program, *arguments]
    await asyncio.to_thread(subprocess.run, command, check=True)


@pytest.fixture
def back_up(d, stores, folder, tmp_path):
    """`await back_up(method)` gives the function that restores the backup."""
    data, backup = folder / "postgres" / "data", tmp_path / "backup"

    def copy_cold(source, target):
        stores.postgres.stop()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
        stores.postgres.start()

    async def restore_and_rename():
        name = urlsplit(d.postgres_url).path[1:]
        async with contextlib.AsyncExitStack() as stack:
            admin = await asyncpg.connect(stores.postgres.url)
            stack.push_async_callback(admin.close)
            await admin.execute("CREATE DATABASE restored")
            await run("pg_restore", f"--dbname={with_path(d.postgres_url, 'restored')}", backup)
            await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            await admin.execute(f"ALTER DATABASE restored RENAME TO {name}")

    async def restore_in_place():
        await run("pg_restore", "--clean", "--single-transaction", f"--dbname={d.postgres_url}", backup)

    async def take(method):
        if method == "files":
            await asyncio.to_thread(copy_cold, data, backup)
            return lambda: asyncio.to_thread(copy_cold, backup, data)
        await run("pg_dump", "--format=custom", f"--file={backup}", d.postgres_url)
        return restore_in_place if method == "in-place" else restore_and_rename

    return take


async def assert_refused(call):
    with pytest.raises(veery.FailedPrecondition, match="restored") as refusal:
        await call
    assert refusal.value.reason == "TOKEN_EXPIRED"


async def first_resume_token(client, token=""):
    async with contextlib.aclosing(client.events(token)) as stream:
        return (await anext(stream)).resume_token


@pytest.mark.parametrize("written_since", [1, 5], ids=["shorter", "longer"])
@pytest.mark.parametrize("method", ["dump", "in-place", "files"])
async def test_a_restore_leaves_no_ghost_and_no_hole(d, back_up, method, written_since):
    """If the log has grown longer than it ever was, offsets alone do not tell that it went back."""
    replica = await d.replica()
    kept = await post(replica)
    restore = await back_up(method)
    lost = await post(d.client, 3)
    assert await feed(d.client) == await cached(d) == lost + kept
    poll_token = (await d.client.home(VIEWER)).poll_token
    resume_token = await first_resume_token(d.client)

    await restore()
    # Another process writes, so that the one with the lost tweets in memory learns of the restore last.
    since = await post(replica, written_since)

    for client in (replica, d.client):
        assert await feed(client) == since + kept
        assert await client.get_tweets(VIEWER, lost) == [None] * 3
        await assert_refused(client.poll_home(VIEWER, poll_token))
        await assert_refused(first_resume_token(client, resume_token))
    await d.client.drain()
    assert await feed(d.client) == await cached(d) == since + kept


@pytest.mark.parametrize("restart", [False, True], ids=["memory is ahead", "Redis is ahead"])
async def test_a_log_that_is_found_to_have_gone_back_starts_an_epoch(d, restart):
    """Putting rows back by hand changes nothing by which Postgres could tell."""
    async with d.postgres() as connection:
        tables = ["log_heads", "log_records", "authors", "entries", "tweets"]
        for table in tables:
            await connection.execute(f"CREATE TEMPORARY TABLE saved_{table} AS TABLE {table}")
        lost = await post(d.client, 3)
        assert await feed(d.client) == lost
        poll_token = (await d.client.home(VIEWER)).poll_token
        for table in tables:
            await connection.execute(f"DELETE FROM {table}; INSERT INTO {table} TABLE saved_{table}")
    await (d.restart() if restart else d.redis.flushdb())

    since = await post(d.client)
    assert await feed(d.client) == since
    await post(d.client, 5)
    await assert_refused(d.client.poll_home(VIEWER, poll_token))


async def test_tokens_outlast_a_restart_of_postgres(d, stores):
    poll_token = (await d.client.home(VIEWER)).poll_token
    resume_token = await first_resume_token(d.client)
    posted = []
    for _ in range(2):
        posted = await post(d.client) + posted
        await asyncio.to_thread(stores.postgres.stop)
        await asyncio.to_thread(stores.postgres.start)
    posted = await post(d.client, 2) + posted

    polled = []
    while (page := await d.client.poll_home(VIEWER, poll_token, page_size=1)).items:
        polled, poll_token = [page.items[0].id, *polled], page.poll_token
    streamed = []
    while len(streamed) < len(posted):
        async with contextlib.aclosing(d.client.events(resume_token)) as stream:
            await anext(stream)
            batch = await anext(stream)
        streamed, resume_token = [batch.events[0].tweet_id, *streamed], batch.resume_token

    assert polled == streamed == posted
