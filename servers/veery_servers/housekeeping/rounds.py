"""Runs a chore again and again."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable
from time import monotonic

from veery_mesh import Error
from veery_servers.housekeeping.stats import BEHIND, FAILURES, REMOVED

_log = logging.getLogger(__name__)

# Leaves the stores to live traffic while a backlog is worked off.
_PAUSE_SECONDS = 0.1

# Removes one batch, and tells how many things that was.
Chore = Callable[[], Awaitable[int]]


async def repeat(name: str, chore: Chore, interval: float) -> None:
    removed, failures, done_at = REMOVED.of(name), FAILURES.of(name), monotonic()
    BEHIND.of(name).read = lambda: monotonic() - done_at
    while True:
        # Replicas that started together drift apart.
        await asyncio.sleep(interval * random.uniform(0.5, 1.5))
        try:
            while count := await chore():
                removed.value += count
                await asyncio.sleep(_PAUSE_SECONDS)
            done_at = monotonic()
        except Exception as error:
            # Nothing here is worth stopping a server for. The stores log their own outages.
            failures.value += 1
            if not isinstance(error, Error):
                _log.exception("housekeeping of %s failed, and will be tried again", name)
