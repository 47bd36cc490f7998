"""Work that several callers share."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context, copy_context
from math import inf
from typing import Any, TypeVar

from veery_mesh._deadline import deadline

T = TypeVar("T")

# The loop holds tasks weakly.
_running: set[asyncio.Task[Any]] = set()


def detach(work: Coroutine[Any, Any, T], context: Context | None = None) -> asyncio.Task[T]:
    """Starts a task in its caller's trace but without its deadline, which must not fail the others."""
    if context is None:
        context = copy_context()
        context.run(deadline.set, inf)
    task = asyncio.get_running_loop().create_task(work, context=context)
    _running.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled():
        task.exception()  # every caller may have left by now, which is no fault to log
