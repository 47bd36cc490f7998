"""CPU per read, of every server process and store, for viewers at the limits beside a usual one."""

import asyncio
import random
import time

import psutil
import uvloop

import veery.testing
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportLikesRequest, ImportTweetsRequest
from veery_servers.peers import Peers

USUAL, FOLLOWER, LIKER, BLOCKER = 1, 2, 3, 4
AUTHORS = range(1_000, 11_000)
STRANGERS = range(20_000, 120_000)
TWEET_IDS = range(10**18, 10**18 + 100_000)


def parts(values, size=10_000):
    return (values[at : at + size] for at in range(0, len(values), size))


async def load(v):
    peers, dice, then = Peers(v.channel), random.Random(1), 1_600_000_000_000
    for ids in parts([USUAL, FOLLOWER, LIKER, BLOCKER, *AUTHORS, *STRANGERS]):
        await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=ids, handles=[""] * len(ids)))
    for viewer in (USUAL, FOLLOWER, LIKER, BLOCKER):
        followed = AUTHORS if viewer == FOLLOWER else AUTHORS[:300]
        follows = ImportFollowsRequest(followers=[viewer] * len(followed), followees=followed)
        await peers.socialgraph.ImportFollows(follows)
    for ids in parts(TWEET_IDS):
        count, times = len(ids), [then] * len(ids)
        authors, texts = dice.choices(AUTHORS, k=count), ["word " * 28] * count
        await peers.tweetypie.ImportTweets(
            ImportTweetsRequest(authors=authors, texts=texts, created_ms=times, ids=ids)
        )
        await peers.tweetypie.ImportLikes(
            ImportLikesRequest(users=[LIKER] * count, tweets=ids, created_ms=times)
        )
    for ids in parts(STRANGERS, 500):
        await asyncio.gather(*(v.block(BLOCKER, stranger) for stranger in ids))


def cpu_seconds(pid):
    root = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:4]) for process in [root, *root.children(recursive=True)])


async def cost(v, pid, viewer, *, posting):
    """With `posting`, a followed account posts once for every 50 reads, so pages keep changing."""
    reads, before, end = 0, cpu_seconds(pid), time.monotonic() + 3

    async def reader():
        nonlocal reads
        while time.monotonic() < end:
            assert len((await v.home(viewer)).items) == 20
            reads += 1
            if posting and not reads % 50:
                await v.post(random.choice(AUTHORS[:300]), "news")

    await asyncio.gather(*(reader() for _ in range(64)))
    return (cpu_seconds(pid) - before) / reads * 1e6


async def main():
    names = {
        USUAL: "follows 300",
        FOLLOWER: "follows 10,000",
        LIKER: "100,000 likes",
        BLOCKER: "100,000 blocks",
    }
    with veery.testing.local_instance() as instance:
        async with instance.async_client() as v:
            await load(v)
            firsts = {}
            for viewer in names:
                began = time.monotonic()
                await v.home(viewer)
                firsts[viewer] = (time.monotonic() - began) * 1000
            for viewer, name in names.items():
                quiet, busy = [await cost(v, instance.pid, viewer, posting=each) for each in (False, True)]
                print(f"{name:15} {quiet:4.0f} us, {busy:4.0f} us with posts; cold {firsts[viewer]:.0f} ms")


if __name__ == "__main__":
    uvloop.run(main())
