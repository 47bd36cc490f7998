"""Runs Lua scripts on Redis. A failure is an `Unavailable`, which readers answer without Redis."""

import logging
from collections.abc import Sequence
from importlib.resources import files
from time import monotonic
from typing import Any

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from veery_mesh import Unavailable, span
from veery_servers.telemetry.stats import OUTAGES

_log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 1.0
# After a failure Redis is left alone for a while, so that reads do not each wait for a timeout.
_REST_SECONDS = 0.5


class Scripts:
    def __init__(self, url: str) -> None:
        pool = redis.BlockingConnectionPool.from_url(
            url,
            max_connections=32,
            timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._redis = redis.Redis.from_pool(pool)
        sources = {
            path.name: path.read_text(encoding="utf-8") for path in (files(__package__) / "lua").iterdir()
        }
        shared = sources.pop("format.lua")
        self._scripts = {
            name.removesuffix(".lua"): self._redis.register_script(shared + source)
            for name, source in sources.items()
        }
        self._outage: Unavailable | None = None
        self._resting_until = 0.0

    async def run(self, name: str, keys: Sequence[bytes], args: Sequence[bytes | int] = ()) -> Any:
        if self._outage and monotonic() < self._resting_until:
            raise self._outage.with_traceback(None)
        try:
            with span(f"redis {name}"):
                result = await self._scripts[name](keys, args)
        except (redis.RedisError, OSError) as error:
            OUTAGES.of("redis").value += 1
            if not self._outage:
                _log.warning("Redis is unavailable, so feeds are pulled: %s; check VEERY_REDIS_URL", error)
            self._outage = Unavailable(f"Redis is unavailable: {error}", "REDIS_UNAVAILABLE", _REST_SECONDS)
            self._resting_until = monotonic() + _REST_SECONDS
            # The connections may lead to a primary that has become a replica.
            await self._redis.connection_pool.disconnect(inuse_connections=False)
            raise self._outage from None
        if self._outage:
            self._outage = None
            _log.warning("Redis is back")
        return result

    async def close(self) -> None:
        await self._redis.aclose()
