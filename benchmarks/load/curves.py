"""Plots read latency against offered load, for Veery and two baselines. It needs matplotlib.

python -m benchmarks.load.curves docs/images/load.png
"""

import asyncio
import multiprocessing
import sys

import uvloop
from matplotlib import pyplot, ticker

import veery
from benchmarks.load import baselines
from benchmarks.load.network import generated, warmed
from veery_servers.bench import network
from veery_servers.bench.instance import described, started
from veery_servers.bench.report import Latency

RATES = (125, 250, 500, 750, 1_000, 1_500, 2_000, 3_000, 4_000, 6_000, 8_000)
SECONDS = 3
SATURATED_MS = 250


async def curve(name, client, plan, model):
    traffic, points = await warmed(client, plan, model), {}
    for rate in RATES:
        points[rate] = reads = Latency.of((await traffic.open_loop(SECONDS, rate)).reads)
        print(
            f"{name}: {rate:,}/s, p50 {reads.p50_ms} ms, p99 {reads.p99_ms} ms, {traffic.wrong} wrong",
            flush=True,
        )
        if traffic.wrong or reads.p50_ms > SATURATED_MS:
            break
    return points


async def measure(instance, plan, model):
    async with instance.async_client() as client:
        await network.load(model, client)
        curves = {"Veery": await curve("Veery", client, plan, model)}
    spawning = multiprocessing.get_context("spawn")
    for name, design in {"textbook": baselines.Textbook, "SQL join": baselines.Join}.items():
        ports = spawning.Queue()
        server = spawning.Process(target=baselines.serve, args=(design, described(instance), model, ports))
        server.start()
        try:
            address = f"127.0.0.1:{await asyncio.to_thread(ports.get, timeout=300)}"
            async with veery.AsyncClient(address, token="unused", coalesce=False) as client:
                curves[name] = await curve(name, client, plan, model)
        finally:
            server.kill()
    return curves


def plot(curves, path):
    _, axes = pyplot.subplots(figsize=(8, 4), layout="constrained")
    for name, points in curves.items():
        (line,) = axes.loglog(
            list(points), [each.p50_ms for each in points.values()], "o-", label=f"{name}, p50"
        )
        p99 = [each.p99_ms for each in points.values()]
        axes.loglog(list(points), p99, "--", color=line.get_color(), label=f"{name}, p99")
    axes.set(xlabel="calls offered a second", ylabel="read latency, ms", xticks=[125 << n for n in range(7)])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter="{x:,.0f}", minor_formatter=ticker.NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    pyplot.savefig(path, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    (path,) = sys.argv[1:]
    plan, model = generated(users=3_000, follows=200, tweets=7)
    with started(plan) as running:
        plot(uvloop.run(measure(running, plan, model)), path)
