"""Backup requests: a call that is slower than nearly all others is sent to a second endpoint too."""

import asyncio
from collections import deque
from contextvars import copy_context
from math import inf
from time import monotonic
from typing import Any

from veery_mesh._attempt import Attempt, attempted
from veery_mesh._budget import Budget
from veery_mesh._cluster import Cluster
from veery_mesh._method import Method, Service
from veery_mesh._stats import BACKUPS

_REMEMBERED_CALLS = 2_000
_RECOMPUTE_EVERY = 200
_SHORTEST_DELAY = 0.001
# If usual calls take this long, the service is in trouble that more calls would add to.
_LONGEST_DELAY = 2.0


class _Delay:
    """The latency that all but `share` of recent calls were under."""

    def __init__(self, share: float) -> None:
        self.seconds = inf
        self._share = share
        self._latencies: deque[float] = deque(maxlen=_REMEMBERED_CALLS)
        self._count = 0

    def observe(self, latency: float) -> None:
        self._latencies.append(latency)
        self._count += 1
        if not self._count % _RECOMPUTE_EVERY:
            ordered = sorted(self._latencies, reverse=True)
            self.seconds = max(ordered[int(len(ordered) * self._share)], _SHORTEST_DELAY)


def with_backups(attempt: Attempt, cluster: Cluster, method: Method, share: float) -> Service:
    """Adds at most `share` to the load. A backup draws on the retry budget too."""
    delay, budget, sent = _Delay(share), Budget(share, 0), BACKUPS.of(method.short_name)

    async def race(request: Any) -> Any:
        loop, context = asyncio.get_running_loop(), copy_context()
        racing = {loop.create_task(attempt(request), context=context): context}
        try:
            done, _ = await asyncio.wait(racing, timeout=delay.seconds)
            if not done and budget.withdraw(monotonic()) and cluster.budget.withdraw(monotonic()):
                sent.value += 1
                first, context = context.get(attempted), copy_context()
                racing[loop.create_task(attempt(request, first), context=context)] = context
            while True:
                done, _ = await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
                best = min(done, key=lambda task: task.exception() is not None)
                context = racing.pop(best)
                if not (racing and best.exception()):
                    attempted.set(context.get(attempted))
                    return best.result()
        finally:
            for task in racing:
                task.cancel()

    async def call(request: Any) -> Any:
        began = monotonic()
        budget.deposit(began)
        response = await (race if len(cluster) > 1 and delay.seconds < _LONGEST_DELAY else attempt)(request)
        delay.observe(monotonic() - began)
        return response

    return call
