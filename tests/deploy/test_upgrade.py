import asyncio

import pytest

from tests.rules.races import eventually
from tests.rules.scenes import feed, post, staged
from veery_servers.storage import migrate as migrating
from veery_servers.storage.migrate import UnusableDatabase, migrate


async def test_a_release_starts_on_a_newer_schema_only_while_that_allows_it(deploy):
    d = await staged(deploy)
    known = (await migrate(d.postgres_url)).version

    async def migrate_ahead(version):
        await d.sql("INSERT INTO migrations VALUES ($1)", version)
        await d.sql("INSERT INTO compatible_schemas VALUES ($1, $2)", version, version - 1)

    await d.sql("ALTER TABLE tweets ADD language text NOT NULL DEFAULT ''")
    await migrate_ahead(known + 1)
    before = await post(d.client)
    await d.restart()
    assert await post(d.client) + before == await feed(d.client)
    assert (await migrate(d.postgres_url)).applied == 0

    await migrate_ahead(known + 2)
    with pytest.raises(UnusableDatabase, match="upgrade Veery"):
        await migrate(d.postgres_url)


@pytest.fixture
async def during_a_backup(deploy, monkeypatch):
    """A deployment with a migration to apply, and a transaction that has read the table, as pg_dump's has."""
    d = await staged(deploy)
    scripts = [*migrating._scripts(), "ALTER TABLE tweets ADD language text NOT NULL DEFAULT ''"]
    monkeypatch.setattr(migrating, "_scripts", lambda: scripts)
    async with d.postgres() as backup:
        await backup.execute("BEGIN; LOCK veery.tweets IN ACCESS SHARE MODE")
        yield d, backup


async def test_calls_do_not_queue_behind_a_migration_that_waits_for_a_backup(during_a_backup):
    d, backup = during_a_backup
    migration = asyncio.create_task(migrate(d.postgres_url))
    await eventually(
        lambda: backup.fetch("SELECT FROM pg_locks WHERE relation = 'veery.tweets'::regclass AND NOT granted")
    )

    assert await post(d.client) == await feed(d.client)

    await backup.execute("COMMIT")
    assert (await migration).applied == 1


async def test_a_migration_that_never_gets_its_table_says_why(during_a_backup, monkeypatch):
    d, _ = during_a_backup
    monkeypatch.setattr(migrating, "_ATTEMPTS", 1)
    with pytest.raises(UnusableDatabase, match="such as a backup"):
        await migrate(d.postgres_url)
