"""Runs servers in the foreground until a signal stops them."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import asyncpg
import click
import uvloop
from redis.asyncio.connection import parse_url

from veery_servers import process
from veery_servers.cli.tracing import exporting_traces
from veery_servers.settings import Settings
from veery_servers.storage.migrate import UnusableDatabase

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_servers(
    settings: Settings, names: Collection[str], on_ready: Callable[[str], Awaitable[None]]
) -> None:
    """`on_ready` is given the address that they listen on."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    check_port(settings)
    try:
        parse_url(settings.redis_url)
    except ValueError as error:
        raise click.ClickException(f"VEERY_REDIS_URL is malformed: {error}") from None
    with exporting_traces(settings.otlp_endpoint):
        uvloop.run(_serve(settings, names, on_ready))


def check_port(settings: Settings) -> None:
    try:
        family = socket.getaddrinfo(settings.host, None)[0][0]
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).split(" (")[0].lower()
        where = f"{settings.host}:{settings.port}"
        raise click.ClickException(f"cannot listen on {where}: {cause}; choose another with --port") from None


async def _serve(
    settings: Settings, names: Collection[str], on_ready: Callable[[str], Awaitable[None]]
) -> None:
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, stopped.set)
    async with AsyncExitStack() as stack:
        try:
            running = await stack.enter_async_context(process.running(settings, names))
        except UnusableDatabase as error:
            raise click.ClickException(str(error)) from None
        except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            where = urlsplit(settings.postgres_url).netloc.rpartition("@")[2]
            cause = str(error).partition("\n")[0] or "it did not answer in time"
            raise click.ClickException(
                f"cannot use Postgres at {where}: {cause}; check VEERY_POSTGRES_URL"
            ) from None
        _tune_garbage_collector()
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        await on_ready(f"[{host}]:{running.port}" if ":" in host else f"{host}:{running.port}")
        running.broken.add_done_callback(lambda _: stopped.set())
        await stopped.wait()
        if running.broken.done():
            running.broken.result()


def _tune_garbage_collector() -> None:
    """A batch of reads makes thousands of objects that die with it; the default would scan them all."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
