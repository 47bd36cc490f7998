"""Measures the mesh beside stock grpcio, on loopback: `run.py [slow|restart|failing|overload|cpu]...`.

The exit status is 1 if the mesh misses a target.
"""

import asyncio
import contextlib
import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import grpc
import uvloop
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from veery.api.gizmoduck.v1.gizmoduck_pb2 import GetUserRequest
from veery.api.gizmoduck.v1.gizmoduck_pb2_grpc import GizmoduckServiceStub
from veery_mesh import Channel, Cluster, Error, traced

REQUEST = GetUserRequest(id=1)
TOKEN = "t" * 43
STOCK_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.02s",
                "maxBackoff": "1s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}

missed = []


def expect(met, target):
    if not met:
        missed.append(target)


class Replica:
    def __init__(self, behaviour):
        self.behaviour, self.port = behaviour, 0

    async def start(self):
        command = [sys.executable, Path(__file__).with_name("replica.py"), str(self.port), self.behaviour]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)  # noqa: ASYNC220
        self.port = int(await asyncio.to_thread(self.process.stdout.readline))
        self.address = f"127.0.0.1:{self.port}"

    async def stop(self, *, kill):
        (self.process.kill if kill else self.process.terminate)()
        await asyncio.to_thread(self.process.communicate)

    async def calls(self):
        async with grpc.aio.insecure_channel(self.address) as channel:
            return (await GizmoduckServiceStub(channel).GetUser(GetUserRequest(id=0))).user.id


@contextlib.asynccontextmanager
async def replicas(*behaviours):
    running = [Replica(behaviour) for behaviour in behaviours]
    await asyncio.gather(*(replica.start() for replica in running))
    try:
        yield running
    finally:
        await asyncio.gather(*(replica.stop(kill=True) for replica in running))


@contextlib.asynccontextmanager
async def mesh(running, timeout=5.0):
    cluster = Cluster(",".join(replica.address for replica in running), token=TOKEN)
    send = GizmoduckServiceStub(Channel(cluster, timeout=timeout, merge=False)).GetUser
    yield lambda: send(REQUEST)
    await cluster.close()


@contextlib.asynccontextmanager
async def stock(running, timeout=5.0, config=STOCK_CONFIG):
    target = "ipv4:" + ",".join(replica.address for replica in running)
    async with grpc.aio.insecure_channel(target, [("grpc.service_config", json.dumps(config))]) as channel:
        send, metadata = GizmoduckServiceStub(channel).GetUser, (("authorization", f"Bearer {TOKEN}"),)
        yield lambda: send(REQUEST, timeout=timeout, metadata=metadata)


async def offer(call, rate, seconds):
    """Starts calls at a fixed rate, whatever becomes of them. Gives successes' latencies, and failures."""
    latencies, failures, tasks, start = [], 0, [], time.monotonic()

    async def one(due):
        nonlocal failures
        try:
            await call()
            latencies.append(time.monotonic() - due)
        except (Error, grpc.RpcError):
            failures += 1

    for number in range(int(rate * seconds)):
        due = start + number / rate
        if (wait := due - time.monotonic()) > 0.001:
            await asyncio.sleep(wait)
        tasks.append(asyncio.create_task(one(min(due, time.monotonic()))))
    await asyncio.gather(*tasks)
    return latencies, failures


def p99_ms(latencies):
    return statistics.quantiles(latencies, n=100)[98] * 1000 if len(latencies) > 1 else float("nan")


async def slow():
    p99s = []
    async with replicas("quick", "quick", "slow") as running:
        for client in (stock, mesh):
            async with client(running) as call:
                latencies, failures = await offer(call, 500, 15)
            p99s.append(p99_ms(latencies))
            print(
                f"one of three slow    {client.__name__:6} p99 {p99_ms(latencies):6.1f} ms, {failures} failed"
            )
    expect(p99s[0] >= 5 * p99s[1], "a p99 five times lower")


async def restart():
    async def disturb(running):
        for replica, kill in zip(running, (True, False), strict=False):
            await asyncio.sleep(1.5)
            await replica.stop(kill=kill)
            await asyncio.sleep(1)
            await replica.start()

    for client in (stock, mesh):
        async with replicas("quick", "quick", "quick") as running, client(running) as call:
            (latencies, failures), _ = await asyncio.gather(offer(call, 1000, 10), disturb(running))
            print(
                f"killed and restarted {client.__name__:6} {failures} of {len(latencies) + failures} failed"
            )
    expect(not failures, "no failed call")


async def failing():
    for client in (stock, mesh):
        async with replicas("failing", "failing", "failing") as running, client(running) as call:
            _, calls = await offer(call, 500, 10)
            attempts = sum([await replica.calls() for replica in running])
            bound = 1.2 * calls + 100
            print(f"all failing          {client.__name__:6} {attempts} tries of {calls} (bound {bound:.0f})")
    expect(attempts <= bound, "attempts within the budget")


async def overload():
    seconds = 8
    for behaviour in ("cpu", "pool"):
        for client in (stock, mesh):
            async with replicas(behaviour) as running, client(running, timeout=1.0) as call:
                peak = await closed_loop(call, 16, 3) / 3
                for wave in ("first", "second"):
                    start = time.monotonic()
                    latencies, _ = await offer(call, 3 * peak, seconds)
                    share = len(latencies) / (time.monotonic() - start) / peak
                    print(
                        f"3x {behaviour:4} {wave:6} wave  {client.__name__:6} {share:4.0%} of the peak of "
                        f"{peak:.0f}/s succeed, p99 {p99_ms(latencies):.0f} ms"
                    )
                    expect(share > 0.8, f"80% of the peak ({behaviour}, {client.__name__}, {wave} wave)")
                    await offer(call, peak / 2, 2)


async def closed_loop(call, in_flight, seconds):
    done, end = 0, time.monotonic() + seconds

    async def caller():
        nonlocal done
        while time.monotonic() < end:
            await call()
            done += 1

    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return done


async def cpu():
    """Both send the same token and a deadline. The mesh's spans are made but not exported."""
    trace.set_tracer_provider(TracerProvider())

    async def cost(call):
        before = time.process_time()
        calls = await closed_loop(call, 32, 1)
        return (time.process_time() - before) / calls * 1e6

    async with replicas("quick") as running, stock(running, config={}) as bare, mesh(running) as call:

        async def in_trace():
            with traced():
                await call()

        def sampled():
            return in_trace() if random.random() < 0.01 else call()

        pairs = [(await cost(bare), await cost(sampled)) for _ in range(12)][1:]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    added = statistics.median(mine / other for other, mine in pairs) - 1
    print(f"client CPU per call  bare stub {theirs:.0f} us, mesh {ours:.0f} us: {added:+.0%}")
    expect(added < 0.15, "under 15% more CPU")


async def main(names):
    for benchmark in (slow, restart, failing, overload, cpu):
        if not names or benchmark.__name__ in names:
            await benchmark()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1:]))
    sys.exit(f"missed: {'; '.join(missed)}" if missed else 0)
