"""Gathers concurrent work into batches, by capping the batches in flight.

An idle batcher sends at once, and a busy one gathers while it waits. Work that trickles in, as a
gRPC server's calls do at about one per loop tick, gathers too little that way: with `linger`, a
batcher that has just seen concurrent callers also waits that long before it sends.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from veery_mesh._errors import ResourceExhausted
from veery_mesh._tasks import detach

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """`run` takes a batch and gives, for each item, its result or the exception to raise for it."""

    def __init__(
        self,
        run: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]],
        *,
        max_size: int,
        max_in_flight: int = 1,
        max_waiting: int = 10_000,
        linger: float = 0.0,
    ) -> None:
        self._run = run
        self._max_size = max_size
        self._max_in_flight = max_in_flight
        self._max_waiting = max_waiting
        self._linger = linger
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._in_flight = 0
        self._gathering = False
        self._crowded = False

    def submit(self, item: Item) -> asyncio.Future[Result]:
        if len(self._waiting) >= self._max_waiting:
            raise ResourceExhausted(f"{self._max_waiting:,} calls are waiting already", "OVERLOADED")
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        self._start_batch()
        return future

    def _start_batch(self) -> None:
        if self._waiting and not self._gathering and self._in_flight < self._max_in_flight:
            self._gathering = True
            detach(self._send())

    async def _send(self) -> None:
        waiting = self._waiting
        if self._linger and (self._crowded or self._in_flight) and len(waiting) < self._max_size:
            await asyncio.sleep(self._linger)
        taken = [waiting.popleft() for _ in range(min(len(waiting), self._max_size))]
        batch = [entry for entry in taken if not entry[1].cancelled()]
        self._crowded = len(batch) > 1 or bool(self._in_flight)
        self._gathering = False
        self._in_flight += 1
        self._start_batch()
        results: Sequence[Result | Exception]
        try:
            results = await self._run([item for item, _ in batch]) if batch else ()
        except Exception as error:
            results = [error] * len(batch)
        except asyncio.CancelledError:
            for _, future in batch:
                future.cancel()
            raise
        finally:
            self._in_flight -= 1
            self._crowded |= bool(waiting)
            self._start_batch()
        for (_, future), result in zip(batch, results, strict=True):
            if future.done():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
