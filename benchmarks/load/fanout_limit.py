"""Sweeps the fan-out limit from pure push to pure pull, on a graph whose followers are heavy-tailed.

python -m benchmarks.load.fanout_limit
"""

from dataclasses import replace

import redis
import uvloop

from benchmarks.load.network import generated, warmed
from veery_servers.bench import network
from veery_servers.bench.cpu import cpu_used
from veery_servers.bench.instance import described, started
from veery_servers.bench.report import Latency

LIMITS = (1_000_000, 10_000, 1_000, 100, 0)
SECONDS = 6


async def measure(instance, plan, model):
    async with instance.async_client() as client:
        await network.load(model, client)
        traffic = await warmed(client, plan, model)
        await client.drain()
        before, timings = cpu_used(instance), await traffic.closed_loop(SECONDS, plan.concurrency)
        await client.drain()
        cost = cpu_used(instance).us_per_call(before, len(timings.reads) + len(timings.posts))["total"]
    with redis.from_url(described(instance)["redis_url"]) as store:
        megabytes = store.info("memory")["used_memory"] / 1e6
    pulled = sum(count > plan.fanout_limit for count in model.follower_counts().values())
    print(
        f"limit {plan.fanout_limit:,}: {pulled:,} pulled, {cost:.0f} µs a call, "
        f"read p99 {Latency.of(timings.reads).p99_ms} ms, Redis {megabytes:.0f} MB, {traffic.wrong} wrong",
        flush=True,
    )


if __name__ == "__main__":
    usual, model = generated(users=12_000, follows=80, tweets=5)
    print(f"the biggest account has {max(model.follower_counts().values()):,} followers")
    for limit in LIMITS:
        plan = replace(usual, fanout_limit=limit)
        with started(plan) as running:
            uvloop.run(measure(running, plan, model))
