"""Assembles the servers that one process runs. "All of them" is just the longest list."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from google.protobuf.descriptor import FileDescriptor, ServiceDescriptor

from veery_mesh import AsyncTransport, Channel, Handlers, Server, Servicer, Unavailable
from veery_servers import fanout, gizmoduck, home_mixer, socialgraph, timeline, tweetypie
from veery_servers.checkpoints.connection import Scripts
from veery_servers.checkpoints.store import CheckpointStore
from veery_servers.events import log
from veery_servers.events.follower import Follower
from veery_servers.hydration.caches import Caches
from veery_servers.hydration.hydrator import Hydrator
from veery_servers.node import Node
from veery_servers.peers import Peers
from veery_servers.settings import Settings
from veery_servers.storage.database import Database
from veery_servers.storage.migrate import migrate
from veery_servers.storage.snowflake import Minter

SERVERS: dict[str, Callable[[Node], list[Servicer]]] = {
    "gizmoduck": gizmoduck.start,
    "socialgraph": socialgraph.start,
    "tweetypie": tweetypie.start,
    "timeline": timeline.start,
    "fanout": fanout.start,
    "home_mixer": home_mixer.start,
}

_PEER_TIMEOUT_SECONDS = 20.0
_GRACE_SECONDS = 5.0


@dataclass(frozen=True)
class Process:
    port: int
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
            stack.callback(task.cancel)

        await migrate(settings.postgres_url)
        db = await stack.enter_async_context(Database(settings.postgres_url, log.adopt_lineage))
        scripts = Scripts(settings.redis_url)
        stack.push_async_callback(scripts.close)
        follower = Follower(db, await log.bounds(db), max_staleness=settings.max_staleness)
        keep_running(follower.run())

        handlers = Handlers()
        channel = _channel(settings, handlers, stack)
        peers = Peers(channel)
        caches = Caches(follower, peers, settings)
        checkpoints = CheckpointStore(scripts, settings.timeline_length)
        hydrator = Hydrator(follower, caches, peers)
        node = Node(settings, db, Minter(db), follower, checkpoints, peers, caches, hydrator, keep_running)
        for name in names:
            for servicer in SERVERS[name](node):
                handlers.add(servicer)
        # Any one address serves the whole API.
        for name in settings.peer_addresses().keys() - set(names):
            for service in _services_of(name):
                handlers.forward(service, channel)

        trace_share = settings.trace_share if settings.otlp_endpoint else 0.0
        server = Server(handlers, token=settings.token, trace_share=trace_share)
        port = await server.start(settings.host, settings.port)
        stack.push_async_callback(server.stop, _GRACE_SECONDS)
        yield Process(port, node, broken)


def _services_of(name: str) -> Iterable[ServiceDescriptor]:
    api: FileDescriptor = import_module(f"veery.api.{name}.v1.{name}_pb2").DESCRIPTOR
    return api.services_by_name.values()


def _channel(settings: Settings, local: Handlers, stack: AsyncExitStack) -> Channel:
    addresses = settings.peer_addresses()
    transports = {address: AsyncTransport(address, settings.token) for address in addresses.values()}
    for transport in transports.values():
        stack.push_async_callback(transport.close)

    def route(service: str) -> AsyncTransport:
        name = service.split(".")[2]
        if name not in addresses:
            raise Unavailable(f"{name} does not run here: add its address to VEERY_PEERS", "NO_PEER")
        return transports[addresses[name]]

    return Channel(route, timeout=_PEER_TIMEOUT_SECONDS, local=local)
