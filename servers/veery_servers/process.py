"""Assembles the servers that one process runs. "All of them" is just the longest list."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from veery_mesh import Handlers, Server, Servicer
from veery_servers import (
    earlybird,
    earlybird_root,
    fanout,
    gateway,
    gizmoduck,
    home_mixer,
    media,
    peers,
    ranker,
    socialgraph,
    timeline,
    tweetypie,
)
from veery_servers.auth.gatekeeper import Gatekeeper
from veery_servers.checkpoints.connection import Scripts
from veery_servers.checkpoints.store import CheckpointStore
from veery_servers.events import log
from veery_servers.events.follower import Follower
from veery_servers.events.topic import Topic
from veery_servers.hydration.caches import Caches
from veery_servers.hydration.hydrator import Hydrator
from veery_servers.node import Node
from veery_servers.settings import Settings
from veery_servers.storage.database import Database
from veery_servers.storage.migrate import migrate
from veery_servers.storage.snowflake import Minter
from veery_servers.telemetry import traces

SERVERS: dict[str, Callable[[Node], list[Servicer]]] = {
    "gizmoduck": gizmoduck.start,
    "socialgraph": socialgraph.start,
    "tweetypie": tweetypie.start,
    "timeline": timeline.start,
    "fanout": fanout.start,
    "earlybird": earlybird.start,
    "earlybird_root": earlybird_root.start,
    "media": media.start,
    "ranker": ranker.start,
    "home_mixer": home_mixer.start,
    "gateway": gateway.start,
}

_Stop = Callable[..., Coroutine[Any, Any, None]]

_HEALTH_SECONDS = 0.5
# A process that has not reached the log's head for this long cannot serve a read.
_UNREADY_SECONDS = 3.0


@dataclass(frozen=True)
class Process:
    port: int
    # 0 unless the gateway is among its servers.
    http_port: int
    node: Node
    # Fails if a task that the process cannot do without has ended.
    broken: asyncio.Future[None]


@asynccontextmanager
async def running(settings: Settings, names: Collection[str] = tuple(SERVERS)) -> AsyncIterator[Process]:
    async with AsyncExitStack() as stack:
        broken: asyncio.Future[None] = asyncio.get_running_loop().create_future()

        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and not broken.done():
                broken.set_exception(task.exception() or RuntimeError("a background task ended"))

        def keep_running(work: Coroutine[Any, Any, None]) -> None:
            task = asyncio.create_task(work)
            task.add_done_callback(report)
            stack.push_async_callback(_end, task)

        schema = await migrate(settings.postgres_url, pooler=settings.postgres_pooler)
        tracer_of = await stack.enter_async_context(traces.exporting(settings.otlp_endpoint))
        db = Database(
            settings.postgres_url,
            log.adopt_lineage,
            sharded=schema.sharded,
            pooler=settings.postgres_pooler,
            statements=settings.postgres_statements,
        )
        await stack.enter_async_context(db)
        scripts = Scripts(settings.redis_url, cluster=settings.redis_cluster)
        stack.push_async_callback(scripts.close)
        follower = Follower(db, await log.bounds(db), max_staleness=settings.max_staleness)
        keep_running(follower.run())
        if settings.kafka_url:
            from veery_servers.events import kafka

            keep_running(kafka.follow(Topic.at(settings.kafka_url), follower))

        handlers = Handlers()
        stubs = await stack.enter_async_context(peers.connected(settings, handlers))
        caches = Caches(follower, stubs, settings)
        checkpoints = CheckpointStore(scripts, settings.timeline_length)
        hydrator = Hydrator(follower, caches, stubs, settings)
        node = Node(
            settings, db, Minter(db), follower, checkpoints, stubs, caches, hydrator, tracer_of, keep_running
        )
        for name in names:
            for servicer in SERVERS[name](node):
                handlers.add(servicer, tracer_of(name))
        # Any one address serves the whole API.
        for name in (settings.peer_targets().keys() & SERVERS.keys()) - {*names, "gateway"}:
            for service in peers.services_of(name):
                handlers.forward(service, stubs.channel, tracer_of(next(iter(names))))

        gate = Gatekeeper(node)
        trace_share = settings.trace_share if settings.otlp_endpoint else None
        server = Server(handlers, gate, trace_share=trace_share, shares_ports=bool(settings.shared_port))
        port = server.listen(settings.host, settings.port, settings.tls())
        if settings.shared_port:
            server.listen(settings.host, settings.shared_port, settings.tls())
        if settings.peer_port:
            server.listen(settings.host, settings.peer_port, settings.tls(), mutual=True)
        if settings.probe_port:
            server.listen_for_probes(settings.host, settings.probe_port)
        await server.start()
        # They stop together, since the calls of both are in the one server's hands.
        stops: list[_Stop] = [server.stop]
        stack.push_async_callback(_stop_together, stops, settings.stop_notice)
        http_port = 0
        if "gateway" in names:
            listener = await gateway.listen(node, server, gate)
            stops.append(listener.stop)
            http_port = listener.port
        keep_running(_report_health(server, node))
        yield Process(port, http_port, node, broken)


async def _end(task: asyncio.Task[None]) -> None:
    """Waits for it, so that its files and locks are free when the process has stopped."""
    while not task.done():
        # A library may swallow one cancellation.
        task.cancel()
        await asyncio.wait([task], timeout=0.1)


async def _stop_together(stops: list[_Stop], notice: float) -> None:
    await asyncio.gather(*(stop(notice=notice) for stop in stops))


async def _report_health(server: Server, node: Node) -> None:
    """Ready while Postgres answers. Feeds are right without Redis, and a peer that is down fails
    only the calls that need it, so neither takes a process out of service.
    """
    while True:
        await asyncio.sleep(_HEALTH_SECONDS)
        await server.set_ready(node.follower.lag() < _UNREADY_SECONDS + node.settings.max_staleness)
