"""Imports made-up follows and tweets with `veery import`, while viewers read their feeds.

It then times a start of the instance with all that stored.

python benchmarks/importing.py --follows 10000000 --tweets 1000000
"""

import asyncio
import random
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import psutil
import uvloop

import veery.testing
from veery_servers.bench.cpu import cpu_used

FOLLOWS_EACH = 100
VIEWERS = 200
WORDS = [f"w{number:x}ord" for number in range(5_000)]


def write_follows(path, users, shuffled):
    """A few accounts are followed by many. Each followee is drawn from its own band, so none repeats."""
    dice = np.random.default_rng(1)
    bands = np.arange(FOLLOWS_EACH + 1) + (
        np.linspace(0, 1, FOLLOWS_EACH + 1) ** 3 * (users - FOLLOWS_EACH - 1)
    )
    bands = bands.astype(np.int64) + 1
    followees = dice.integers(bands[:-1], bands[1:], (users, FOLLOWS_EACH))
    followers = np.arange(1, users + 1).repeat(FOLLOWS_EACH)
    followees = np.where(followees.ravel() == followers, users, followees.ravel())
    order = dice.permutation(len(followers)) if shuffled else np.arange(len(followers))
    with path.open("w") as file:
        file.write("follower,followee\n")
        for part in np.array_split(order, len(order) // 100_000 + 1):
            file.writelines(map("{},{}\n".format, followers[part].tolist(), followees[part].tolist()))


def write_tweets(path, users, count, replies):
    dice, start = random.Random(1), 1_700_000_000
    with path.open("w") as file:
        file.write("author,text,created_at" + (",id,reply_to\n" if replies else "\n"))
        for number in range(1, count + 1):
            text = " ".join(dice.choices(WORDS, k=12)) + (" #tag" if number % 10 == 0 else "")
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(start + number))
            parent = dice.randrange(1, number) if number > 1 and dice.random() < replies else ""
            file.write(
                f"{dice.randint(1, users)},{text},{when}" + (f",{number},{parent}\n" if replies else "\n")
            )


async def read_feeds(v, per_second, waits):
    """Reads start on a schedule, and a wait counts from when its read was due."""

    async def read(due):
        await v.home(random.randint(1, VIEWERS))
        waits.append(time.monotonic() - due)

    due = time.monotonic()
    async with asyncio.TaskGroup() as reads:
        while True:
            reads.create_task(read(due))
            due += 1 / per_second
            await asyncio.sleep(due - time.monotonic())


async def run_import(instance, *arguments):
    """Gives its CPU seconds, and its and the server's peak memory in bytes."""
    command = "-m", "veery_servers.cli", "import", *arguments, "--home", instance.home
    child = await asyncio.create_subprocess_exec(sys.executable, *command, stdout=asyncio.subprocess.DEVNULL)
    processes, peaks, cpu = [psutil.Process(child.pid), psutil.Process(instance.pid)], [0, 0], 0
    while child.returncode is None:
        with suppress(psutil.NoSuchProcess):
            peaks = [max(peak, each.memory_info().rss) for peak, each in zip(peaks, processes, strict=True)]
            cpu = sum(processes[0].cpu_times()[:2])
        await asyncio.sleep(0.05)
    if child.returncode:
        raise click.ClickException("the import failed")
    return cpu, *peaks


async def measure(instance, v, reads, rows, kind, *arguments):
    waits, before, began = [], cpu_used(instance), time.monotonic()
    reading = asyncio.create_task(read_feeds(v, reads, waits))
    cpu, importer_bytes, server_bytes = await run_import(instance, kind, *arguments)
    seconds, after = time.monotonic() - began, cpu_used(instance)
    reading.cancel()
    with suppress(asyncio.CancelledError):
        await reading
    cuts = statistics.quantiles(waits, n=100, method="inclusive")
    print(f"{kind}: {rows:,} in {seconds:.1f} s, {rows / seconds:,.0f} a second")
    used = cpu, after.servers - before.servers, after.postgres - before.postgres
    importer, servers, postgres = (each / rows * 1e6 for each in used)
    print(f"  CPU us a row: importer {importer:.1f}, servers {servers:.1f}, Postgres {postgres:.1f}")
    print(f"  peak MB: importer {importer_bytes / 1e6:.0f}, servers {server_bytes / 1e6:.0f}")
    print(
        f"  {len(waits):,} live reads: p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms", flush=True
    )


async def time_a_start(instance, v):
    await asyncio.to_thread(instance.stop)
    began = time.monotonic()
    await asyncio.to_thread(instance.start)
    print(f"started again in {time.monotonic() - began:.1f} s")
    for name, page in {"feed": lambda: v.home(1), "search": lambda: v.search(1, WORDS[0])}.items():
        found = await page()
        seconds = time.monotonic() - began
        print(f"  a {name} of {len(found.items)} after {seconds:.1f} s; degraded: {found.degraded}")


async def run(folder, users, tweets, replies, reads):
    with veery.testing.local_instance() as instance:
        await run_import(instance, "users", folder / "users.csv")
        async with instance.async_client(timeout=600) as v:
            await measure(instance, v, reads, users * FOLLOWS_EACH, "follows", folder / "follows.csv")
            options = ["--external-tweets"] if replies else []
            await measure(instance, v, reads, tweets, "tweets", folder / "tweets.csv", *options)
            began = time.monotonic()
            await v.drain()
            print(f"  delivered and indexed {time.monotonic() - began:.0f} s later")
            await time_a_start(instance, v)


@click.command(help=__doc__)
@click.option("--follows", type=click.IntRange(VIEWERS * FOLLOWS_EACH), default=2_000_000, show_default=True)
@click.option("--tweets", type=click.IntRange(1), default=300_000, show_default=True)
@click.option("--shuffled", is_flag=True, help="Follows come in no order, rather than by follower.")
@click.option("--replies", default=0.0, help="The share of tweets that are replies, by external ids.")
@click.option("--reads", default=50, show_default=True, help="Live reads a second.")
def main(follows, tweets, shuffled, replies, reads):
    users = follows // FOLLOWS_EACH
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "users.csv").write_text("id,handle\n" + "".join(f"{n},u{n}\n" for n in range(1, users + 1)))
        write_follows(folder / "follows.csv", users, shuffled)
        write_tweets(folder / "tweets.csv", users, tweets, replies)
        uvloop.run(run(folder, users, tweets, replies, reads))


if __name__ == "__main__":
    main()
