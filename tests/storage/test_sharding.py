"""What Citus needs, as far as plain Postgres can show it. tests/scale has the rest."""

import asyncio

import pytest

from veery.api.events.v1.events_pb2 import Event
from veery_servers.events import log
from veery_servers.storage import citus


async def test_every_table_has_its_place_and_one_without_is_named(deploy):
    async with (await deploy()).postgres() as connection:
        columns = await citus.distribution_columns(connection)
        assert columns.items() >= {"tweets": "id", "graph_edges": "user_id", "user_names": "name"}.items()
        assert not columns.keys() & {"log_records", "log_relays", "snowflake_workers", "migrations"}

        for shape in (
            "id bigint",
            "id uuid PRIMARY KEY",
            "id bigint PRIMARY KEY, name text UNIQUE",
            "id bigint PRIMARY KEY REFERENCES users",
        ):
            await connection.execute(f"CREATE TABLE misfit ({shape})")
            with pytest.raises(citus.UnshardableTable, match="cannot distribute misfit"):
                await citus.distribution_columns(connection)
            await connection.execute("DROP TABLE misfit")


@pytest.mark.parametrize("seer", ["reader", "starter", "next writer"])
async def test_a_head_is_not_acted_on_until_its_writers_locks_are_gone(deploy, seer):
    """With Citus they outlast the log's commit, until the shards have committed too. Here the test takes
    the same locks for its session, which also makes them outlast the commit.
    """
    d = await deploy()
    db = d.node().db
    start = (await log.bounds(db)).heads
    async with d.postgres() as writer:
        async with writer.transaction():
            await log.append(writer, 3, [Event()])
            assert await writer.fetch(
                "SELECT pg_advisory_lock(classid::integer, objid::integer) FROM pg_locks "
                "WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND pid = pg_backend_pid()"
            )
        acts = {
            "reader": lambda: log.read(db, start),
            "starter": lambda: log.bounds(db),
            "next writer": lambda: log.append(db, 3, [Event()]),
        }
        acting = asyncio.create_task(acts[seer]())
        await asyncio.wait([acting], timeout=0.1)
        assert not acting.done()
    await acting
