"""Veery on Citus. test_whole_stack.py checks its feeds."""

import asyncio

from tests.deployment import ON_DRAIN
from tests.rules.scenes import AUTHOR, VIEWER, feed, post, staged
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery_servers.events import log
from veery_servers.storage import citus as sharding
from veery_servers.storage.migrate import migrate

DISTRIBUTED = "SELECT table_name::text, distribution_column FROM public.citus_tables"


async def test_tables_are_spread_over_the_workers(deploy, citus):
    d = await staged(deploy, citus=citus)
    await post(d.client, 30)

    async with d.postgres() as connection:
        assert dict(await connection.fetch(DISTRIBUTED)) == await sharding.distribution_columns(connection)
    holders = await d.sql(
        "SELECT DISTINCT nodename, nodeport FROM pg_dist_shard_placement JOIN run_command_on_shards("
        "'tweets', 'SELECT count(*) FROM %s') USING (shardid) WHERE result <> '0'"
    )
    assert len(holders) > 1


async def test_only_veery_migrate_distributes_a_database_that_is_in_use(deploy, citus):
    d = await staged(deploy, citus=citus)
    posted = await post(d.client, 3)
    await d.stop()
    for table, _ in await d.sql(DISTRIBUTED):
        await d.sql("SELECT undistribute_table($1::text::regclass)", table)

    await d.start()
    assert not await d.sql(DISTRIBUTED)
    posted = await post(d.client) + posted
    await d.stop()
    assert (await migrate(citus, by_operator=True)).sharded

    await d.start()
    assert await post(d.client) + posted == await feed(d.client)


async def test_no_event_is_seen_before_its_rows(deploy, citus):
    d = await staged(deploy, citus=citus, fanout_interval=ON_DRAIN)
    db, seen, missing = d.node().db, [], []
    position = (await log.bounds(db)).heads
    posting = asyncio.create_task(post(d.client, 200))
    while len(seen) < 200:
        records, position, _ = await log.read(db, position)
        for event in (event for record in records for event in record.events):
            seen.append(event.tweet_id)
            if not await db.fetch("SELECT 1 FROM tweets WHERE id = $1", event.tweet_id):
                missing.append(event.tweet_id)
    assert await posting == seen[::-1]
    assert missing == []


async def test_changes_from_two_replicas_and_an_import_are_each_counted_once(deploy, citus):
    d = await staged(deploy, citus=citus)
    clients, peers = [d.client, await d.replica()], d.node().peers
    live, imported = range(1_000, 1_040), range(2_000, 3_500)
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=[*live, *imported], handles=[""] * 1_540))
    (tweet,) = await post(d.client)

    await asyncio.gather(
        *(client.follow(user, AUTHOR) for user in live for client in clients),
        *(client.like(user, tweet) for user in live for client in clients),
        peers.socialgraph.ImportFollows(ImportFollowsRequest(followers=imported, followees=[AUTHOR] * 1_500)),
    )

    await d.client.drain()
    assert (await d.client.get_user(AUTHOR)).follower_count == 1_541
    assert (await d.client.get_tweets(VIEWER, [tweet]))[0].like_count == 40


async def test_one_request_sent_to_two_replicas_at_once_has_one_result(deploy, citus):
    d = await deploy(citus=citus)
    clients = [d.client, await d.replica()]
    for number in range(30):
        asked = (client.create_user(f"user{number}", request_id=str(number)) for client in clients)
        first, second = await asyncio.gather(*asked)
        assert first == second
