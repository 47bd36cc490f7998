"""Settings of the stores that are used past one machine."""

from dataclasses import dataclass

from veery_servers.settings._field import setting


@dataclass(frozen=True, kw_only=True)
class ScaleSettings:
    redis_cluster: bool = setting(False, "The Redis URL names a node of a Redis Cluster.")
    kafka_url: str = setting(
        "", "A topic to relay the event log through, as `kafka://HOST:PORT,HOST:PORT/TOPIC`."
    )
    postgres_pooler: bool = setting(
        False, "The Postgres URL names a pooler in transaction mode, such as PgBouncer."
    )
    postgres_statements: int = setting(
        512, "Prepared statements kept on each connection; 0 for a pooler that cannot carry them.", least=0
    )
