"""Fanout's workers divide the buckets, and take over from one that has died."""

import asyncio

from tests.rules.races import eventually
from tests.rules.scenes import AUTHOR, cached, feed, post, staged
from veery_servers.checkpoints.store import BUCKETS

READERS = range(200, 212)


async def with_readers(deploy, **settings):
    d = await staged(deploy, **settings)
    await asyncio.gather(*(d.client.create_user(f"user{user}", id=user) for user in READERS))
    await asyncio.gather(*(d.client.follow(user, AUTHOR) for user in READERS))
    for user in READERS:
        await feed(d.client, user)
    return d


async def test_shares_are_even_and_apart_and_a_silent_workers_is_taken_over(deploy):
    store = (await with_readers(deploy)).node().checkpoints
    everything = [bucket.number for bucket in await store.buckets()]

    async def share(name, seconds=3600):
        return [bucket.number for bucket in await store.share_of(name * 8, seconds, [])]

    for name in (b"a", b"b", b"c"):
        await share(name)
    shares = [await share(name) for name in (b"a", b"b", b"c")]
    assert sorted(number for each in shares for number in each) == everything
    assert list(map(len, shares)) == [4, 4, 4]

    await share(b"a", seconds=0)
    assert sorted(await share(b"b") + await share(b"c")) == everything


async def test_a_worker_delivers_only_its_share_until_the_other_dies(deploy):
    d = await with_readers(deploy)
    store, other = d.node().checkpoints, b"z" * 8
    others = {bucket.number for bucket in await store.buckets() if bucket.number % 2 == 0}
    await store.share_of(other, 3600, [])
    await d.restart(fanout_interval=0.02)
    posted = await post(d.client)

    async def delivered():
        return {user % BUCKETS for user in READERS if await cached(d, user) == posted}

    async def has_delivered(count):
        return len(await delivered()) >= count

    await eventually(lambda: has_delivered(len(READERS) - len(others)))
    assert not others & await delivered()

    await d.node().checkpoints.share_of(other, 0, [])
    await eventually(lambda: has_delivered(len(READERS)))


async def test_a_drain_delivers_every_workers_share(deploy):
    d = await with_readers(deploy)
    await d.node().checkpoints.share_of(b"z" * 8, 3600, [])
    posted = await post(d.client)

    await d.client.drain()

    assert [await cached(d, user) for user in READERS] == [posted] * len(READERS)
