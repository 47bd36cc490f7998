"""For You through the public API, on a real log of shares: how well first pages recall, and what they cost.

    python benchmarks/for_you.py DATA/engagement.tsv.gz [--cut 0.8] [--untrained]

The log is imported up to the cut, shifted in time so that the cut is now. A post's first event creates it,
and the others are likes. Recall is the share of the next three hours' engagements, by known users with
known posts, that are on their user's first page of 20.
"""

import argparse
import asyncio
import os
import random
import sys
import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import uvloop

import veery.testing
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportLikesRequest, ImportTweetsRequest
from veery_servers.bench.cpu import cpu_used
from veery_servers.peers import Peers
from veery_servers.storage.snowflake import first_id_at

PAGE_SIZE = 20
HORIZON_SECONDS = 3 * 3600
HALF_LIVES_MINUTES = (5, 15, 30, 60, 120, 240, 480, 1440)
VIEWERS, FOLLOWED = 1_000, 300


class Log(NamedTuple):
    #: Rows of seconds before the cut, user and post.
    past: np.ndarray
    #: By user, the posts that they engage with next.
    wanted: dict[int, set[int]]


def split(path, cut):
    events = np.loadtxt(path, np.int64, skiprows=1) + np.array([0, 1, 1])
    events[:, 0] -= events[int(len(events) * cut), 0]
    past, future = events[events[:, 0] < 0], events[(events[:, 0] >= 0) & (events[:, 0] < HORIZON_SECONDS)]
    users, posts, done = set(past[:, 1]), set(past[:, 2]), set(map(tuple, past[:, 1:].tolist()))
    wanted = defaultdict(set)
    for _, user, post in future.tolist():
        if user in users and post in posts and (user, post) not in done:
            wanted[user].add(post)
    return Log(past, wanted)


def recall(log, pages):
    hits = sum(len(posts.intersection(pages[user])) for user, posts in log.wanted.items())
    return hits / sum(map(len, log.wanted.values()))


def popularity_recall(log, minutes):
    seconds, users, posts = log.past.T
    order = np.argsort(-np.bincount(posts, np.exp2(seconds / 60 / minutes)))
    pages = {user: order[~np.isin(order, posts[users == user])][:PAGE_SIZE].tolist() for user in log.wanted}
    return recall(log, pages)


async def load(v, log):
    """Gives the post of each tweet id."""
    peers, now_ms = Peers(v.channel), int(time.time() * 1000)
    users = np.unique(log.past[:, 1]).tolist()
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=users, handles=[""] * len(users)))
    ids, tweets, likes = {}, [], []
    for seconds, user, post in log.past.tolist():
        at_ms = now_ms + seconds * 1000
        if post in ids:
            likes.append((user, ids[post], at_ms))
        else:
            ids[post] = first_id_at(at_ms) + post
            tweets.append((user, f"link {post}", at_ms, ids[post]))
    authors, texts, times, tweet_ids = zip(*tweets, strict=True)
    await peers.tweetypie.ImportTweets(
        ImportTweetsRequest(authors=authors, texts=texts, created_ms=times, ids=tweet_ids)
    )
    for at in range(0, len(likes), 10_000):
        likers, liked, times = zip(*likes[at : at + 10_000], strict=True)
        await peers.tweetypie.ImportLikes(ImportLikesRequest(users=likers, tweets=liked, created_ms=times))
    await v.drain()
    return {tweet_id: post for post, tweet_id in ids.items()}


async def served_recall(v, log, post_of):
    pages = {}
    for user in log.wanted:
        page = await v.for_you(user, page_size=PAGE_SIZE)
        assert not page.degraded
        pages[user] = [post_of[item.id] for item in page.items]
    return recall(log, pages)


async def train(instance):
    """Gives the seconds that it took."""
    began, environment = time.monotonic(), os.environ | {"VEERY_HOME": str(instance.home)}
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "veery_servers.cli", "train", env=environment
    )
    assert await child.wait() == 0
    return time.monotonic() - began


async def with_networks(v, log):
    """The log has no follow graph, so some viewers are given one."""
    dice, (_, users, posts) = random.Random(1), log.past.T
    authors = np.unique(users[np.unique(posts, return_index=True)[1]]).tolist()
    viewers = dice.sample(sorted(set(users.tolist()) - set(authors)), VIEWERS)
    for at in range(0, VIEWERS, 100):
        follows = [
            (each, other) for each in viewers[at : at + 100] for other in dice.sample(authors, FOLLOWED)
        ]
        followers, followees = zip(*follows, strict=True)
        request = ImportFollowsRequest(followers=followers, followees=followees)
        await Peers(v.channel).socialgraph.ImportFollows(request)
    return viewers


async def measure_cost(instance, v, viewers, seconds):
    dice = random.Random(2)

    async def read(due):
        page = await v.for_you(dice.choice(viewers))
        assert (len(page.items), page.degraded) == (PAGE_SIZE, False)
        return time.monotonic() - due

    async def reader(end):
        count = 0
        while time.monotonic() < end:
            await read(0)
            count += 1
        return count

    async def peak():
        return sum(await asyncio.gather(*(reader(time.monotonic() + seconds) for _ in range(8))))

    await peak()
    before = cpu_used(instance)
    pages = await peak()
    spent = (np.subtract(cpu_used(instance), before) / pages * 1000)[:3]
    print(
        "CPU of a first page: {:.1f} ms (servers {:.1f}, Postgres {:.1f}, Valkey {:.1f})".format(
            spent.sum(), *spent
        )
    )
    rate, due, reads = pages / seconds / 2, time.monotonic(), []
    for _ in range(pages):
        due += dice.expovariate(rate)
        await asyncio.sleep(due - time.monotonic())
        reads.append(asyncio.create_task(read(due)))
    median, p99 = np.percentile(await asyncio.gather(*reads), (50, 99)) * 1000
    print(f"Peak {2 * rate:.0f} pages a second; at half of that, p50 {median:.0f} ms and p99 {p99:.0f} ms")


async def main(options):
    log = split(options.log, options.cut)
    best, minutes = max((popularity_recall(log, each), each) for each in HALF_LIVES_MINUTES)
    count = sum(map(len, log.wanted.values()))
    print(f"{len(log.past):,} events before the cut; {count:,} to recall, by {len(log.wanted):,} users")
    print(f"Best decayed popularity ({minutes} minutes): recall {best:.3f}")
    # A viewer is asked more than once, and would otherwise be given their next page.
    with veery.testing.local_instance(served_hours=0) as instance:
        async with instance.async_client() as v:
            post_of = await load(v, log)
            if not options.untrained:
                print(f"Training took {await train(instance):.0f} s")
            served = await served_recall(v, log, post_of)
            print(f"For You: recall {served:.3f}, {served / best:.2f} times popularity's")
            if options.seconds:
                viewers = await with_networks(v, log)
                first = (await v.for_you(viewers[0])).items[0]
                print(
                    "A first item:", (await v.explain(viewers[0], first.id, for_you=True)).verdicts[-1].detail
                )
                await measure_cost(instance, v, viewers, options.seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log")
    parser.add_argument("--cut", type=float, default=0.8, help="the share of events that is imported")
    parser.add_argument("--untrained", action="store_true", help="skip `veery train`")
    parser.add_argument("--seconds", type=float, default=8, help="of each load phase; 0 skips them")
    uvloop.run(main(parser.parse_args()))
