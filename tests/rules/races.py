"""Makes a race happen every time, by holding a real call at a chosen point."""

import asyncio
import contextlib
from unittest.mock import patch

from veery_servers.events import follower

# Tells "fails" from "hangs", however loaded the machine is.
PATIENCE = 30


@contextlib.asynccontextmanager
async def _held(work, owner, name, answered):
    real, reached, released = getattr(owner, name), asyncio.Event(), asyncio.Event()

    async def call(*args, **keywords):
        if reached.is_set():
            return await real(*args, **keywords)
        result = await real(*args, **keywords) if answered else None
        reached.set()
        await released.wait()
        return result if answered else await real(*args, **keywords)

    with patch.object(owner, name, call):
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait_for(reached.wait(), PATIENCE)
            yield task
        finally:
            released.set()
            await asyncio.wait([task], timeout=PATIENCE)
    task.result()


def held_before(work, owner, name):
    """Starts `work`, and stops it before its first call of `owner.name` for as long as the block runs.

    Gives the task, which has ended by the time the block is left.
    """
    return _held(work, owner, name, answered=False)


def held_after(work, owner, name):
    """Like `held_before`, but the call is made and its answer is kept waiting."""
    return _held(work, owner, name, answered=True)


@contextlib.contextmanager
def recorded(owner, name):
    """Gives a list that gets the first argument of each call of `owner.name`."""
    real, calls = getattr(owner, name), []

    def call(first, *args, **keywords):
        calls.append(first)
        return real(first, *args, **keywords)

    with patch.object(owner, name, call):
        yield calls


def no_idle_catch_ups():
    """Processes started meanwhile read the log only when a call makes them, as if always just too late."""
    return patch.object(follower, "_IDLE_SECONDS", 3600)


async def eventually(check):
    async with asyncio.timeout(PATIENCE):
        while not await check():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
