"""Times searches through the SDK: CPU of every server process and store, and latency with one in flight.

python benchmarks/search/through_the_sdk.py FOLDER_OF_POSTS [TWEETS]
"""

import asyncio
import statistics
import sys
import time
from itertools import islice

import corpus
import psutil
import uvloop

import veery.testing
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.bench.cpu import cpu_used
from veery_servers.peers import Peers

IN_FLIGHT = 64


async def load(v, rows):
    peers, ids = Peers(v.channel), range(1, corpus.AUTHORS + 1)
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=ids, handles=[""] * len(ids)))
    while part := list(islice(rows, 5_000)):
        ids, authors, times, texts = zip(*part, strict=True)
        await peers.tweetypie.ImportTweets(
            ImportTweetsRequest(ids=ids, authors=authors, created_ms=times, texts=texts)
        )
    await v.drain()


async def cost(instance, v, queries):
    remaining, before, found = iter(queries), sum(cpu_used(instance)[:3]), []

    async def caller():
        for query, _ in remaining:
            page = await v.search(1, query)
            found.append(bool(page.items))
            assert not page.degraded

    await asyncio.gather(*(caller() for _ in range(IN_FLIGHT)))
    # A phrase is drawn from a post's plain words, which other things may stand between.
    assert statistics.mean(found) > 0.5
    return (sum(cpu_used(instance)[:3]) - before) / len(queries) * 1e6


async def latency(v, query):
    began = time.perf_counter()
    await v.search(1, query)
    return (time.perf_counter() - began) * 1000


async def main(folder, total=1_000_000):
    posts = corpus.real_posts(folder)
    with veery.testing.local_instance() as instance:
        async with instance.async_client() as v:
            began = time.monotonic()
            await load(v, corpus.tweets(posts, int(total), 1))
            print(f"imported and indexed in {time.monotonic() - began:.0f} s")
            for kind, queries in corpus.queries(posts, 2_000, 2).items():
                cold, warm = [await cost(instance, v, queries) for _ in range(2)]
                alone = statistics.median([await latency(v, query) for query, _ in queries[:200]])
                print(f"{kind:12}{cold:5.0f} us of CPU, {warm:4.0f} us when cached; {alone:.1f} ms alone")
            print(f"{psutil.Process(instance.pid).memory_info().rss / 2**20:.0f} MB resident")
        instance.stop()
        began = time.monotonic()
        instance.start()
        ready = time.monotonic() - began
        async with instance.async_client() as v:
            assert not (await v.search(1, "the")).degraded
        print(f"after a restart: ready in {ready:.1f} s, first search at {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
