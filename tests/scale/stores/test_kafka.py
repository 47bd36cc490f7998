"""The log in Kafka: what other consumers get, and that no read depends on it."""

import asyncio
import subprocess
from collections import defaultdict

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from tests.rules.races import eventually, no_idle_catch_ups
from tests.rules.scenes import AUTHOR, ONE_PARTITION, VIEWER, apart, cached, feed, post, staged
from veery.api.events.v1.events_pb2 import KIND_TWEET_POSTED, Event, Events
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.events import log
from veery_servers.events.stats import RELAYED_READS
from veery_servers.local._programs import cache_folder, installed_programs


async def logged(d):
    """Every event of the log, by epoch, partition and offset."""
    db, events = d.node().db, {}
    position, heads, _ = await log.bounds(db)
    while not position.covers(heads):
        records, position, _ = await log.read(db, position)
        for record in records:
            for offset, event in enumerate(record.events, record.after + 1):
                events[position.epoch, record.partition, offset] = event
    return events


async def consume(d, broker, wanted):
    """Reads the topic as another team would, until it has those places. Fails on a gap."""
    events, reached = {}, defaultdict(int)
    consumer = AIOKafkaConsumer(d.topic, bootstrap_servers=broker.address, auto_offset_reset="earliest")
    async with asyncio.timeout(90), consumer:
        while not wanted <= events.keys():
            message = await consumer.getone()
            headers = dict(message.headers)
            epoch, first = int(headers["epoch"]), int(headers["offset"])
            assert first <= reached[message.partition] + 1
            for offset, event in enumerate(Events.FromString(message.value).events, first):
                events[epoch, message.partition, offset] = event
                reached[message.partition] = max(offset, reached[message.partition])
    return events


async def assert_relayed(d, broker):
    expected = await logged(d)
    assert await consume(d, broker, expected.keys()) == expected


async def wait_until_followed(d, name="home_mixer"):
    """Gives what it posted to find that Kafka brings this server the log."""
    follower, posted = d.node(name).follower, []

    async def check():
        start = follower.position
        posted[:0] = await post(d.client)
        await asyncio.sleep(0.2)
        return follower.relayed.after(start)[0]

    await eventually(check)
    return posted


async def test_the_topic_has_the_log_partition_for_partition(deploy, broker):
    d = await staged(deploy, broker=broker)
    await wait_until_followed(d)
    # More than fits one of Kafka's batches.
    count = 20_000
    request = ImportTweetsRequest(
        authors=[AUTHOR] * count,
        texts=["old"] * count,
        created_ms=[1] * count,
        ids=range(2**40, 2**40 + count),
    )
    await d.node().peers.tweetypie.ImportTweets(request)
    async with d.postgres() as connection:
        for partition in range(8):
            await log.append(connection, partition, [Event(tweet_id=partition)])

    await assert_relayed(d, broker)


async def test_a_follower_takes_from_kafka_what_it_has_and_the_rest_from_postgres(deploy, broker):
    with no_idle_catch_ups():
        d = await staged(deploy, apart("timeline"), broker=broker, prepared_by=ONE_PARTITION)
        await d.restart(kafka_url=broker.guarded_url(d.topic))
        posted = await wait_until_followed(d, "timeline")
        assert await feed(d.client) == posted
        follower, before = d.node("timeline").follower, RELAYED_READS.of().value
        posted = await post(d.client, 3) + posted
        heads = (await log.bounds(d.node().db)).heads

        async def has_come():
            return follower.relayed.after(follower.position)[1] == heads

        await eventually(has_come)
        # Only Kafka has these now.
        await d.sql("UPDATE log_records SET events = ''")
        with broker.paused():
            posted = await post(d.client, 2) + posted
            assert await feed(d.client) == posted
            await d.client.drain()
            assert await cached(d) == posted
        assert RELAYED_READS.of().value >= before + 3


async def test_nothing_waits_for_a_dead_broker_and_the_relay_resumes(deploy, broker):
    d = await staged(deploy, broker=broker)
    posted = await wait_until_followed(d)

    broker.kill()
    try:
        posted = await post(d.client, 3) + posted
        assert await feed(d.client) == posted
        replica = await d.replica()
        posted = await post(replica, 3) + posted
        assert await feed(replica) == await feed(d.client) == posted
    finally:
        await asyncio.to_thread(broker.start)

    await assert_relayed(d, broker)
    await wait_until_followed(d)


async def test_another_process_takes_over_the_relay(deploy, broker):
    d = await staged(deploy, apart("fanout"), broker=broker)
    await wait_until_followed(d)
    await d.replica()
    ((first,),) = await d.sql("SELECT holder FROM log_relays")

    await d.stop("fanout")
    await post(d.client, 3)
    await d.sql("UPDATE log_relays SET leased_until = now()")

    await assert_relayed(d, broker)
    assert await d.sql("SELECT holder FROM log_relays") != [(first,)]


async def test_foreign_messages_in_the_topic_are_passed_over(deploy, broker):
    d = await staged(deploy, broker=broker, prepared_by=ONE_PARTITION)
    posted = await wait_until_followed(d)
    epoch = b"%d" % d.node().follower.position.epoch
    another_instances = Events(events=[Event(kind=KIND_TWEET_POSTED, user_id=AUTHOR, tweet_id=9)] * 100)
    async with AIOKafkaProducer(bootstrap_servers=broker.address) as producer:
        for value, headers in [
            (b"hello", []),
            (b"\xff", [("epoch", epoch), ("offset", b"1")]),
            (None, [("epoch", None)]),
            (another_instances.SerializeToString(), [("epoch", b"1"), ("offset", b"1")]),
        ]:
            await producer.send_and_wait(d.topic, value, key=b"", partition=0, headers=headers)

    posted = await wait_until_followed(d) + posted
    assert await feed(d.client) == posted


async def test_a_restore_leaves_no_ghost_though_kafka_and_redis_keep_newer_data(
    deploy, broker, cluster, tmp_path
):
    async def run(program, *arguments):
        command = [installed_programs(cache_folder()) / program, *arguments]
        await asyncio.to_thread(subprocess.run, command, check=True)

    d = await staged(deploy, broker=broker, cluster=cluster, prepared_by=ONE_PARTITION)
    replica = await d.replica()
    kept = await wait_until_followed(d)
    await run("pg_dump", "--format=custom", f"--file={tmp_path}/backup", d.postgres_url)
    lost = await post(d.client, 5)
    await d.client.drain()
    assert await feed(d.client) == await cached(d) == lost + kept
    await assert_relayed(d, broker)

    await run(
        "pg_restore", "--clean", "--single-transaction", f"--dbname={d.postgres_url}", tmp_path / "backup"
    )

    since = []
    # While the log is shorter than Kafka's copy, and once it is longer.
    for count in (1, 8):
        since = await post(replica, count) + since
        for client in (replica, d.client):
            assert await feed(client) == since + kept
            assert await client.get_tweets(VIEWER, lost) == [None] * len(lost)
    await d.client.drain()
    assert await cached(d) == since + kept
    # Other consumers get the new history too, under a new epoch.
    news = {place: event for place, event in (await logged(d)).items() if event.tweet_id in since}
    assert len(news) == len(since)
    assert news.items() <= (await consume(d, broker, news.keys())).items()
