"""Makes the calls, in a closed loop or at a fixed rate, and times them."""

import asyncio
import random
from array import array
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from time import perf_counter

import veery
from veery_servers.bench.checker import Checker, WrongReply
from veery_servers.bench.network import some_text
from veery_servers.bench.plan import PAGE_SIZE, READS_PER_POST, Plan

_FAULTS_KEPT = 10
_MOST_IN_FLIGHT = 2_000
# The loop's timers count in whole milliseconds, and a shorter sleep would spin.
_SHORTEST_SLEEP = 0.001


class Timings:
    """Seconds that each correct call took."""

    def __init__(self) -> None:
        self.reads = array("d")
        self.posts = array("d")
        self.likes = array("d")
        self.follows = array("d")


class Traffic:
    def __init__(self, client: veery.AsyncClient, checker: Checker, plan: Plan) -> None:
        self._client = client
        self._checker = checker
        self._users = plan.users
        self._plan = plan
        self._rng = random.Random(plan.seed)
        self._turn = 0
        self.checked = 0
        self.wrong = 0
        self.first_faults: list[str] = []

    async def read_each(self, viewers: Iterable[int], concurrency: int) -> None:
        remaining = iter(viewers)

        async def caller() -> None:
            for viewer in remaining:
                await self._checked(self._read(viewer, perf_counter(), Timings()))

        await asyncio.gather(*(caller() for _ in range(concurrency)))

    async def closed_loop(self, seconds: float, concurrency: int) -> Timings:
        """Each caller makes its next call when its last one returns."""
        timings, end = Timings(), perf_counter() + seconds
        self._turn = 0

        async def caller() -> None:
            while (now := perf_counter()) < end:
                await self._checked(self._call(now, timings))

        await asyncio.gather(*(caller() for _ in range(concurrency)))
        return timings

    async def open_loop(self, seconds: float, rate: int) -> Timings:
        """Latency counts from when a call was due, so a stall is charged to every call that it delays."""
        timings, room, start = Timings(), asyncio.Semaphore(_MOST_IN_FLIGHT), perf_counter()
        self._turn = 0
        async with asyncio.TaskGroup() as calls:
            # A rate far past the peak would otherwise take as long as its backlog.
            with suppress(TimeoutError):
                async with asyncio.timeout(2 * seconds + 10):
                    for index in range(max(1, round(seconds * rate))):
                        due_at = start + index / rate
                        while (wait := due_at - perf_counter()) > 0:  # noqa: ASYNC110
                            await asyncio.sleep(max(wait, _SHORTEST_SLEEP))
                        await room.acquire()
                        call = calls.create_task(self._checked(self._call(due_at, timings)))
                        call.add_done_callback(lambda _: room.release())
        return timings

    def _next_call(self) -> tuple[int, str | None]:
        """A user, and the text to post unless the call is a read."""
        text = None if self._turn % (READS_PER_POST + 1) else some_text(self._rng)
        self._turn += 1
        return self._any_user(), text

    async def _call(self, since: float, timings: Timings) -> None:
        """A like or a follow takes the place of a read, unless it would not be new."""
        (user, text), checker, plan = self._next_call(), self._checker, self._plan
        draw = self._rng.random() if plan.like_share or plan.follow_share else 0.5
        if text is not None:
            with checker.posting(user, text):
                tweet = await self._client.post(user, text)
                took = perf_counter() - since
                checker.acknowledge(user, text, tweet)
            timings.posts.append(took)
        elif draw < plan.like_share and (tweet_id := checker.begin_like(user)):
            await self._client.like(user, tweet_id)
            timings.likes.append(perf_counter() - since)
            checker.acknowledge_like(user, tweet_id)
        elif draw > 1 - plan.follow_share and checker.begin_follow(user, other := self._any_user()):
            response = await self._client.follow(user, other)
            took = perf_counter() - since
            checker.acknowledge_follow(user, other, response.pending)
            timings.follows.append(took)
        else:
            await self._read(user, since, timings)

    def _any_user(self) -> int:
        return self._rng.randint(1, self._users)

    async def _read(self, user: int, since: float, timings: Timings) -> None:
        due, likes_due = self._checker.due(user), self._checker.likes_due(user)
        page = await self._client.home(user, page_size=PAGE_SIZE)
        took = perf_counter() - since
        self._checker.check(user, due, page, likes_due)
        timings.reads.append(took)

    async def _checked(self, call: Awaitable[None]) -> None:
        self.checked += 1
        try:
            await call
        except (WrongReply, veery.Error) as fault:
            self.wrong += 1
            if len(self.first_faults) < _FAULTS_KEPT:
                self.first_faults.append(str(fault))
