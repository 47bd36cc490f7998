"""Lets the work that an import sets off give way to the feed reads of its process.

A read takes about ten turns of the loop, and each would otherwise come after a long turn of that work.
"""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic

# Under constant reads, the work still goes on.
_LONGEST_WAIT_SECONDS = 0.05
_RECENT_SECONDS = 5.0


class RightOfWay:
    """A read holds it with `with`."""

    def __init__(self) -> None:
        self._holders = 0
        self._taken_at = -inf
        self._free = asyncio.Event()

    def __enter__(self) -> None:
        self._holders += 1
        self._taken_at = monotonic()
        self._free.clear()

    def __exit__(self, *_: object) -> None:
        self._holders -= 1
        if not self._holders:
            self._free.set()

    def are_recent(self) -> bool:
        return monotonic() - self._taken_at < _RECENT_SECONDS

    async def give_way(self) -> None:
        if self._holders:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                    await self._free.wait()
