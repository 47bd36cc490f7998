"""Runs the production servers inside the test's event loop, on real Postgres and Valkey.

Each group of servers is a process of its own in all but name: it has its own memory, pool and port,
and reaches the others over gRPC.
"""

import contextlib
import itertools
import os
import secrets
import socket
import tempfile
from dataclasses import replace
from urllib.parse import urlsplit

import asyncpg
import redis.asyncio as redis

import veery
from veery_servers import process
from veery_servers.settings import Settings
from veery_servers.storage.database import SCHEMA

TOGETHER = [tuple(process.SERVERS)]
APART = [(name,) for name in process.SERVERS]
# As a `fanout_interval`: Fanout then delivers only when `drain` is called.
ON_DRAIN = 3600.0

_free_redis_databases = list(range(16))
# Below the ephemeral range, so that no connection takes a port while its server is stopped.
# Each of pytest's workers has a part of them to itself.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(10_000 + _WORKER, 20_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_ports = itertools.cycle(secrets.SystemRandom().sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_port():
    for port in _ports:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError


def with_path(url, path):
    return urlsplit(url)._replace(path=f"/{path}").geturl()


class Deployment:
    """An empty Veery. `layout` lists the groups of servers; other keywords are settings."""

    def __init__(self, postgres_url, redis_url, layout=TOGETHER, **settings):
        self._admin_url = postgres_url
        self._database = f"test_{secrets.token_hex(6)}"
        self._layout = layout
        self._ports = {group: free_port() for group in layout}
        self._running = {}
        self._stack = contextlib.AsyncExitStack()
        self.postgres_url = with_path(postgres_url, self._database)
        redis_database = _free_redis_databases.pop()
        self._stack.callback(_free_redis_databases.append, redis_database)
        self.redis_url = with_path(redis_url, redis_database)
        self.settings = Settings(
            postgres_url=self.postgres_url,
            redis_url=self.redis_url,
            token=secrets.token_hex(16),
            data_folder=self._stack.enter_context(tempfile.TemporaryDirectory()),
            peers=",".join(
                f"{name}=127.0.0.1:{port}" for group, port in self._ports.items() for name in group
            ),
            **settings,
        )

    async def __aenter__(self):
        async with self._stack as stack:
            await self._administer(f"CREATE DATABASE {self._database}")
            stack.push_async_callback(self._administer, f"DROP DATABASE {self._database} WITH (FORCE)")
            self.redis = await stack.enter_async_context(redis.from_url(self.redis_url))
            await self.redis.flushdb()
            stack.push_async_callback(self.stop)
            await self.start()
            self._stack = stack.pop_all()
        self.client = self.connect()
        return self

    async def __aexit__(self, *_):
        await self._stack.aclose()

    @property
    def address(self):
        return f"127.0.0.1:{self._ports[self._group_of('home_mixer')]}"

    @property
    def http_address(self):
        return f"127.0.0.1:{self._running[self._group_of('gateway')][1].http_port}"

    def connect(self, address=None, **options):
        client = veery.AsyncClient(address or self.address, **{"token": self.settings.token, **options})
        self._stack.push_async_callback(client.close)
        return client

    def node(self, name="home_mixer"):
        """What the process that runs this server shares: its follower, caches, stubs and stores."""
        return self._running[self._group_of(name)][1].node

    async def start(self, *names, **changed):
        """Starts the groups of these servers, or all groups, with some settings changed from now on."""
        self.settings = replace(self.settings, **changed)
        for group in self._groups_of(names):
            if group not in self._running:
                stack = contextlib.AsyncExitStack()
                settings = replace(self.settings, port=self._ports[group])
                self._running[group] = (
                    stack,
                    await stack.enter_async_context(process.running(settings, group)),
                )

    async def stop(self, *names):
        for group in self._groups_of(names):
            if group in self._running:
                stack, stopped = self._running.pop(group)
                await stack.aclose()
                if stopped.broken.done():
                    stopped.broken.result()

    async def restart(self, *names, **changed):
        await self.stop(*names)
        await self.start(*names, **changed)

    async def replica(self, **changed):
        """Starts one more process with every server on the same stores, and returns its client."""
        settings = replace(self.settings, port=0, peers="", **changed)
        running = await self._stack.enter_async_context(process.running(settings))
        return self.connect(f"127.0.0.1:{running.port}")

    @contextlib.asynccontextmanager
    async def postgres(self):
        connection = await asyncpg.connect(self.postgres_url, server_settings={"search_path": SCHEMA})
        try:
            yield connection
        finally:
            await connection.close()

    async def sql(self, query, *args):
        async with self.postgres() as connection:
            return await connection.fetch(query, *args)

    def _group_of(self, name):
        return next(group for group in self._layout if name in group)

    def _groups_of(self, names):
        return list(dict.fromkeys(map(self._group_of, names))) or self._layout

    async def _administer(self, statement):
        connection = await asyncpg.connect(self._admin_url)
        try:
            await connection.execute(statement)
        finally:
            await connection.close()
