"""The event log in Kafka. A message is one record of the log, in the partition of the same number.

Its value is an `Events` message. Its headers `epoch` and `offset` give, in decimal, the log's epoch and
the log's offset of its first event. Kafka's own offsets cannot serve: they do not go back with a restore.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import InvalidPartitionsError, KafkaError, TopicAlreadyExistsError, for_code
from google.protobuf.message import DecodeError

from veery.api.events.v1.events_pb2 import Events
from veery_servers.events.follower import Follower
from veery_servers.events.log import Record
from veery_servers.events.topic import Topic
from veery_servers.telemetry.stats import OUTAGES

_log = logging.getLogger(__name__)
# It logs every failed connection, many times a second. An outage is logged here, once.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

_REQUEST_SECONDS = 5
_REST_SECONDS = 1.0
_OPTIONS = {"client_id": "veery", "request_timeout_ms": _REQUEST_SECONDS * 1000, "retry_backoff_ms": 250}

Publish = Callable[[int, Sequence[Record]], Awaitable[None]]


async def follow(topic: Topic, follower: Follower) -> None:
    """Gives the follower what is published from now on. It reads from Postgres whatever does not come."""

    async def consume(working: Callable[[], None]) -> None:
        await _create(topic, len(follower.position.offsets))
        consumer = AIOKafkaConsumer(topic.name, fetch_max_wait_ms=2_000, **topic.client, **_OPTIONS)
        async with _started(consumer, consumer.stop):
            working()
            while True:
                for messages in (await consumer.getmany(timeout_ms=60_000, max_records=1_000)).values():
                    for message in messages:
                        _keep(message, follower)

    await through_outages(consume, "the log is read from Postgres alone")


@asynccontextmanager
async def publishing(topic: Topic, partitions: int) -> AsyncIterator[Publish]:
    """Gives a function of an epoch and records, which returns once Kafka's replicas have them."""
    await _create(topic, partitions)
    producer = AIOKafkaProducer(acks="all", max_batch_size=2**18, **topic.client, **_OPTIONS)

    async def publish(epoch: int, records: Sequence[Record]) -> None:
        # One batch for each partition, each answered before the next, so that none overtakes a lost one.
        waiting = list(records)
        while waiting:
            batches = {partition: producer.create_batch() for partition in {r.partition for r in waiting}}
            later: list[Record] = []
            full = set()
            for record in waiting:
                if record.partition in full or not batches[record.partition].append(
                    **_message(epoch, record)
                ):
                    full.add(record.partition)
                    later.append(record)
            async with asyncio.timeout(2 * _REQUEST_SECONDS):
                sent = [await producer.send_batch(batches[at], topic.name, partition=at) for at in batches]
                await asyncio.gather(*sent)
            waiting = later

    async with _started(producer, producer.stop):
        yield publish


async def through_outages(work: Callable[[Callable[[], None]], Awaitable[None]], meanwhile: str) -> None:
    """Runs `work` again whenever Kafka fails it. `work` calls its argument when Kafka has served it."""
    failing = False

    def working() -> None:
        nonlocal failing
        if failing:
            _log.warning("Kafka is back")
        failing = False

    while True:
        try:
            await work(working)
        # The client also fails by assertion, as when the topic is replaced, and no server needs Kafka.
        except Exception as error:
            OUTAGES.of("kafka").value += 1
            if not failing:
                cause = str(error) or type(error).__name__
                _log.warning("Kafka is unavailable, so %s: %s; check VEERY_KAFKA_URL", meanwhile, cause)
            failing = True
            await asyncio.sleep(_REST_SECONDS)


def _message(epoch: int, record: Record) -> dict[str, Any]:
    value = Events(events=record.events, traceparent=record.traceparent).SerializeToString()
    headers = [("epoch", b"%d" % epoch), ("offset", b"%d" % (record.after + 1))]
    return {"timestamp": None, "key": None, "value": value, "headers": headers}


def _keep(message: Any, follower: Follower) -> None:
    # What another program has put in the topic is passed over.
    with suppress(KeyError, TypeError, ValueError, DecodeError):
        headers = dict(message.headers)
        if (epoch := int(headers["epoch"])) == follower.position.epoch:
            stored = Events.FromString(message.value)
            record = Record(message.partition, int(headers["offset"]) - 1, stored.events, stored.traceparent)
            follower.relayed.add(epoch, record)


async def _create(topic: Topic, partitions: int) -> None:
    """Comes first, or a broker that makes topics on demand would give this one a single partition."""
    admin = AIOKafkaAdminClient(**topic.client, **_OPTIONS)
    async with _started(admin, admin.close):
        if topic.name not in await admin.list_topics():
            wanted = NewTopic(topic.name, partitions, 1)
            # The broker's default, which the constructor does not take.
            wanted.replication_factor = -1
            for _, code, *_ in (await admin.create_topics([wanted])).topic_errors:
                if code not in (0, TopicAlreadyExistsError.errno):
                    raise for_code(code)(f"cannot create {topic.name}")
        (found,) = await admin.describe_topics([topic.name])
        if 0 < len(found["partitions"]) < partitions:
            raise InvalidPartitionsError(f"{topic.name} needs {partitions} partitions")


@asynccontextmanager
async def _started(client: Any, stop: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    try:
        await client.start()
        yield
    finally:
        # Stopping waits for what is unsent, which a broker that is away never takes.
        with suppress(KafkaError, OSError):
            await asyncio.wait_for(stop(), 2 * _REQUEST_SECONDS)
