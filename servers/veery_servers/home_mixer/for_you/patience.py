"""Lets a page go without a stage that fails, and marks it `degraded`."""

import asyncio
import logging
from collections.abc import Awaitable
from math import inf
from time import monotonic
from typing import TypeVar

from veery_mesh import Error, span, time_left
from veery_mesh.metrics import Counter, Metric
from veery_servers.home_mixer.for_you.context import Context

T = TypeVar("T")

_log = logging.getLogger(__name__)

FAILURES = Metric(Counter, "veery_for_you_failures", "Times that For You went without a stage.", "stage")

# A server that is down is called until the deadline. Once one page has waited for that, the next do not.
_WARY_SECONDS = 10.0
_WARY_TIMEOUT = 0.2


class Patience:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._failed_at: dict[str, float] = {}

    async def attempt(self, context: Context, stage: str, work: Awaitable[T]) -> T | None:
        wary = monotonic() - self._failed_at.get(stage, -inf) < _WARY_SECONDS
        # Half of the caller's time is kept for the rest of the page.
        seconds = min(self._timeout, _WARY_TIMEOUT if wary else inf)
        hurried = time_left() / 2 < seconds
        try:
            with span(stage):
                async with asyncio.timeout(min(seconds, time_left() / 2)):
                    result = await work
        except Exception as error:
            context.degraded = True
            FAILURES.of(stage).value += 1
            # One caller's short deadline says nothing of the stage.
            if not wary and not (hurried and isinstance(error, TimeoutError)):
                self._failed_at[stage] = monotonic()
                is_bug = not isinstance(error, Error | TimeoutError)
                _log.warning("For You goes without %s: %r", stage, error, exc_info=is_bug)
            return None
        self._failed_at.pop(stage, None)
        return result
