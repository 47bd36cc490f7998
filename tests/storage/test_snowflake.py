import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from veery_mesh import Unavailable
from veery_servers.storage.snowflake import Minter, decode

START_MS = 1_700_000_000_000
LONGER_THAN_A_LEASE_MS = 600_000


class Clock:
    def __init__(self, ms=START_MS):
        self.ms = ms

    def __call__(self):
        return self.ms


@pytest.fixture
async def db(deploy):
    return (await deploy()).node().db


async def mint(minter, count=1, **options):
    await minter.tick(**options)
    return [minter.mint() for _ in range(count)]


def worker_of(snowflake):
    return decode(snowflake)[1:3]


def is_rising(ids):
    return ids == sorted(set(ids))


def test_a_real_tweets_id_decodes():
    unix_ms, datacentre, worker, _ = decode(440322224407314432)

    time = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=unix_ms)
    assert (time, datacentre, worker) == (datetime(2014, 3, 3, 3, 6, 13, 747_000, UTC), 1, 0)


async def test_a_full_sequence_spills_into_the_next_millisecond(db):
    minter = Minter(db, Clock())

    ids = await mint(minter, 5_000) + await mint(minter, 5_000)

    assert is_rising(ids)
    assert [decode(ids[at]) for at in (0, 4_095, 4_096)] == [
        (START_MS, 0, 0, 0),
        (START_MS, 0, 0, 4_095),
        (START_MS + 1, 0, 0, 0),
    ]


async def test_ids_rise_whatever_the_clock_does_and_follow_it_when_it_recovers(db):
    clock, ids = Clock(), []
    minter = Minter(db, clock)

    for step in (0, 0, 1, -1, -LONGER_THAN_A_LEASE_MS, 5, 2 * LONGER_THAN_A_LEASE_MS, -3, 10):
        clock.ms += step
        ids += await mint(minter, 3)

    assert is_rising(ids)
    assert decode(ids[-1]).unix_ms == clock.ms


async def test_an_id_exceeds_one_from_a_faster_clock_that_it_refers_to(db):
    slow = Minter(db, Clock())
    await mint(slow)
    (original,) = await mint(Minter(db, Clock(START_MS + 1_000)))

    assert await mint(slow, above=original) > [original]


async def test_minters_that_start_together_get_different_workers(db):
    runs = await asyncio.gather(*(mint(Minter(db, Clock()), 10) for _ in range(40)))

    assert len({worker_of(ids[0]) for ids in runs}) == 40
    assert len({each for ids in runs for each in ids}) == 400


async def test_a_lease_that_is_taken_over_makes_no_collision(db):
    slow_clock, fast_clock = Clock(), Clock(START_MS + LONGER_THAN_A_LEASE_MS)
    slow, fast = Minter(db, slow_clock), Minter(db, fast_clock)
    by_slow, by_fast = await mint(slow, 10), await mint(fast, 10)
    assert worker_of(by_slow[0]) == worker_of(by_fast[0])

    while slow_clock.ms < fast_clock.ms:
        slow_clock.ms += 10_000
        by_slow += await mint(slow, 10)

    assert is_rising(by_slow)
    assert not set(by_slow) & set(by_fast)
    assert worker_of(by_slow[-1]) != worker_of(by_fast[0])


async def test_running_out_of_workers_is_named(db):
    await db.fetch("UPDATE snowflake_workers SET leased_until_ms = $1", START_MS)

    with pytest.raises(Unavailable, match="worker ids are leased"):
        await mint(Minter(db, Clock()))
