"""Runs servers in the foreground until a signal stops them."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import asyncpg
import click
import uvloop

from veery_mesh import Unavailable, join_address
from veery_servers import process
from veery_servers.cli.checks import malformed_url
from veery_servers.cli.stopping import StopRequest
from veery_servers.cli.tuning import starting_patient_threads, tune_garbage_collector
from veery_servers.settings import Settings
from veery_servers.storage.database import OUTAGES
from veery_servers.storage.migrate import UnusableDatabase
from veery_servers.telemetry import prometheus


class Replica(NamedTuple):
    pid: int
    address: str
    metrics_address: str


@dataclass
class Serving:
    address: str
    # Empty without the gateway.
    http_address: str
    replicas: dict[str, list[Replica]]
    # Called when `replicas` has changed.
    on_change: Callable[[], None] = lambda: None


OnReady = Callable[[Serving], Awaitable[None]]


def run_until(stop: StopRequest, serving: Coroutine[Any, Any, None]) -> None:
    async def run() -> None:
        task = asyncio.create_task(serving)
        loop = task.get_loop()
        with stop.calling(lambda: loop.call_soon_threadsafe(task.cancel)), suppress(asyncio.CancelledError):
            await task

    uvloop.run(run())


async def serve_together(settings: Settings, names: Collection[str], on_ready: OnReady) -> None:
    async with AsyncExitStack() as stack:
        metrics_port = await stack.enter_async_context(
            prometheus.serving(settings.metrics_host(), settings.metrics_port)
        )
        with explaining_postgres(settings.postgres_url), starting_patient_threads():
            running = await stack.enter_async_context(process.running(settings, names))
        stack.callback(asyncio.create_task(prometheus.watch_loop()).cancel)
        # Its first failure logs a warning. That is all: feeds are right without Redis.
        with suppress(Unavailable):
            await running.node.checkpoints.buckets()
        tune_garbage_collector()
        host = reachable(settings.host)
        replica = Replica(
            os.getpid(),
            join_address(host, running.port),
            join_address(reachable(settings.metrics_host()), metrics_port),
        )
        http_address = join_address(host, running.http_port) if running.http_port else ""
        await on_ready(Serving(replica.address, http_address, {name: [replica] for name in names}))
        await running.broken


def http_url(settings: Settings, serving: Serving) -> str:
    return f"{'https' if settings.tls_cert else 'http'}://{serving.http_address}"


@contextmanager
def explaining_postgres(url: str) -> Iterator[None]:
    try:
        yield
    except UnusableDatabase as error:
        raise click.ClickException(str(error)) from None
    except (*OUTAGES, asyncpg.PostgresError, Unavailable) as error:
        where = urlsplit(url).netloc.rpartition("@")[2] or "its default address"
        cause = str(error).partition("\n")[0] or "it did not answer in time"
        raise click.ClickException(
            f"cannot use Postgres at {where}: {cause}; check VEERY_POSTGRES_URL"
        ) from None
    except ValueError:
        raise malformed_url("POSTGRES_URL") from None


def reachable(host: str) -> str:
    """Where this machine reaches a server that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
