"""What the checks share."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import asyncpg

from veery import AsyncClient
from veery.api.events.v1.events_pb2 import Event
from veery_mesh import FailedPrecondition, Unavailable
from veery_servers.checkpoints.connection import Scripts
from veery_servers.checkpoints.store import CheckpointStore
from veery_servers.events import log
from veery_servers.settings import Settings
from veery_servers.storage.database import Database
from veery_servers.storage.long_transaction import long_transaction
from veery_servers.storage.migrate import known_version, migrate
from veery_servers.storage.transaction import Transaction

T = TypeVar("T")

_LOCK = 0x76646F63
_ATTEMPTS = 5
_SECOND_LOOK_SECONDS = 1.0


@dataclass(frozen=True)
class Visit:
    settings: Settings
    client: AsyncClient
    db: Database
    checkpoints: CheckpointStore
    repairs: bool
    # Takes a line about one fault.
    tell: Callable[[str], None]

    async def scan(self, query: str, *arguments: Any) -> list[Any]:
        async with long_transaction(self.settings.postgres_url, snapshot=True) as connection:
            return list(map(tuple, await connection.fetch(query, *arguments)))

    async def mend(self, work: Callable[[Transaction], Awaitable[Sequence[Event]]]) -> None:
        """Commits what `work` changes, with the events that it gives."""
        for _ in range(_ATTEMPTS):
            try:
                async with self.db.transaction() as transaction:
                    if events := await work(transaction):
                        await log.append(transaction, 0, events)
            except (asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError):
                continue
            await self.wait_out_lease()
            return
        raise Unavailable("a repair kept conflicting with writes: run the doctor again", "CONFLICT")

    async def wait_out_lease(self) -> None:
        await asyncio.sleep(2 * (await log.bounds(self.db)).lease)


async def lasting(first: Collection[T], look: Callable[[], Awaitable[Collection[T]]]) -> list[T]:
    """Those of a first look's findings that a later one has too, and so are no write that is under way."""
    if not first:
        return []
    await asyncio.sleep(_SECOND_LOOK_SECONDS)
    again = set(await look())
    return [each for each in first if each in again]


async def _check_schema(url: str) -> None:
    """`migrate` would otherwise change the database, even in a dry run, or fill one that is not Veery's."""
    async with long_transaction(url, snapshot=True) as connection:
        if not await connection.fetchval("SELECT to_regclass('migrations')::oid"):
            raise FailedPrecondition("the database has no Veery in it: check VEERY_POSTGRES_URL", "NO_SCHEMA")
        version = await connection.fetchval("SELECT max(version) FROM migrations")
    if version < known_version():
        raise FailedPrecondition("the database is an earlier Veery's: use the servers' release", "OLD_SCHEMA")


@asynccontextmanager
async def visiting(
    settings: Settings, client: AsyncClient, *, repairs: bool, tell: Callable[[str], None]
) -> AsyncIterator[Visit]:
    url, pooler = settings.postgres_url, settings.postgres_pooler
    await _check_schema(url)
    schema = await migrate(url, pooler=pooler)
    async with AsyncExitStack() as stack:
        if repairs:
            # Two would each add the same correction to a count.
            holder = await stack.enter_async_context(long_transaction(url))
            if not await holder.fetchval(f"SELECT pg_try_advisory_xact_lock({_LOCK})"):
                raise FailedPrecondition("another `veery doctor` is repairing this instance", "DOCTOR_BUSY")
        db = Database(url, log.adopt_lineage, sharded=schema.sharded, pooler=pooler, statements=0)
        await stack.enter_async_context(db)
        scripts = Scripts(settings.redis_url, cluster=settings.redis_cluster)
        stack.push_async_callback(scripts.close)
        yield Visit(settings, client, db, CheckpointStore(scripts, settings.timeline_length), repairs, tell)
