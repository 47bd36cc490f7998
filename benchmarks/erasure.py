"""Deletes an account with 100,000 tweets while others read and write, and then looks for what is left."""

import asyncio
import random
import subprocess
import sys
import time
from pathlib import Path

import asyncpg
import numpy as np
import redis.asyncio as redis
import uvloop

import veery.testing
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.bench.instance import described
from veery_servers.peers import Peers

sys.path.append(str(Path(__file__).parent.parent))
from tests.erasure.traces import holders_of

MARKER = "quetzal"
LEAVER, FRIEND = 1, 2
FOLLOWERS = range(100, 600)
TWEETS, AT_ONCE = 100_000, 10_000


async def load(v):
    peers, first_ms = Peers(v.channel), int(time.time() * 1000) - 86_400_000
    await v.create_user(MARKER, id=LEAVER, display_name=MARKER)
    others = [FRIEND, *FOLLOWERS]
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=others, handles=[""] * len(others)))
    for followee in (LEAVER, FRIEND):
        follows = ImportFollowsRequest(followers=FOLLOWERS, followees=[followee] * len(FOLLOWERS))
        await peers.socialgraph.ImportFollows(follows)
    for start in range(0, TWEETS, AT_ONCE):
        times = range(first_ms + start, first_ms + start + AT_ONCE)
        texts = [f"a {MARKER} was seen at {each}" for each in times]
        await peers.tweetypie.ImportTweets(
            ImportTweetsRequest(authors=[LEAVER] * AT_ONCE, texts=texts, created_ms=times, ids=[0] * AT_ONCE)
        )
    kept = await asyncio.gather(*(v.post(FRIEND, f"tweet {number}") for number in range(100)))
    for tweet in kept[::10]:
        await asyncio.gather(v.like(LEAVER, tweet.id), v.retweet(LEAVER, tweet.id))
        await v.post(LEAVER, MARKER, reply_to=tweet.id)
    for follower in FOLLOWERS:
        await v.home(follower)
    await v.drain()
    return [tweet.id for tweet in kept]


async def erase_under_load(v, kept):
    """Gives the seconds that it took, and those of each read meanwhile."""
    dice, reads, is_done = random.Random(1), [], False

    async def read():
        while not is_done:
            began = time.monotonic()
            page = await v.home(dice.choice(FOLLOWERS))
            reads.append(time.monotonic() - began)
            assert [item.author.id for item in page.items] == [FRIEND] * 20
            await asyncio.sleep(0.02)

    async def write():
        while not is_done:
            kept.append((await v.post(FRIEND, "meanwhile")).id)
            await v.like(dice.choice(FOLLOWERS), kept[-1])
            await asyncio.sleep(0.05)

    began = time.monotonic()
    await v.delete_user(LEAVER)
    print(f"hidden after {(time.monotonic() - began) * 1000:.0f} ms")
    traffic = asyncio.gather(write(), *(read() for _ in range(8)))
    while not (is_done := (await v.erasure(LEAVER)).done):  # noqa: ASYNC110
        await asyncio.sleep(0.25)
    await traffic
    return time.monotonic() - began, reads


async def search_stores(instance):
    details = described(instance)
    postgres = await asyncpg.connect(details["postgres_url"])
    async with redis.from_url(details["redis_url"]) as valkey:
        found = await holders_of(MARKER, postgres, valkey, instance.home / "data")
    await postgres.close()
    return found


async def measure(instance):
    async with instance.async_client(timeout=120) as v:
        kept = await load(v)
        assert "tweets" in await search_stores(instance)
        seconds, reads = await erase_under_load(v, kept)
        p50, p99 = np.percentile(reads, [50, 99]) * 1000
        print(f"{(await v.erasure(LEAVER)).erased:,} things erased in {seconds:.1f} s")
        print(f"{len(reads):,} reads meanwhile: p50 {p50:.1f} ms, p99 {p99:.1f} ms")
        assert await search_stores(instance) == []
        assert not (await v.search(FRIEND, MARKER)).items
        for follower in FOLLOWERS[::25]:
            items = [item async for item in v.iter_home(follower, page_size=200)]
            assert [item.id for item in items] == sorted(kept, reverse=True)
            assert sum(item.tweet.retweet_count + item.tweet.reply_count for item in items) == 0
            assert (await v.get_user(follower)).following_count == 1
        print("the marker is in no store, and others' feeds and counts are right")


if __name__ == "__main__":
    with veery.testing.local_instance(search_segment_size=16_384) as running:
        uvloop.run(measure(running))
        doctor = ["doctor", "--dry-run", "--home", running.home]
        subprocess.run([sys.executable, "-m", "veery_servers.cli", *doctor], check=True)
