"""What Kafka has brought is used only as far as Postgres bears it out. tests/scale has the broker."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.scenes import AUTHOR, ONE_PARTITION, feed, post, staged
from veery.api.events.v1.events_pb2 import KIND_TWEET_POSTED, Event
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.events.relayed import Relayed
from veery_servers.events.topic import Topic


def record(after, size):
    """Each event is its own offset."""
    return log.Record(0, after, range(after + 1, after + size + 1), "")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 6))), st.integers(0, 25))
def test_repeats_overlaps_and_gaps_never_give_a_wrong_run(spans, start):
    relayed = Relayed()
    for span in spans:
        relayed.add(7, record(*span))

    records, reached = relayed.after(Position(7, (start,)))

    assert [event for each in records for event in each.events] == list(
        range(start + 1, reached.offsets[0] + 1)
    )
    assert all(each.events[0] == each.after + 1 for each in records)
    assert relayed.after(Position(8, (start,)))[0] == []


def test_only_the_latest_are_kept():
    relayed = Relayed()
    for after in range(0, 50_000, 100):
        relayed.add(7, record(after, 100))
    assert relayed.after(Position(7, (39_000,)))[0] == []
    assert relayed.after(Position(7, (45_000,)))[1] == Position(7, (50_000,))


async def test_kafka_that_is_ahead_of_the_log_ends_the_epoch(deploy):
    """As when the log's rows have been put back by hand, which nothing else would show."""
    d = await staged(deploy, prepared_by=ONE_PARTITION)
    posted = await post(d.client)
    assert await feed(d.client) == posted
    follower, applied = d.node().follower, []
    follower.on_event(applied.append, KIND_TWEET_POSTED)
    before, ghost = follower.position, Event(kind=KIND_TWEET_POSTED, user_id=AUTHOR, tweet_id=9, version=2)

    follower.relayed.add(before.epoch, log.Record(0, before.offsets[0], [ghost] * 5, ""))

    assert await post(d.client) + posted == await feed(d.client)
    assert ghost not in applied
    assert follower.position.epoch != before.epoch


def test_a_url_gives_brokers_topic_and_account():
    topic = Topic.at("kafkas://ann:p%40ss@one:9093,[::1]:9094/veery.events?mechanism=PLAIN")
    assert topic.name == "veery.events"
    assert topic.client.pop("ssl_context").check_hostname
    assert topic.client == {
        "bootstrap_servers": "one:9093,[::1]:9094",
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": "ann",
        "sasl_plain_password": "p@ss",
    }


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("one:9092", "is malformed"),
        ("kafka://one:9092", "is malformed"),
        ("kafka://one/events", "is malformed"),
        ("kafka://one:99999/events", "is malformed"),
        ("kafka://ann:secret@x@one:9092/events", "is malformed"),
        ("kafka://ann:[secret]@one:9092/events", "is malformed"),
        ("kafka://one:9092/events?secret=1", "takes only"),
        ("kafka://one:9092/events?ca=file", "would not use TLS"),
        ("kafkas://one:9092/events?ca=/nowhere", "is missing"),
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url, complaint):
    with pytest.raises(ValueError, match=complaint) as refusal:
        Topic.at(url)
    assert "secret" not in str(refusal.value)
