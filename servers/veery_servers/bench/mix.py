"""Measures three phases of mixed traffic."""

import gc
from collections.abc import Awaitable, Callable
from time import perf_counter

from veery.testing import LocalInstance
from veery_servers.bench import network
from veery_servers.bench.checker import Checker
from veery_servers.bench.cpu import Cpu, cpu_used
from veery_servers.bench.instance import flush_timelines
from veery_servers.bench.plan import WARMING_AT_ONCE, Plan
from veery_servers.bench.report import Latency, Phase, Report
from veery_servers.bench.traffic import Timings, Traffic


async def measure(plan: Plan, instance: LocalInstance, progress: Callable[[str], None]) -> Report:
    progress("Loading the network")
    generated = network.generate(plan)
    async with instance.async_client(coalesce=not plan.plain) as client:
        await network.load(generated, client)
        traffic = Traffic(client, Checker(generated), plan)
        # A full collection of the model would be charged to the calls in flight.
        gc.freeze()
        if not plan.cold:
            progress("Reading every feed, to warm the caches")
            await traffic.read_each(generated.followees, WARMING_AT_ONCE)
        await client.drain()

        async def phase(name: str, calls: Awaitable[Timings]) -> Phase:
            progress(f"Measuring {name}")
            if plan.cold:
                flush_timelines(instance)
            before, start = cpu_used(instance), perf_counter()
            timings = await calls
            elapsed = perf_counter() - start
            # Fan-out is part of what the posts cost.
            await client.drain()
            return _summary(timings, max(elapsed, plan.seconds), before, cpu_used(instance))

        peak = await phase("the peak", traffic.closed_loop(plan.seconds, plan.concurrency))
        fixed_rate = await phase("the fixed rate", traffic.open_loop(plan.seconds, plan.rate))
        one_in_flight = await phase("one call in flight", traffic.closed_loop(plan.seconds, 1))

    followers = generated.follower_counts()
    return Report(
        plan=plan,
        follows=followers.total(),
        tweets=len(generated.posts),
        most_followers=max(followers.values()),
        pulled_authors=sum(count > plan.fanout_limit for count in followers.values()),
        peak=peak,
        fixed_rate=fixed_rate,
        one_in_flight=one_in_flight,
        checked=traffic.checked,
        wrong=traffic.wrong,
        first_faults=traffic.first_faults,
    )


def _summary(timings: Timings, seconds: float, before: Cpu, after: Cpu) -> Phase:
    kinds = timings.reads, timings.posts, timings.likes, timings.follows
    calls = sum(map(len, kinds))
    reads, posts, likes, follows = map(Latency.of, kinds)
    return Phase(round(calls / seconds, 1), reads, posts, likes, follows, after.us_per_call(before, calls))
