"""Counts what statements read, with plans that were made while their tables were small."""

import asyncpg

from tests.bench.test_rows_read import ROWS_READ
from veery_servers.gizmoduck.eraser import blank_creation
from veery_servers.ranker.queries import load_signals
from veery_servers.ranker.tables import SIGNALS
from veery_servers.storage.database import connection_settings
from veery_servers.storage.erasing import delete_some
from veery_servers.storage.transaction import Transaction

# A scan of a whole index may give few rows.
BLOCKS_READ = ROWS_READ.replace("tuples_returned", "blocks_fetched")
# Each result is a User with an id of two bytes, and a handle.
GROW = r"""
INSERT INTO signals SELECT n, n, 1, 0, 0, 0 FROM generate_series(128, 5000) n;
INSERT INTO receipts
SELECT 0, int4send(n), '', set_byte(set_byte('\x080000120161', 1, 128 + n % 128), 2, n / 128), 0
FROM generate_series(128, 5000) n"""
# Each with the number of rows that it needs to read.
STATEMENTS = {
    "lock": (lambda db: SIGNALS.select(db, [(200, 200, 1)], lock=True), 1),
    "delete": (lambda db: SIGNALS.delete(db, [(300, 300, 1)]), 1),
    "load signals": (lambda db: load_signals(db, [400], [400]), 1),
    "erase signals": (lambda db: delete_some(db, "signals", "tweet_id", 500), 2),
    "blank a sign-up": (lambda db: blank_creation(db, 600), 1),
}


async def test_statements_planned_while_tables_were_small_still_go_by_key(deploy):
    d = await deploy([("gizmoduck", "home_mixer")])
    await d.sql("INSERT INTO signals VALUES (1, 1, 1, 0, 0, 0)")
    await d.sql("VACUUM ANALYZE signals, receipts")
    connection = await asyncpg.connect(d.postgres_url, server_settings=connection_settings(sharded=False))
    try:
        db, counts = Transaction(connection), f"SELECT ({ROWS_READ}), ({BLOCKS_READ})"
        for run, _ in STATEMENTS.values():
            await run(db)
        async with connection.transaction():
            await connection.execute(GROW)
            for name, (run, needed) in STATEMENTS.items():
                rows, blocks = await connection.fetchrow(counts)
                await run(db)
                rows_after, blocks_after = await connection.fetchrow(counts)
                assert rows_after - rows == needed, name
                assert blocks_after - blocks < 20, name
    finally:
        await connection.close()
