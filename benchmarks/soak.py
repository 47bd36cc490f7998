"""Makes every kind of call at a steady rate, on a throwaway instance, and follows its memory.

Memory that is still filling up to its bound looks like a leak. So what has a setting is given a small
limit, and what has a fixed bound is filled first.
The exit status is 1 if a call fails, or the servers' memory grows by over 2% in the second half.
"""

import argparse
import asyncio
import contextlib
import io
import random
import sys
from collections import Counter, deque
from statistics import median
from time import monotonic

import httpx
import psutil
import redis
import uvloop
from PIL import Image

import veery
from veery.testing import local_instance
from veery_servers.bench import network
from veery_servers.bench.instance import described
from veery_servers.bench.plan import Plan
from veery_servers.storage.snowflake import first_id_at, now_ms

NETWORK = Plan(users=1_000, follows=30, tweets=2, fanout_limit=200)
LIMITS = {
    "cache_megabytes": 4,
    "timeline_length": 100,
    "fanout_limit": NETWORK.fanout_limit,
    "ranker_tweets": 2_000,
    "ranker_signals": 2_000,
    "for_you_candidates": 200,
    "search_segment_size": 1_024,
    "search_cache_megabytes": 1,
}
# What users bring about, as by liking a tweet that has just been deleted.
REFUSALS = (veery.NotFound, veery.FailedPrecondition, veery.PermissionDenied)
SAMPLES = 60
MOST_GROWTH = 0.02
# Enough for the versions that a cache remembers, the hashtags kept for trends, and the gateway's JSON.
FILLING_TWEETS = 34_000
FILLED_PROFILES = 300


class Mix:
    """Each public method makes one kind of call, or a call and its undoing, as the given user."""

    def __init__(self, instance, v, http, tweets):
        self._instance, self._v, self._http = instance, v, http
        self._rng = random.Random(1)
        self._tweets = deque(tweets, maxlen=500)

    def _user(self, besides=0):
        return (besides + self._rng.randrange(NETWORK.users - 1)) % NETWORK.users + 1

    def _tweet(self):
        return self._rng.choice(self._tweets)

    def _text(self):
        mention = network.handle_of(self._user())
        return f"{network.some_text(self._rng)} #tag{self._rng.randrange(300)} @{mention}"

    async def home(self, user):
        page = await self._v.home(user)
        if self._rng.random() < 0.2:
            await self._v.home(user, page_token=page.next_page_token)
            await self._v.poll_home(user, page.poll_token)

    async def post(self, user):
        referring = self._rng.choice([{}, {}, {"reply_to": self._tweet()}, {"quote": self._tweet()}])
        self._tweets.append((await self._v.post(user, self._text(), **referring)).id)

    async def like(self, user):
        await self._v.like(user, self._tweet())
        await self._v.unlike(user, self._tweet())

    async def retweet(self, user):
        await self._v.retweet(user, self._tweet())
        await self._v.unretweet(user, self._tweet())

    async def other_pages(self, user):
        await self._v.user_timeline(user, self._user())
        await self._v.mentions(user)
        await self._v.conversation(user, self._tweet())
        await self._v.get_tweets(user, [self._tweet() for _ in range(10)])
        await self._v.followers(user)
        await self._v.following(user)
        await self._v.explain(user, self._tweet())

    async def for_you(self, user):
        shown = [item.tweet.id for item in (await self._v.for_you(user)).items]
        if shown:
            await self._v.record_signals(user, impressions=shown, clicks=shown[:1])

    async def search(self, user):
        query = self._rng.choice(["thrush river", f"#tag{self._rng.randrange(300)}", '"at dusk" -home'])
        await self._v.search(user, query, order=self._rng.choice(["latest", "relevance"]))
        await self._v.search_users(user, f"user{self._rng.randrange(100)}")
        await self._v.trends()

    async def lifecycle(self, user):
        tweet = (await self._v.post(user, self._text())).id
        await self._v.edit(user, tweet, self._text())
        for change in (self._v.delete_tweet, self._v.undelete_tweet, self._v.purge_tweet):
            await change(user, tweet)

    async def graph(self, user):
        v, other = self._v, self._user(user)
        for change in self._rng.choice([(v.follow, v.unfollow), (v.block, v.unblock), (v.mute, v.unmute)]):
            await change(user, other)

    async def account(self, user):
        await self._v.create_user(f"u{self._rng.getrandbits(48):x}")
        await self._v.mute_word(user, "river")
        await self._v.unmute_word(user, "river")
        for protected in (True, False):
            await self._v.update_user(user, protected=protected)

    async def media(self, user):
        Image.frombytes("RGB", (64, 64), self._rng.randbytes(3 * 64 * 64)).save(file := io.BytesIO(), "JPEG")
        media = await self._v.upload_media(user, file.getvalue())
        await self._v.post(user, self._text(), media_ids=[media.id])
        await self._v.read_media(user, media.id)

    async def session(self, user):
        """A new token and connection, and streams that are abandoned."""
        token = await self._v.create_token(user)
        async with self._instance.async_client(token=token) as own:
            poll_token = (await own.home(user)).poll_token
            await own.post(user, self._text())
            for stream in (own.watch_home(user, poll_token), self._v.events()):
                async with contextlib.aclosing(stream):
                    await anext(stream)

    async def http(self, user):
        headers = {"authorization": f"Bearer {await self._v.create_token(user)}"}
        (await self._http.post("/tweets", json={"text": self._text()}, headers=headers)).raise_for_status()
        (await self._http.get("/timeline", headers=headers)).raise_for_status()

    async def mistake(self, user):
        with contextlib.suppress(veery.InvalidArgument):
            await self._v.home(user, page_token=f"{self._rng.random()}")


WEIGHTS = {Mix.home: 50, Mix.post: 15, Mix.like: 8, Mix.retweet: 3} | dict.fromkeys(
    [Mix.other_pages, Mix.for_you, Mix.search, Mix.graph, Mix.http], 2
)
WEIGHTS |= dict.fromkeys([Mix.lifecycle, Mix.account, Mix.media, Mix.session, Mix.mistake], 1)


async def fill(v, http):
    rng, start = random.Random(3), now_ms() - FILLING_TWEETS
    posts = [
        network.Post(
            number % NETWORK.users + 1,
            f"{network.some_text(rng)} #tag{rng.randrange(300)} #tag{rng.randrange(300)}",
            start + number,
            first_id_at(start + number),
        )
        for number in range(FILLING_TWEETS)
    ]
    for at in range(0, FILLING_TWEETS, 500):
        # Large batches would leave free memory behind, in which a leak could hide.
        await network.load(network.Network({}, posts[at : at + 500]), v)
        await v.drain()
    headers = {"authorization": f"Bearer {await v.create_token(1)}"}
    for user in range(1, FILLED_PROFILES + 1):
        (await http.get(f"/users/{user}/tweets?page_size=50", headers=headers)).raise_for_status()


async def soak(instance, options):
    details = described(instance)
    servers, valkey = psutil.Process(instance.pid), redis.from_url(details["redis_url"])
    rng, outcomes, megabytes = random.Random(2), Counter(), []
    http = httpx.AsyncClient(base_url=f"http://{details['http_address']}", timeout=30, trust_env=False)
    async with instance.async_client(timeout=30) as v, http:
        await network.load(generated := network.generate(NETWORK), v)
        await fill(v, http)
        mix = Mix(instance, v, http, [post.id for post in generated.posts])

        async def caller(end):
            due = monotonic()
            while due < end:
                (kind,) = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
                try:
                    await asyncio.wait_for(kind(mix, rng.randint(1, NETWORK.users)), 60)
                    outcomes["done"] += 1
                except REFUSALS:
                    outcomes["refused"] += 1
                except (veery.Error, httpx.HTTPError, TimeoutError) as error:
                    outcomes["failed"] += 1
                    print(f"{kind.__name__} failed: {error!r}")
                due = max(monotonic(), due + rng.expovariate(options.rate / options.callers))
                await asyncio.sleep(min(due, end) - monotonic())

        print("minutes  actions  servers MB  files  threads  Valkey MB")
        start = monotonic()
        for sample in range(1, SAMPLES + 1):
            minutes = options.minutes * sample / SAMPLES
            await asyncio.gather(*(caller(start + 60 * minutes) for _ in range(options.callers)))
            megabytes.append(servers.memory_info().rss / 1e6)
            print(
                f"{minutes:7.1f}{outcomes.total():9,}{megabytes[-1]:12.1f}{servers.num_fds():7}"
                f"{servers.num_threads():9}{valkey.info('memory')['used_memory'] / 1e6:11.1f}",
                flush=True,
            )
    halfway, last = median(megabytes[SAMPLES // 2 - 3 : SAMPLES // 2 + 2]), median(megabytes[-5:])
    print(f"{dict(outcomes)}; the servers took {halfway:.1f} MB halfway and {last:.1f} MB at the end")
    return not outcomes["failed"] and last < halfway * (1 + MOST_GROWTH)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=40, help="actions a second, each of a few calls")
    parser.add_argument("--callers", type=int, default=8)
    given = parser.parse_args()
    with local_instance(**LIMITS) as started:
        sys.exit(not uvloop.run(soak(started, given)))
