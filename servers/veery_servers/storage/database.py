"""The connection pool. Every wait is bounded, and an outage is an `Unavailable` that says so.

After a timeout, calls fail quickly until Postgres answers a probe. Otherwise each retry of each call
would wait out a timeout of its own, and callers would meet their deadlines before they heard why.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, Protocol

import asyncpg

from veery_mesh import Unavailable, detach, span
from veery_servers.storage.transaction import Transaction
from veery_servers.telemetry import stats

SCHEMA = "veery"

# A pooler refuses the others.
POOLER_SETTINGS = {"application_name": "veery"}
SESSION_SETTINGS = POOLER_SETTINGS | {
    "search_path": SCHEMA,
    # A paused writer must not keep its log partition locked.
    "idle_in_transaction_session_timeout": "10s",
}
# Every query goes by key. A plan made while a table was small would scan it once it has grown.
_QUERY_SETTINGS = {
    "statement_timeout": "30s",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
}
# With it on, each of asyncpg's look-ups of a type on a new connection takes a hundred times as long, even
# before any table is distributed. Without Citus it does nothing, but only a superuser may store it in a role.
_CITUS_SETTINGS = {"citus.override_table_visibility": "off"}
_SHARDED_SETTINGS = _CITUS_SETTINGS | {
    # Citus can choose shards only once it has the parameters.
    "plan_cache_mode": "force_custom_plan",
}

OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)
_POOL_SIZE = 12
_READ_SECONDS = 5.0
_TRANSACTION_SECONDS = 20.0
_BEGIN_SECONDS = 2.0
_RELEASE_SECONDS = 1.0
_PROBE_WAIT_SECONDS = 0.25


def connection_settings(sharded: bool) -> dict[str, str]:
    return SESSION_SETTINGS | _QUERY_SETTINGS | (_SHARDED_SETTINGS if sharded else {})


class Queryable(Protocol):
    sharded: bool

    async def fetch(self, query: str, /, *args: Any) -> list[Any]: ...


class Database:
    """Behind a `pooler`, connections take their settings from the role, where `migrate` has put them."""

    def __init__(
        self,
        url: str,
        on_connect: Callable[[Any], Coroutine[Any, Any, None]],
        *,
        sharded: bool = False,
        pooler: bool = False,
        statements: int = 512,
    ) -> None:
        self.sharded = sharded
        self._url = url
        self._on_connect = on_connect
        self._probe: asyncio.Task[None] | None = None
        create_pool: Any = asyncpg.create_pool
        self._pool = create_pool(
            url,
            min_size=0,
            max_size=_POOL_SIZE,
            init=self._prepare,
            reset=_keep_session,
            statement_cache_size=statements,
            timeout=_READ_SECONDS,
            server_settings=POOLER_SETTINGS if pooler else connection_settings(sharded) | _CITUS_SETTINGS,
        )

    async def __aenter__(self) -> "Database":
        await self._pool
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._probe:
            self._probe.cancel()
        with suppress(*OUTAGES):
            await asyncio.wait_for(self._pool.close(), _RELEASE_SECONDS)
        self._pool.terminate()

    async def fetch(self, query: str, /, *args: Any, timeout: float = _READ_SECONDS) -> list[Any]:
        async with self._connection(timeout) as connection:
            return await connection.fetch(query, *args)  # type: ignore[no-any-return]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self._connection(_TRANSACTION_SECONDS) as connection:
            # Finds out a hung connection before writes have queued behind it for long.
            await connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED", timeout=_BEGIN_SECONDS)
            try:
                yield (transaction := Transaction(connection, sharded=self.sharded))
                await transaction.flush()
            except Exception as error:
                if not isinstance(error, OUTAGES):
                    await connection.execute("ROLLBACK")
                raise
            await connection.execute("COMMIT")

    @asynccontextmanager
    async def _connection(self, seconds: float) -> AsyncIterator[Any]:
        connection, outage = None, False
        try:
            with span("postgres"):
                if self._probe and not self._probe.done():
                    await asyncio.wait_for(asyncio.wait([self._probe]), _PROBE_WAIT_SECONDS)
                # The pool's own timeout would cost a task for each query.
                async with asyncio.timeout(min(seconds, _READ_SECONDS)) as limit:
                    began = monotonic()
                    with span("pool wait"):
                        connection = await self._pool.acquire()
                    stats.POOL_WAITS.of().observe(monotonic() - began)
                    if seconds > _READ_SECONDS:
                        limit.reschedule(asyncio.get_running_loop().time() + seconds)
                    yield connection
        except OUTAGES as error:
            outage = True
            stats.OUTAGES.of("postgres").value += 1
            if isinstance(error, TimeoutError) and (not self._probe or self._probe.done()):
                self._probe = detach(_until_answered(self._url))
            cause = "it did not answer in time" if isinstance(error, TimeoutError) else str(error)
            raise Unavailable(f"Postgres is unavailable: {cause}", "POSTGRES_UNAVAILABLE") from error
        finally:
            if connection is not None:
                with suppress(*OUTAGES):
                    # It may be hung, or lead to a primary that has become a standby, and so may the rest.
                    if outage:
                        await self._pool.expire_connections()
                        connection.terminate()
                    await self._pool.release(connection, timeout=_RELEASE_SECONDS)

    async def _prepare(self, connection: Any) -> None:
        try:
            await self._on_connect(connection)
        except BaseException:
            # asyncpg would close it politely, and wait without limit for a hung server.
            connection.terminate()
            raise


async def _until_answered(url: str) -> None:
    """Stays outside the pool, so that a busy pool is not taken for an outage. A refusal is an answer."""
    while True:
        with suppress(TimeoutError):
            connection = await asyncpg.connect(url, timeout=_READ_SECONDS)
            try:
                # A pooler accepts connections whether or not Postgres is there.
                await connection.execute("SELECT", timeout=_READ_SECONDS)
                return
            finally:
                connection.terminate()


async def _keep_session(_: object) -> None:
    """Spares the round trip in which asyncpg clears session state; nothing here sets any."""
