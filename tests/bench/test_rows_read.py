"""Counts the rows that Postgres reads. A connection keeps its plans, however small their tables were."""

import asyncpg
import pytest

from tests.rules.scenes import AUTHOR, VIEWER, staged
from veery.api.tweetypie.v1.activity_pb2 import LoadOutlinesRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ScanTweetsRequest
from veery_servers.storage.database import SCHEMA, connection_settings
from veery_servers.storage.transaction import Transaction
from veery_servers.tweetypie import queries
from veery_servers.tweetypie.activity import Activity
from veery_servers.tweetypie.scan import scan

GROW = """
INSERT INTO tweet_extras SELECT generate_series(1, 500), '';
INSERT INTO tweet_counts SELECT generate_series(1, 500), 1, 0, 0, 0, 1;
INSERT INTO engagements SELECT 9, generate_series(1, 500), true, 0, 0"""
ROWS_READ = f"""
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
WHERE relnamespace = '{SCHEMA}'::regnamespace"""
# Each with the number of tables that it needs a row of.
READS = {
    "load": (lambda db, tweet: queries.tweets(db, [tweet]), 3),
    "scan": (lambda db, tweet: scan(db, ScanTweetsRequest(ids=[tweet], limit=1)), 3),
    "pair": (lambda db, tweet: queries.engagements_of(db, VIEWER, [tweet]), 1),
    "outline": (lambda db, tweet: Activity(db).load_outlines(LoadOutlinesRequest(ids=[tweet])), 2),
}


@pytest.mark.parametrize(("read", "rows"), READS.values(), ids=READS)
async def test_a_read_planned_while_tables_were_small_still_goes_by_key(deploy, read, rows):
    d = await staged(deploy)
    tweet = (await d.client.post(AUTHOR, "#hello")).id
    await d.client.like(VIEWER, tweet)
    for _ in range(10):
        await d.client.post(AUTHOR, "plain")
    await d.sql("ANALYZE")
    connection = await asyncpg.connect(d.postgres_url, server_settings=connection_settings(sharded=False))
    try:
        db = Transaction(connection)
        answer = await read(db, tweet)
        async with connection.transaction():
            await connection.execute(GROW)
            before = await connection.fetchval(ROWS_READ)
            assert await read(db, tweet) == answer
            assert await connection.fetchval(ROWS_READ) - before == rows
    finally:
        await connection.close()
