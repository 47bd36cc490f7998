"""Veery on Citus. test_whole_stack.py checks its feeds."""

import asyncio
import re

import asyncpg
import pytest

from tests.bench.test_rows_read import READS
from tests.deployment import ON_DRAIN
from tests.exporting.test_exports import crowd, everything_of, export, load
from tests.media.samples import PIXEL
from tests.rules.races import eventually
from tests.rules.scenes import AUTHOR, VIEWER, feed, post, staged
from tests.scale.stores.stack import Scaled
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1 import activity_pb2
from veery_servers.events import log
from veery_servers.storage import citus as sharding
from veery_servers.storage import migrate as migrating
from veery_servers.storage.migrate import migrate
from veery_servers.tweetypie.activity import Activity

DISTRIBUTED = "SELECT table_name::text, distribution_column FROM public.citus_tables"


class Explaining:
    """A database that also keeps the plans of its queries."""

    def __init__(self, db):
        self._db, self.sharded, self.plan = db, db.sharded, ""

    async def fetch(self, query, *arguments):
        self.plan += "".join(f"{line}\n" for (line,) in await self._db.fetch(f"EXPLAIN {query}", *arguments))
        return await self._db.fetch(query, *arguments)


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
    assert await d.node().db.fetch("SHOW citus.override_table_visibility") == [("off",)]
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


async def test_a_read_of_one_tweet_goes_to_one_shard(deploy, citus):
    d = await staged(deploy, citus=citus)
    (tweet,) = await post(d.client)
    db = Explaining(d.node().db)
    for name, (read, _) in READS.items():
        db.plan = ""
        await read(db, tweet)
        assert set(re.findall(r"Task Count: (\d+)", db.plan)) == {"1"}, name


async def test_outlines_and_likes_are_read_across_shards(deploy, citus):
    d = await staged(deploy, citus=citus)
    v, activity = d.client, Activity(d.node().db)
    plain = await post(v, 10)
    image = await v.upload_media(AUTHOR, PIXEL)
    ids = [(await v.post(AUTHOR, "look", media_ids=[image.id])).id, *plain]
    liked = {(VIEWER, ids[0]), (VIEWER, ids[1]), (AUTHOR, ids[2])}
    await asyncio.gather(*(v.like(*pair) for pair in liked), v.retweet(VIEWER, ids[3]))

    listed = await activity.list_outlines(activity_pb2.ListOutlinesRequest(before_id=ids[0] + 1, limit=5))
    assert (listed.outlines.ids, listed.outlines.has_media) == (ids[:5], [True, *[False] * 4])
    loaded = (await activity.load_outlines(activity_pb2.LoadOutlinesRequest(ids=ids))).outlines
    assert dict(zip(loaded.ids, loaded.has_media, strict=True)) == {each: each == ids[0] for each in ids}
    asked = activity_pb2.LoadLikesRequest(user_ids=[VIEWER, AUTHOR] * 11, tweet_ids=ids * 2)
    likes = (await activity.load_likes(asked)).likes
    assert sorted(zip(likes.user_ids, likes.tweet_ids, strict=True)) == sorted(liked)


@pytest.mark.parametrize("node", ["coordinator", "worker"])
async def test_calls_do_not_queue_behind_a_migration_that_waits_for_a_backup(
    deploy, citus, monkeypatch, node
):
    d = await staged(deploy, citus=citus)
    scripts = [*migrating._scripts(), "ALTER TABLE tweets ADD language text NOT NULL DEFAULT ''"]
    monkeypatch.setattr(migrating, "_scripts", lambda: scripts)
    table, address = "veery.tweets", {}
    if node == "worker":
        ((table, address["host"], address["port"]),) = await d.sql(
            "SELECT shard_name, nodename, nodeport FROM pg_catalog.citus_shards "
            "WHERE table_name = 'tweets'::regclass LIMIT 1"
        )
    backup = await asyncpg.connect(citus, **address)
    try:
        await backup.execute(f"BEGIN; SELECT FROM {table}")
        migration = asyncio.create_task(migrate(citus))
        await eventually(
            lambda: backup.fetch(
                "SELECT FROM pg_locks WHERE relation = $1::text::regclass AND NOT granted", table
            )
        )
        assert await post(d.client) == await feed(d.client)
    finally:
        await backup.close()
    assert (await migration).applied == 1


async def test_an_import_gives_every_user_the_same_feeds(stores, deploy, citus, tmp_path):
    async with Scaled(stores, citus=citus) as first:
        users, *_ = await crowd(first.client)
        await first.client.drain()
        await export(first, tmp_path / "all")
        await export(first, tmp_path / "one", "u1")
        expected = [await everything_of(first.client, user) for user in users]
    assert b"by 1" in (tmp_path / "one/tweets.jsonl").read_bytes()

    second = await deploy(citus=citus)
    await load(second, tmp_path / "all")
    assert [await everything_of(second.client, user) for user in users] == expected
