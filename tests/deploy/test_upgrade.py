import pytest

from tests.rules.scenes import feed, post, staged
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
