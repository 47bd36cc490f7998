"""Measures what the capacity plan rests on: each process's CPU for a call, and a post's room in Postgres."""

import asyncio
import random

import asyncpg
import psutil
import uvloop

from veery.testing import local_instance
from veery_servers.bench import network
from veery_servers.bench.cpu import cpu_used
from veery_servers.bench.instance import described
from veery_servers.bench.plan import Plan

NETWORK = Plan(users=2_000, follows=300, tweets=10)
POSTS = 10_000
SIZES = """
SELECT relname, pg_total_relation_size(oid) FROM pg_class
WHERE relnamespace = 'veery'::regnamespace AND relkind = 'r'"""


def seconds_used(instance):
    stores = cpu_used(instance)
    used = {
        name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in described(instance)["pids"].items()
    }
    return used | {"postgres": stores.postgres, "valkey": stores.valkey}


async def measure(instance, v, postgres):
    rng, users = random.Random(1), range(1, NETWORK.users + 1)

    async def each(call, callers):
        remaining = iter(callers)

        async def caller():
            for user in remaining:
                await call(user)

        await asyncio.gather(*(caller() for _ in range(NETWORK.concurrency)))
        await v.drain()

    async def report(job, call, callers):
        before = seconds_used(instance)
        await each(call, callers)
        costs = {
            name: (end - before[name]) * 1e6 / len(callers) for name, end in seconds_used(instance).items()
        }
        parts = ", ".join(f"{name} {cost:.0f}" for name, cost in costs.items())
        print(f"{job}: {sum(costs.values()):.0f} µs ({parts})")

    await network.load(network.generate(NETWORK), v)
    await each(v.home, users)
    await report("a warm read", v.home, rng.choices(users, k=20_000))

    sizes = dict(await postgres.fetch(SIZES))
    await report("a post", lambda user: v.post(user, network.some_text(rng)), rng.choices(users, k=POSTS))
    grown = {name: (size - sizes[name]) // POSTS for name, size in await postgres.fetch(SIZES)}
    print("bytes for a post:", {name: size for name, size in grown.items() if size > 0})

    # They are started again with empty memory, and Redis keeps its timelines.
    for name in ("timeline", "home_mixer"):
        (server := psutil.Process(described(instance)["pids"][name])).terminate()
        await asyncio.to_thread(server.wait)
    await v.home(1)
    await report("a viewer's first read from a process", v.home, users)


async def run(instance):
    postgres = await asyncpg.connect(described(instance)["postgres_url"])
    async with instance.async_client(timeout=60) as v:
        await measure(instance, v, postgres)
    await postgres.close()


if __name__ == "__main__":
    # At the planned rate of posts, a remembered first page would last a third of a second.
    with local_instance(split=True, rebuild_rate=100_000, first_page_seconds=0) as started:
        uvloop.run(run(started))
