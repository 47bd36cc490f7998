"""Users who post, delete, follow, mute, block and read, and record it all in a history."""

import asyncio
import itertools
import random
from collections import Counter, defaultdict
from math import inf
from time import monotonic

import veery
from benchmarks.faults.history import History, Post, Read, Write

AUTHORS = range(1, 7)
VIEWERS = range(101, 113)
_PASSING = (veery.Unavailable, veery.DeadlineExceeded, veery.ResourceExhausted)
_ATTEMPTS = 30


class Traffic:
    """Authors and viewers each make one call at a time. Readers keep their pace whatever is slow."""

    def __init__(self, client):
        self.history = History()
        #: Calls are counted under the phase in which they began.
        self.phase = "set-up"
        self.calls, self.failures, self.slowest = Counter(), Counter(), defaultdict(float)
        #: Errors that no fault excuses.
        self.surprises = Counter()
        self.stopping = False
        self._v, self._request_ids = client, map(str, itertools.count())

    async def set_up(self):
        for user in (*AUTHORS, *VIEWERS):
            await self._write([], self._v.create_user, f"user{user}", id=user)
        # The last author has too many followers to be pushed.
        for viewer, author in itertools.product(VIEWERS, AUTHORS):
            if author == AUTHORS[-1] or (viewer + author) % 2:
                await self._write([(("follows", viewer, author), True)], self._v.follow, viewer, author)

    async def run(self):
        async with asyncio.TaskGroup() as group:
            for author in AUTHORS:
                group.create_task(self._tweet(author, random.Random(author)))
            for viewer in VIEWERS:
                group.create_task(self._relate(viewer, random.Random(viewer)))
            dice = random.Random(0)
            while not self.stopping:
                surface = dice.choice(["home", "home", "home", "profile", "search"])
                group.create_task(self._read(surface, dice.choice(VIEWERS), dice.choice(AUTHORS)))
                await asyncio.sleep(0.03)

    async def audit(self):
        """Reads every feed and profile to its end."""
        walks = [("home", viewer, 0, self._v.iter_home(viewer, page_size=200)) for viewer in VIEWERS]
        walks += [
            ("profile", each, each, self._v.iter_user_timeline(each, each, page_size=200)) for each in AUTHORS
        ]
        for *asked, walk in walks:
            began, shown = monotonic(), [_post_in(item) async for item in walk]
            self.history.reads.append(Read(*asked, began, monotonic(), shown, 0))

    async def _tweet(self, author, dice):
        live = []
        for number in itertools.count():
            if self.stopping:
                return
            if live and dice.random() < 0.25:
                post = live.pop(-dice.randint(1, min(3, len(live))))
                await self._write([(("live", post.text), False)], self._v.delete_tweet, author, post.id)
            else:
                text = f"word{author} number{number}"
                if tweet := await self._write([(("live", text), True)], self._v.post, author, text):
                    live.append(Post(tweet.id, author, text))
                    self.history.posts.append(live[-1])
            await asyncio.sleep(dice.uniform(0, 0.6))

    async def _relate(self, viewer, dice):
        v = self._v
        while not self.stopping:
            author = dice.choice([each for each in AUTHORS if (viewer + each) % 2])
            follows, mutes, blocked = ((name, viewer, author) for name in ("follows", "mutes", "blocked"))
            follow = [(follows, True)], v.follow, viewer, author
            for step in dice.choice(
                [
                    [([(follows, False)], v.unfollow, viewer, author), follow],
                    [([(mutes, True)], v.mute, viewer, author), ([(mutes, False)], v.unmute, viewer, author)],
                    [
                        ([(blocked, True), (follows, False)], v.block, author, viewer),
                        ([(blocked, False)], v.unblock, author, viewer),
                        follow,
                    ],
                ]
            ):
                await self._write(*step)
                await asyncio.sleep(dice.uniform(0, 2))

    async def _write(self, facts, method, *args, **options):
        began, request_id = monotonic(), next(self._request_ids)
        for _ in range(_ATTEMPTS):
            result = await self._call(method(*args, **options, request_id=request_id))
            if not isinstance(result, _PASSING):
                break
            await asyncio.sleep(0.2)
        refused = isinstance(result, veery.Error)
        for fact, value in facts:
            self.history.facts[fact].append(Write(began, inf if refused else monotonic(), value))
        return None if refused else result

    async def _read(self, surface, viewer, author):
        method, *args = {
            "home": (self._v.home,),
            "profile": (self._v.user_timeline, author),
            "search": (self._v.search, f"word{author}"),
        }[surface]
        began, page = monotonic(), await self._call(method(viewer, *args))
        if not isinstance(page, veery.Error):
            shown = list(map(_post_in, page.items))
            floor = min((post.id for post in shown), default=inf) if page.next_page_token else 0
            # Only a search may lack a partition, and say so.
            floor = inf if page.degraded and surface == "search" else floor
            self.history.reads.append(Read(surface, viewer, author, began, monotonic(), shown, floor))

    async def _call(self, call):
        """Gives its result or its error."""
        phase, began = self.phase, monotonic()
        try:
            result = await call
        except veery.Error as error:
            result = error
            if not isinstance(error, _PASSING):
                self.surprises[f"{phase}: {error}"] += 1
        self.calls[phase] += 1
        self.failures[phase] += isinstance(result, veery.Error) or getattr(result, "degraded", False)
        self.slowest[phase] = max(self.slowest[phase], monotonic() - began)
        return result


def _post_in(item):
    return Post(item.id, item.tweet.author_id, item.tweet.text)
