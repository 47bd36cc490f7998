"""Ways to take a store away for the length of a block."""

import asyncio
import contextlib

import psutil


@contextlib.asynccontextmanager
async def stopped(store):
    await asyncio.to_thread(store.stop)
    try:
        yield
    finally:
        await asyncio.to_thread(store.start)


@contextlib.asynccontextmanager
async def frozen(store):
    """Its connections stay open and the kernel accepts new ones, but nothing answers."""
    server = psutil.Process(store.pid)
    server.suspend()
    workers = server.children()
    try:
        for worker in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.suspend()
        yield
    finally:
        for process in (*workers, server):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
