"""The connection pool. Every wait is bounded, and an outage is an `Unavailable` that says so."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

import asyncpg

from veery_mesh import Unavailable, span

SCHEMA = "veery"

SESSION_SETTINGS = {
    "application_name": "veery",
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
_RELEASE_SECONDS = 1.0


class Queryable(Protocol):
    async def fetch(self, query: str, /, *args: Any) -> list[Any]: ...


class Database:
    def __init__(self, url: str, on_connect: Callable[[Any], Coroutine[Any, Any, None]]) -> None:
        create_pool: Any = asyncpg.create_pool
        self._pool = create_pool(
            url,
            min_size=0,
            max_size=_POOL_SIZE,
            init=on_connect,
            reset=_keep_session,
            timeout=_READ_SECONDS,
            server_settings=SESSION_SETTINGS | _QUERY_SETTINGS,
        )

    async def __aenter__(self) -> "Database":
        await self._pool
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(*OUTAGES):
            await asyncio.wait_for(self._pool.close(), _RELEASE_SECONDS)
        self._pool.terminate()

    async def fetch(self, query: str, /, *args: Any, timeout: float = _READ_SECONDS) -> list[Any]:
        async with self._connection(timeout) as connection:
            return await connection.fetch(query, *args)  # type: ignore[no-any-return]

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Queryable]:
        async with self._connection(_TRANSACTION_SECONDS) as connection:
            await connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            try:
                yield connection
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
                async with asyncio.timeout(seconds):
                    connection = await self._pool.acquire(timeout=_READ_SECONDS)
                    yield connection
        except OUTAGES as error:
            outage = True
            cause = "it did not answer in time" if isinstance(error, TimeoutError) else str(error)
            raise Unavailable(f"Postgres is unavailable: {cause}", "POSTGRES_UNAVAILABLE") from error
        finally:
            if connection is not None:
                with suppress(*OUTAGES):
                    # It may be hung, or lead to a primary that has become a standby.
                    if outage:
                        connection.terminate()
                    await self._pool.release(connection, timeout=_RELEASE_SECONDS)


async def _keep_session(_: object) -> None:
    """Spares the round trip in which asyncpg clears session state; nothing here sets any."""
