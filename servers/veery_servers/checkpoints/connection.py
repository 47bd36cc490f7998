"""Runs Lua scripts on Redis or a Redis Cluster. A failure is an `Unavailable`, which readers answer
without Redis.

Each script is one command, never part of a pipeline: a cluster pipeline does not load a script that a
node lacks, and may repeat its commands.
"""

import asyncio
import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from time import monotonic
from typing import Any

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, RedisClusterException

from veery_mesh import Unavailable, span
from veery_servers.telemetry.stats import OUTAGES

_log = logging.getLogger(__name__)

_CONNECTIONS = 32
_TIMEOUT_SECONDS = 1.0
# After a failure a node is left alone for a while, so that reads do not each wait for a timeout.
_REST_SECONDS = 0.5
_OPTIONS: dict[str, Any] = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}


class _Server:
    def __init__(self, url: str) -> None:
        pool = redis.BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
            **_OPTIONS,
        )
        self.client: Any = redis.Redis.from_pool(pool)
        self.execute = self.client.execute_command

    def node_of(self, key: bytes) -> str:
        return "Redis"

    async def recover(self) -> None:
        # The connections may lead to a primary that has become a replica.
        await self.client.connection_pool.disconnect(inuse_connections=False)


class _Cluster:
    def __init__(self, url: str) -> None:
        self.client: Any = redis.RedisCluster.from_url(
            url,
            retry=Retry(NoBackoff(), 0),
            require_full_coverage=False,
            # The URL's name is still good when every node has a new address.
            dynamic_startup_nodes=False,
            **_OPTIONS,
        )
        # A slot that is being moved may answer TRYAGAIN for long, and pulling is quicker than waiting.
        self.client.RedisClusterRequestTTL = 4
        # The client fails a command, rather than wait, when a node's connections are all in use.
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(partial(asyncio.Semaphore, _CONNECTIONS))

    async def execute(self, *command: Any) -> Any:
        # The client's own timeouts do not cover its asking one node after another for the slots.
        async with asyncio.timeout(3 * _TIMEOUT_SECONDS), self._turns[self.node_of(command[3])]:
            return await self.client.execute_command(*command)

    def node_of(self, key: bytes) -> str:
        holders = self.client.nodes_manager.slots_cache.get(self.client.keyslot(key))
        return f"Redis at {holders[0].name}" if holders else "Redis"

    async def recover(self) -> None:
        """The client has asked for the slots again by itself."""
        for name in self._turns.keys() - {f"Redis at {node.name}" for node in self.client.get_nodes()}:
            del self._turns[name]


class Scripts:
    def __init__(self, url: str, *, cluster: bool = False) -> None:
        #: If so, the keys of one script must share a hash tag.
        self.cluster = cluster
        self._redis = _Cluster(url) if cluster else _Server(url)
        lua = {path.name: path.read_bytes() for path in (files(__package__) / "lua").iterdir()}
        shared = lua.pop("format.lua")
        self._sources = {name.removesuffix(".lua"): shared + source for name, source in lua.items()}
        self._digests = {
            name: hashlib.sha1(source, usedforsecurity=False).hexdigest()
            for name, source in self._sources.items()
        }
        # By node: its last failure, and when it may be tried again.
        self._outages: dict[str, tuple[Unavailable, float]] = {}

    async def run(self, name: str, keys: Sequence[bytes], args: Sequence[bytes | int] = ()) -> Any:
        node = self._redis.node_of(keys[0])
        if (outage := self._outages.get(node)) and monotonic() < outage[1]:
            raise outage[0].with_traceback(None)
        try:
            with span(f"redis {name}"):
                result = await self._evaluate(name, len(keys), *keys, *args)
        except (redis.RedisError, RedisClusterException, OSError) as error:
            failure = self._note_failure(node, error)
            await self._redis.recover()
            raise failure from None
        if outage and self._outages.pop(node, None):
            _log.warning("%s is back", node)
        return result

    async def close(self) -> None:
        await self._redis.client.aclose()

    async def _evaluate(self, name: str, *arguments: bytes | int) -> Any:
        try:
            return await self._redis.execute("EVALSHA", self._digests[name], *arguments)
        except NoScriptError:
            # This loads it on the one node. SCRIPT LOAD would need every node of a cluster to answer.
            return await self._redis.execute("EVAL", self._sources[name], *arguments)

    def _note_failure(self, node: str, error: Exception) -> Unavailable:
        OUTAGES.of("redis").value += 1
        cause = str(error) or "it did not answer in time"
        if node not in self._outages:
            suspect = "CLUSTER" if "cluster mode" in cause.lower() or "same slot" in cause else "URL"
            _log.warning(
                "%s is unavailable, so feeds are pulled: %s; check VEERY_REDIS_%s", node, cause, suspect
            )
        failure, now = (
            Unavailable(f"{node} is unavailable: {cause}", "REDIS_UNAVAILABLE", _REST_SECONDS),
            monotonic(),
        )
        # A node that was replaced is never asked again.
        self._outages = {name: each for name, each in self._outages.items() if each[1] > now - 60}
        self._outages[node] = failure, now + _REST_SECONDS
        return failure
