"""Two kinds of peak, on a throwaway instance.
The exit status is 1 if a reply is wrong, a post is lost, or the spike takes reads' p99 to 200 ms.

python benchmarks/spike.py posts   posts come 25 times as fast for 10 s, while reads go on
python benchmarks/spike.py fame    an account with a million followers posts
"""

import argparse
import asyncio
import gc
import random
import sys
from dataclasses import replace
from time import perf_counter
from urllib.request import urlopen

import numpy as np
import uvloop

from veery.testing import local_instance
from veery_servers.bench import network
from veery_servers.bench.checker import Checker
from veery_servers.bench.instance import described
from veery_servers.bench.plan import READS_PER_POST, Plan
from veery_servers.bench.traffic import Traffic

FOLD, SECONDS = 25, 10
SLOWEST_P99 = 0.2
NETWORK = Plan(users=3_000, follows=60, tweets=10, fanout_limit=500, seconds=SECONDS, concurrency=32)
FAMOUS, ORDINARY = 1, 2
ROUNDS = 50


class OnlyPosts(Traffic):
    def _next_call(self):
        return self._rng.randint(1, self._users), network.some_text(self._rng)


class Recorder(Checker):
    def __init__(self, generated):
        super().__init__(generated)
        self.accepted = {}

    def acknowledge(self, author, text, tweet):
        super().acknowledge(author, text, tweet)
        self.accepted[tweet.id] = author


def milliseconds(seconds):
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(seconds, [50, 99]) * 1000)


def backlog(instance):
    (replica,) = described(instance)["replicas"]["fanout"]
    with urlopen(f"http://{replica['metrics_address']}/metrics") as lines:
        return next(float(line.split()[1]) for line in lines if line.startswith(b"veery_fanout_lag_events"))


async def posts(v, instance, options):
    await network.load(generated := network.generate(NETWORK), v)
    checker = Recorder(generated)
    usual, extra = Traffic(v, checker, NETWORK), OnlyPosts(v, checker, replace(NETWORK, seed=2))
    gc.freeze()
    await usual.read_each(generated.followees, NETWORK.concurrency)
    await v.drain()

    def report(phase, reads, made):
        print(f"{phase}: {len(reads):,} reads, {milliseconds(reads)}; ", end="")
        print(f"{len(made):,} posts, {milliseconds(made)}")

    calm = await usual.open_loop(SECONDS, options.rate)
    report("before", calm.reads, calm.posts)
    more = round((FOLD - 1) * options.rate / (READS_PER_POST + 1))
    during, spike = await asyncio.gather(
        usual.open_loop(SECONDS, options.rate), extra.open_loop(SECONDS, more)
    )
    report("during", during.reads, during.posts + spike.posts)
    ended = perf_counter()
    while backlog(instance) and perf_counter() < ended + 60:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    left = backlog(instance)
    print(f"Fanout's backlog was {left:.0f} events {perf_counter() - ended:.1f} s later")

    await usual.read_each(generated.followees, NETWORK.concurrency)
    ids, lost = list(checker.accepted), set()
    for at in range(0, len(ids), 1_000):
        some = ids[at : at + 1_000]
        lost |= {each for each, tweet in zip(some, await v.get_tweets(1, some), strict=True) if not tweet}
    for viewer in range(1, NETWORK.users, 30):
        due = {each for each, author in checker.accepted.items() if author in generated.followees[viewer]}
        lost |= due - {item.id async for item in v.iter_home(viewer, page_size=200)}
    faults = usual.first_faults + extra.first_faults
    print(f"{usual.wrong + extra.wrong} calls failed or were wrong; {len(lost)} of {len(ids):,} posts lost")
    if np.percentile(during.reads, 99) >= SLOWEST_P99:
        faults.append("reads were too slow during the spike")
    return not (faults or lost or left) or print(*faults, sep="\n")


async def fame(v, _, options):
    followers = range(3, 3 + options.followers)
    only_famous = {FAMOUS}
    followees = dict.fromkeys(followers, only_famous) | {FAMOUS: {ORDINARY}, ORDINARY: set()}
    await network.load(network.Network(followees, []), v)
    await v.drain()
    print(f"{(await v.get_user(FAMOUS)).follower_count:,} followers")
    rng, took, missed, reads = random.Random(1), {ORDINARY: [], FAMOUS: []}, 0, 0
    regulars = rng.choices(followers, k=100)
    for _ in range(ROUNDS):
        for author, times in took.items():
            began = perf_counter()
            tweet = await v.post(author, network.some_text(rng))
            times.append(perf_counter() - began)
        # Some have a cached timeline, and some read for the first time.
        pages = await asyncio.gather(*map(v.home, regulars + rng.choices(followers, k=100)))
        missed += sum([item.id for item in page.items[:1]] != [tweet.id] for page in pages)
        reads += len(pages)
    print(f"its posts: {milliseconds(took[FAMOUS])}; with one follower: {milliseconds(took[ORDINARY])}")
    print(f"{missed} of {reads:,} next reads lacked the post")
    return not missed


async def run(instance, options):
    async with instance.async_client(timeout=60) as v:
        return await {"posts": posts, "fame": fame}[options.peak](v, instance, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peak", choices=["posts", "fame"])
    parser.add_argument("--rate", type=int, default=1_020, help="calls a second before the spike")
    parser.add_argument("--followers", type=int, default=1_000_000)
    given = parser.parse_args()
    settings = (
        {"fanout_limit": NETWORK.fanout_limit, "rebuild_rate": 100_000} if given.peak == "posts" else {}
    )
    with local_instance(**settings) as started:
        sys.exit(not uvloop.run(run(started, given)))
