"""The event log under late commits, paused writers and trimming."""

import asyncio
import contextlib

import pytest

import veery
from tests.rules.races import eventually, held_after, held_before, no_idle_catch_ups
from tests.rules.scenes import AUTHOR, ONE_PARTITION, OTHER, TRIM_LOG, VIEWER, feed, post, staged
from veery.api.events.v1.events_pb2 import Event
from veery_servers.events import log


@pytest.mark.parametrize("second_partition", [0, 1], ids=["same partition", "another"])
@pytest.mark.parametrize(("ending", "expected"), [("COMMIT", [1, 2]), ("ROLLBACK", [2])])
async def test_a_reader_misses_nothing_behind_an_open_transaction(deploy, second_partition, ending, expected):
    d = await deploy()
    db = d.node().db

    async def committed_or_queued():
        return second.done() or await d.sql("SELECT FROM pg_locks WHERE NOT granted")

    async with d.postgres() as slow, d.postgres() as quick:
        start = (await log.bounds(db)).heads
        await slow.execute("BEGIN")
        await log.append(slow, 0, [Event(tweet_id=1)])
        second = asyncio.create_task(log.append(quick, second_partition, [Event(tweet_id=2)]))
        await eventually(committed_or_queued)
        early = await log.read(db, start)
        await slow.execute(ending)
        await second
    late = await log.read(db, early.end)

    read = [event.tweet_id for record in early.records + late.records for event in record.events]
    assert sorted(read) == expected
    assert sum(late.end.offsets) == len(expected)


async def test_a_poll_returns_a_tweet_that_commits_after_a_later_one(deploy):
    d = await staged(deploy)
    replica = await d.replica()
    await d.client.follow(VIEWER, OTHER)
    token = (await d.client.home(VIEWER)).poll_token

    async with held_before(post(d.client), log, "append") as slow:
        quick = await post(replica, author=OTHER)
        first = await replica.poll_home(VIEWER, token)
    second = await replica.poll_home(VIEWER, first.poll_token)

    assert slow.result() < quick
    assert [[item.id for item in page.items] for page in (first, second)] == [quick, slow.result()]


async def test_a_paused_writer_loses_its_partition_and_its_write_is_made_once(deploy):
    d = await staged(deploy, prepared_by=ONE_PARTITION)
    replica = await d.replica()

    async with held_after(post(d.client), log, "append") as paused:
        own = await post(replica, author=VIEWER)
        assert await feed(replica) == own

    assert await feed(replica) == sorted(paused.result() + own, reverse=True)


async def test_tokens_from_before_a_trim_are_refused_with_the_reason(deploy):
    with no_idle_catch_ups():
        d = await staged(deploy)
        poll_token = (await d.client.home(VIEWER)).poll_token
        async with contextlib.aclosing(d.client.events()) as stream:
            resume_token = (await anext(stream)).resume_token
        posted = await post(await d.replica(), author=AUTHOR)
        await d.sql(TRIM_LOG)

    for call in (d.client.poll_home(VIEWER, poll_token), anext(d.client.events(resume_token))):
        with pytest.raises(veery.FailedPrecondition, match="no longer goes back that far") as refusal:
            await call
        assert refusal.value.reason == "TOKEN_EXPIRED"
    assert await feed(d.client) == posted
