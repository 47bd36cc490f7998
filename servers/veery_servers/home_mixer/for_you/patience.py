"""Lets a page go without a stage that fails, and marks it `degraded`."""

import asyncio
import logging
from collections.abc import Awaitable
from math import inf
from time import monotonic
from typing import TypeVar

from veery_mesh import DeadlineExceeded, Error, span, time_left
from veery_mesh.metrics import Counter, Metric
from veery_servers.home_mixer.for_you.context import Context

T = TypeVar("T")

_log = logging.getLogger(__name__)

FAILURES = Metric(Counter, "veery_for_you_failures", "Times that For You went without a stage.", "stage")

# A server that is down is called until the deadline. Once one page has waited for that, the others are
# in a hurry, but for one now and then.
_WARY_SECONDS = 10.0
_WARY_TIMEOUT = 0.2


class Patience:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._wary_until: dict[str, float] = {}

    async def attempt(
        self, context: Context, stage: str, work: Awaitable[T], *, proves: bool = True
    ) -> T | None:
        """Gives None for a failure. Work that may not call its server `proves` nothing by succeeding."""
        wary = stage in self._wary_until
        if wary and proves and monotonic() > self._wary_until[stage]:
            wary, self._wary_until[stage] = False, monotonic() + _WARY_SECONDS
        seconds = min(self._timeout, _WARY_TIMEOUT if wary else inf)
        # Half of the caller's time is kept for the rest of the page.
        allowed = min(seconds, time_left() / 2)
        try:
            with span(stage):
                async with asyncio.timeout(allowed):
                    result = await work
        except Exception as error:
            context.degraded = True
            FAILURES.of(stage).value += 1
            # One caller's short deadline says nothing of the stage.
            if not wary and (allowed == seconds or not isinstance(error, TimeoutError | DeadlineExceeded)):
                self._wary_until[stage] = monotonic() + _WARY_SECONDS
                is_bug = not isinstance(error, Error | TimeoutError)
                _log.warning("For You goes without %s: %r", stage, error, exc_info=is_bug)
            return None
        if proves:
            self._wary_until.pop(stage, None)
        return result
