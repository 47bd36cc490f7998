import asyncio
import random
import tracemalloc
import weakref

import pytest

from tests.rules.races import held_after
from veery_servers.events.cache import LeasedCache

WEIGHT = 10
CAPACITY = 100 * WEIGHT


class Value:
    weight = WEIGHT

    def __init__(self, key, version=1):
        self.key, self.versions = key, (version,)


class Source:
    """Records each load, and which of its values anything still holds."""

    def __init__(self):
        self.loads, self.alive = [], weakref.WeakSet()

    async def load(self, keys):
        self.loads.append(keys)
        self.alive.update(values := list(map(Value, keys)))
        return values


@pytest.fixture
def source():
    return Source()


@pytest.fixture
async def cache(deploy, source):
    follower = (await deploy()).node().follower
    return LeasedCache("test", follower, lambda keys: source.load(keys), capacity=CAPACITY, fill_size=50)


async def test_it_holds_no_more_than_its_capacity_and_a_value_for_each_generation(cache, source):
    chance = random.Random(0)

    for _ in range(1_000):
        keys = chance.choices(range(400), k=chance.choice([1, 5, 300]))
        assert [value.key for value in await cache.get_many(keys)] == keys
        cache.invalidate(chance.randrange(400), 1)
        await asyncio.sleep(0)
        assert len(source.alive) * WEIGHT <= CAPACITY + 2 * WEIGHT


async def test_a_key_in_use_outlasts_a_scan(cache, source):
    for key in range(1, 1_000):
        await cache.get_many([0, key])

    assert sum(0 in keys for keys in source.loads) == 1


async def test_concurrent_reads_share_fills_of_a_bounded_size(cache, source):
    await asyncio.gather(*(cache.get_many(range(120)) for _ in range(10)))

    assert list(map(len, source.loads)) == [50, 50, 20]


async def test_events_for_keys_that_nobody_reads_take_bounded_memory(cache):
    tracemalloc.start()
    try:
        for key in range(150_000):
            cache.invalidate(key, 1)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert held < 6_000_000


async def test_a_reader_that_gives_up_does_not_cancel_a_shared_fill(cache, source):
    async with held_after(cache.get(1), source, "load") as patient:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(cache.get(1), 0.01)

    assert patient.result().key == 1
    assert source.loads == [[1]]


async def test_a_failed_fill_is_not_remembered(cache, source, monkeypatch):
    async def fail(_):
        raise OSError("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(source, "load", fail)
        with pytest.raises(OSError, match="no answer"):
            await cache.get_many(range(120))

    assert [value.key for value in await cache.get_many(range(120))] == list(range(120))


async def test_a_value_is_advanced_only_by_the_next_version(cache, source):
    await cache.get(1)

    cache.advance(1, 2, lambda _: Value("second", 2))
    cache.advance(1, 2, lambda _: Value("repeated", 2))
    assert (await cache.get(1)).key == "second"

    cache.advance(1, 4, lambda _: Value("fourth", 4))
    await cache.get(1)
    assert source.loads == [[1], [1]]
