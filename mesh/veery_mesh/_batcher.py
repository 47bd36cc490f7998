"""Gathers concurrent work into batches, by capping the batches in flight.

An idle batcher sends at once, and a busy one gathers while it waits. With `linger`, a batch that would
overlap another first waits for that one to return, and so takes in its callers' next calls too. If work
`trickles` in, as a gRPC server's calls do at about one per loop tick, any batch that follows concurrent
callers waits for more. A wait ends when the batch is full. Its limit grows with the last batch, up to
`linger`, so latency is traded for CPU only as far as the load calls for.

A batch runs until the latest of its callers' deadlines. It has at most one traced caller, and runs
in that trace.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context, copy_context
from typing import Generic, TypeVar

from veery_mesh._deadline import deadline
from veery_mesh._errors import Internal, ResourceExhausted
from veery_mesh._tasks import detach
from veery_mesh._tracing import is_traced

Item = TypeVar("Item")
Result = TypeVar("Result")

_LINGER_PER_CALLER = 0.0005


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
        trickles: bool = False,
    ) -> None:
        self._run = run
        self._max_size = max_size
        self._max_in_flight = max_in_flight
        self._max_waiting = max_waiting
        self._linger = linger
        self._trickles = trickles
        self._waiting: deque[tuple[Item, asyncio.Future[Result], float, Context | None]] = deque()
        self._in_flight = 0
        self._gathering = False
        self._crowd = 0
        self._enough = asyncio.Event()

    def submit(self, item: Item) -> asyncio.Future[Result]:
        if len(self._waiting) >= self._max_waiting:
            raise ResourceExhausted(f"{self._max_waiting:,} calls are waiting already", "OVERLOADED")
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future, deadline.get(), copy_context() if is_traced() else None))
        if len(self._waiting) == self._max_size:
            self._enough.set()
        self._start_batch()
        return future

    def _start_batch(self) -> None:
        if self._waiting and not self._gathering and self._in_flight < self._max_in_flight:
            self._gathering = True
            detach(self._send(), Context())

    def _take(self) -> tuple[list[Item], list[asyncio.Future[Result]], float, Context | None]:
        items: list[Item] = []
        futures, latest, trace, waiting = [], 0.0, None, self._waiting
        while (
            waiting and len(items) < self._max_size and not (trace is not None and waiting[0][3] is not None)
        ):
            item, future, ends, context = waiting.popleft()
            if not future.cancelled():
                items.append(item)
                futures.append(future)
                latest = max(latest, ends)
                if context is not None:
                    trace = context
        return items, futures, latest, trace

    async def _send(self) -> None:
        expects_more = self._in_flight or (self._trickles and self._crowd > 1)
        if self._linger and expects_more and len(self._waiting) < self._max_size:
            self._enough.clear()
            longest = min(self._linger, max(self._crowd, 2) * _LINGER_PER_CALLER)
            timer = asyncio.get_running_loop().call_later(longest, self._enough.set)
            await self._enough.wait()
            timer.cancel()
        items, futures, latest, trace = self._take()
        self._crowd = len(items) + self._in_flight
        self._gathering = False
        self._in_flight += 1
        self._start_batch()
        results: Sequence[Result | Exception]
        try:
            running = self._run_until(items, latest)
            results = await (running if trace is None else detach(running, trace))
        except Exception as error:
            results = [error] * len(items)
        except asyncio.CancelledError:
            for future in futures:
                future.cancel()
            raise
        finally:
            self._in_flight -= 1
            self._crowd += len(self._waiting)
            self._start_batch()
        for future, result in zip(futures, results, strict=True):
            if future.done():
                continue
            if isinstance(result, Exception):
                future.set_exception(result)
            else:
                future.set_result(result)
        if not self._trickles:
            # After the results, so that their callers run first.
            self._enough.set()

    async def _run_until(self, items: list[Item], ends: float) -> Sequence[Result | Exception]:
        deadline.set(ends)
        results = await self._run(items) if items else ()
        if len(results) != len(items):
            raise Internal(f"a batch of {len(items)} was given {len(results)} results")
        return results
