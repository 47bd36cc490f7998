"""Runs servers in the foreground until a signal stops them."""

import asyncio
import gc
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, suppress
from urllib.parse import urlsplit

import asyncpg
import click
import uvloop

from veery_mesh import Unavailable
from veery_servers import process
from veery_servers.cli.checks import malformed_url
from veery_servers.cli.stopping import StopRequest
from veery_servers.cli.tracing import exporting_traces
from veery_servers.settings import Settings
from veery_servers.storage.database import OUTAGES
from veery_servers.storage.migrate import UnusableDatabase

OnReady = Callable[[str], Awaitable[None]]


def run_servers(settings: Settings, names: Collection[str], stop: StopRequest, on_ready: OnReady) -> None:
    """`on_ready` is given the address that they listen on."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")

    async def serve_until_stopped() -> None:
        serving = asyncio.create_task(_serve(settings, names, on_ready))
        loop = serving.get_loop()
        with (
            stop.calling(lambda: loop.call_soon_threadsafe(serving.cancel)),
            suppress(asyncio.CancelledError),
        ):
            await serving

    with exporting_traces(settings.otlp_endpoint):
        uvloop.run(serve_until_stopped())


async def _serve(settings: Settings, names: Collection[str], on_ready: OnReady) -> None:
    async with AsyncExitStack() as stack:
        try:
            running = await stack.enter_async_context(process.running(settings, names))
        except UnusableDatabase as error:
            raise click.ClickException(str(error)) from None
        except (*OUTAGES, asyncpg.PostgresError, Unavailable) as error:
            where = urlsplit(settings.postgres_url).netloc.rpartition("@")[2] or "its default address"
            cause = str(error).partition("\n")[0] or "it did not answer in time"
            raise click.ClickException(
                f"cannot use Postgres at {where}: {cause}; check VEERY_POSTGRES_URL"
            ) from None
        except ValueError:
            raise malformed_url("POSTGRES") from None
        # Its first failure logs a warning. That is all: feeds are right without Redis.
        with suppress(Unavailable):
            await running.node.checkpoints.buckets()
        _tune_garbage_collector()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        await on_ready(f"[{host}]:{running.port}" if ":" in host else f"{host}:{running.port}")
        await running.broken


def _tune_garbage_collector() -> None:
    """A batch of reads makes thousands of objects that die with it; the default would scan them all."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
