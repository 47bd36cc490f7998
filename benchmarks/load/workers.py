"""Measures how many pages a second one worker and two can serve at the instance's one address.

python -m benchmarks.load.workers

The load shares the cores, so it is made cheaply: batches of 64 reads are serialised beforehand, and only a
connection's first replies are parsed and checked.
"""

import asyncio
import random
from dataclasses import replace
from time import perf_counter

import grpc
import uvloop

from benchmarks.load.network import generated, warmed
from veery.api.home_mixer.v1.home_mixer_pb2 import BatchGetHomeRequest, BatchGetHomeResponse
from veery_servers.bench import network
from veery_servers.bench.instance import started
from veery_servers.bench.plan import PAGE_SIZE

CONNECTIONS = 16
BATCH = 64
SECONDS = 6


async def read_for(seconds, instance, users):
    """Gives the pages that one connection got."""
    batches = [
        BatchGetHomeRequest(
            requests=[{"viewer_id": user, "page_size": PAGE_SIZE} for user in random.sample(users, BATCH)]
        ).SerializeToString()
        for _ in range(20)
    ]
    metadata, calls = [("authorization", f"Bearer {instance.token}")], 0
    async with grpc.aio.insecure_channel(
        instance.address, [("grpc.use_local_subchannel_pool", 1)]
    ) as channel:
        read, end = (
            channel.unary_unary("/veery.api.home_mixer.v1.HomeMixerService/BatchGetHome"),
            perf_counter() + seconds,
        )
        while perf_counter() < end:
            reply = await read(batches[calls % len(batches)], metadata=metadata)
            if calls < 2:
                pages = BatchGetHomeResponse.FromString(reply).responses
                assert [len(each.page.items) for each in pages] == [PAGE_SIZE] * BATCH
            calls += 1
    return calls * BATCH


async def measure(instance, plan, model):
    async with instance.async_client() as client:
        await network.load(model, client)
        await warmed(client, plan, model)
        await client.drain()
    for _ in ("warming every worker", "measuring"):
        began, users = perf_counter(), list(model.followees)
        pages = await asyncio.gather(*(read_for(SECONDS, instance, users) for _ in range(CONNECTIONS)))
    print(
        f"--workers {plan.workers}: {sum(pages) / (perf_counter() - began):,.0f} pages a second", flush=True
    )


if __name__ == "__main__":
    usual, model = generated(users=3_000, follows=200, tweets=7)
    for workers in (1, 2):
        plan = replace(usual, workers=workers)
        with started(plan) as running:
            uvloop.run(measure(running, plan, model))
