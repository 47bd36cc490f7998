"""Rows are aged by hand, and running servers are left to find them."""

import asyncio
import contextlib

import pytest

import veery
from tests.rules.races import eventually, held_before, no_idle_catch_ups
from tests.rules.scenes import AUTHOR, ONE_PARTITION, OTHER, VIEWER, cached, feed, post, staged
from veery.api.events.v1.events_pb2 import KIND_TWEET_PURGED
from veery_servers.events.writer import Writer
from veery_servers.housekeeping import retention, rounds
from veery_servers.housekeeping.stats import FAILURES, REMOVED

OFTEN = {"housekeeping_interval": 0.05}
NEVER = {"housekeeping_interval": 86_400}
HOUR_MS = 3_600_000
AGE_LOG = "UPDATE log_records SET appended_at = now() - make_interval(hours => $1)"
AGE_DELETES = f"UPDATE tweets SET deleted_ms = deleted_ms - $1::bigint * {HOUR_MS} WHERE id = ANY($2)"


async def until_gone(d, rows):
    async def gone():
        return not await d.sql(f"SELECT FROM {rows} LIMIT 1")

    await eventually(gone)


async def test_the_log_is_kept_for_a_week_and_older_tokens_are_refused(deploy):
    d = await staged(deploy, prepared_by=ONE_PARTITION, **OFTEN)
    too_old = (await d.client.home(VIEWER)).poll_token
    trimmed = await post(d.client)
    ((cut,),) = await d.sql("SELECT head FROM log_heads")
    oldest_good = (await d.client.home(VIEWER)).poll_token
    kept = await post(d.client, 2)

    await d.sql(AGE_LOG, 167)
    await d.sql(f"{AGE_LOG} WHERE last_offset <= {cut}", 169)
    await until_gone(d, f"log_records WHERE last_offset <= {cut}")
    await d.restart()

    assert [item.id for item in (await d.client.poll_home(VIEWER, oldest_good)).items] == kept
    with pytest.raises(veery.FailedPrecondition, match="no longer goes back that far") as refusal:
        await d.client.poll_home(VIEWER, too_old)
    assert refusal.value.reason == "TOKEN_EXPIRED"
    assert await feed(d.client) == kept + trimmed


async def test_a_process_and_timelines_that_the_trim_overtook_recover(deploy):
    with no_idle_catch_ups():
        d = await staged(deploy, **NEVER)
        deleted = await post(d.client)
        assert await feed(d.client) == deleted
        other = await d.replica(log_retention_hours=1, **OFTEN)
        await other.delete_tweet(AUTHOR, *deleted)
        posted = await post(other, 2)
        await d.sql(AGE_LOG, 2)
        await until_gone(d, "log_records")

        assert await feed(d.client) == posted
        await d.client.drain()
        assert await feed(d.client) == posted
        assert await cached(d) == posted + deleted


async def test_only_epochs_that_ended_long_ago_are_forgotten(deploy):
    d = await deploy(**OFTEN)
    await d.sql("INSERT INTO log_epochs VALUES (1, '{}', now() - interval '98 days'), (2, '{}', DEFAULT)")
    await until_gone(d, "log_epochs WHERE epoch = 1")
    assert await d.sql("SELECT FROM log_epochs WHERE epoch = 2")


async def test_a_request_id_lasts_for_a_day_and_no_longer(deploy):
    d = await staged(deploy, **OFTEN)
    hours = {"kept": 24, "expired": 25}
    first = {name: await d.client.post(AUTHOR, "hello", request_id=name) for name in hours}
    for name, age in hours.items():
        aging = "UPDATE receipts SET created_ms = created_ms - $1 WHERE request_id = $2"
        await d.sql(aging, age * HOUR_MS, name.encode())
    await until_gone(d, "receipts WHERE request_id = 'expired'")

    assert await d.client.post(AUTHOR, "hello", request_id="kept") == first["kept"]
    assert (await d.client.post(AUTHOR, "hello", request_id="expired")).id > first["expired"].id


async def test_a_backlog_goes_in_bounded_batches(deploy):
    d = await deploy(**NEVER)
    await d.sql("INSERT INTO receipts SELECT n, '', '', '', n FROM generate_series(1, 10001) n")
    await d.sql("INSERT INTO log_records SELECT 0, -n, 1, false, 'epoch', '' FROM generate_series(1, 1001) n")
    chores = retention.chores(d.node())

    assert [await chores["request_ids"]() for _ in range(3)] == [10_000, 1, 0]
    assert [await chores["log_records"]() for _ in range(3)] == [1_000, 1, 0]


async def test_replicas_purge_each_expired_tweet_once_and_nothing_else(deploy):
    d = await staged(deploy, **OFTEN)
    await d.replica(**OFTEN)
    expired = [t.id for t in await asyncio.gather(*(d.client.post(AUTHOR, "secret") for _ in range(60)))]
    await d.client.edit(AUTHOR, expired[0], "secret @user1")
    live, restorable = await post(d.client, 2)
    expired.append((await d.client.retweet(OTHER, live)).id)
    await d.client.unretweet(OTHER, live)
    await asyncio.gather(*(d.client.delete_tweet(AUTHOR, each) for each in [restorable, *expired[:-1]]))
    await feed(d.client)
    counted = REMOVED.of("deleted_tweets").value

    await d.sql(AGE_DELETES, 239, [restorable])
    await d.sql(AGE_DELETES, 241, expired)

    async def all_counted():
        return REMOVED.of("deleted_tweets").value - counted == len(expired)

    await eventually(all_counted)
    for rows in ("tweets WHERE text LIKE 'secret%'", "tweet_versions", "tweet_extras", "mentions"):
        assert not await d.sql(f"SELECT FROM {rows}")
    await d.client.undelete_tweet(AUTHOR, restorable)
    await d.client.drain()
    assert await feed(d.client) == await cached(d) == [live, restorable]
    assert (await d.client.get_tweets(VIEWER, [live]))[0].retweet_count == 0
    told = []
    async with contextlib.aclosing(d.client.events(from_start=True)) as stream:
        while len(told) < len(expired):
            told += [e.tweet_id for e in (await anext(stream)).events if e.kind == KIND_TWEET_PURGED]
    assert sorted(told) == sorted(expired)


async def test_a_tweet_that_is_undeleted_at_the_last_moment_stays(deploy):
    d = await staged(deploy, **OFTEN)
    rescued, doomed = await post(d.client, 2)
    for tweet in (rescued, doomed):
        await d.client.delete_tweet(AUTHOR, tweet)

    async with held_before(d.sql(AGE_DELETES, 241, [rescued, doomed]), Writer, "write_bulk"):
        # As a server with a slow clock would see it.
        await d.sql(AGE_DELETES, -2, [rescued])
        await d.client.undelete_tweet(AUTHOR, rescued)
    await until_gone(d, "tweets WHERE state = 1")

    assert await feed(d.client) == [rescued]


async def test_a_chore_that_fails_is_counted_and_tried_again():
    outcomes = [RuntimeError("a fault"), 3, veery.Unavailable("an outage"), 4, 0]
    finished = asyncio.Event()

    async def chore():
        outcome = outcomes.pop(0) if outcomes else finished.set()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    running = asyncio.create_task(rounds.repeat("trial", chore, 0.01))
    await finished.wait()
    running.cancel()

    assert (REMOVED.of("trial").value, FAILURES.of("trial").value) == (7, 2)
