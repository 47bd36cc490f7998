"""Deployments on the stores that are used past one machine."""

import secrets
from dataclasses import replace

import asyncpg

from tests.deployment import TOGETHER, Deployment
from tests.replicated import Replicated
from tests.scale.stores.cluster import Shards
from veery_servers.storage.database import SCHEMA
from veery_servers.storage.migrate import migrate


class Scaled(Deployment):
    """Uses whichever of a Redis `cluster`, a Kafka `broker`, a `pooler` and a `citus` URL are given."""

    def __init__(
        self, stores, layout=TOGETHER, *, cluster=None, broker=None, pooler=None, citus=None, **settings
    ):
        super().__init__(stores.postgres.url, stores.valkey.url, layout, **settings)
        self._cluster, self._pooler, self._citus = cluster, pooler, citus
        self._prepared = False
        self.topic = f"events-{secrets.token_hex(6)}"
        changed = {}
        if cluster:
            changed |= {"redis_url": cluster.url, "redis_cluster": True}
        if broker:
            changed["kafka_url"] = broker.url(self.topic)
        if pooler:
            changed |= {"postgres_url": pooler.before(self.postgres_url), **pooler.settings}
        if citus:
            self.postgres_url = changed["postgres_url"] = citus
        self.settings = replace(self.settings, **changed)

    async def start(self, *names, **changed):
        if not self._prepared:
            self._prepared = True
            await self._prepare()
        await super().start(*names, **changed)

    async def _prepare(self):
        if self._cluster:
            self.redis = Shards(self._cluster)
            self._stack.push_async_callback(self.redis.aclose)
            await self.redis.flushdb()
        if self._pooler:
            await migrate(self.postgres_url, pooler=True, by_operator=True)

    async def _administer(self, statement):
        """A Citus cluster is one database, so a test has the schema to itself instead."""
        if not self._citus:
            return await super()._administer(statement)
        connection = await asyncpg.connect(self._citus)
        try:
            # The first fails if there is an instance there, and so keeps the second from dropping it.
            creating = statement.startswith("CREATE")
            await connection.execute(
                f"CREATE SCHEMA {SCHEMA}" if creating else f"DROP SCHEMA {SCHEMA} CASCADE"
            )
        finally:
            await connection.close()


class ScaledTwice(Scaled, Replicated):
    """With two replicas of each group of servers."""
