"""Brings the schema up to date, from the numbered files in `migrations/`."""

import asyncio
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

import asyncpg

from veery_servers.storage import citus
from veery_servers.storage.database import POOLER_SETTINGS, SCHEMA, SESSION_SETTINGS, connection_settings

_LOCK = 0x7665657279
# Every query on a table queues behind a migration that waits for it, as it may for a whole backup.
# Autovacuum gives way only to one that has waited a second.
_LOCK_WAIT = "1200ms"
_PAUSE_SECONDS = 5.0
_ATTEMPTS = 10
_COMPATIBLE = "SELECT true FROM compatible_schemas WHERE version = $1 AND oldest_known <= $2"
_SET_FOR_ROLE = """
SELECT format('ALTER ROLE SESSION_USER IN DATABASE %I SET %s = %L', current_database(), $1::text, $2::text)"""


class UnusableDatabase(Exception):
    """Its message is one line, with the fix."""


class Schema(NamedTuple):
    version: int
    # How many migrations were applied just now.
    applied: int
    sharded: bool


async def migrate(url: str, *, pooler: bool = False, by_operator: bool = False) -> Schema:
    """Each server runs this as it starts. What would disturb other servers is done only `by_operator`:
    to shard tables that are in use, and to change the role's settings.
    """
    try:
        connection = await asyncpg.connect(
            url,
            timeout=5,
            statement_cache_size=0,
            server_settings=POOLER_SETTINGS if pooler else SESSION_SETTINGS,
        )
    except asyncpg.ProtocolViolationError as error:
        if "startup parameter" in str(error):
            raise UnusableDatabase("VEERY_POSTGRES_URL names a pooler: set VEERY_POSTGRES_POOLER") from None
        raise
    try:
        if connection.get_settings().server_encoding != "UTF8":
            raise UnusableDatabase("the database is not UTF-8: create it with ENCODING 'UTF8'")
        async with connection.transaction(isolation="read_committed"):
            if pooler:
                await _prepare_pooled_session(connection, by_operator)
            # Replicas start together.
            await connection.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)
            had, version = await _apply_scripts(connection)
            sharded = await citus.distribute(connection, begin=by_operator or not had)
            if pooler and by_operator:
                for setting in connection_settings(sharded).items():
                    await connection.execute(await connection.fetchval(_SET_FOR_ROLE, *setting))
        return Schema(version, version - had, sharded)
    except citus.UnshardableTable as error:
        raise UnusableDatabase(str(error)) from None
    finally:
        await connection.close(timeout=5)


def known_version() -> int:
    """Of the newest schema that this release has."""
    return len(_scripts())


async def _prepare_pooled_session(connection: Any, by_operator: bool) -> None:
    if not by_operator and await connection.fetchval("SHOW search_path") != SCHEMA:
        raise UnusableDatabase(
            "the pooler's connections lack Veery's settings: run `veery migrate --postgres-pooler`, "
            "then have the pooler reconnect"
        )
    await connection.execute(f"SET LOCAL search_path = {SCHEMA}; SET LOCAL statement_timeout = 0")


async def _apply_scripts(connection: Any) -> tuple[int, int]:
    """Gives the version before and after."""
    scripts = _scripts()
    if not await connection.fetchval("SELECT to_regnamespace($1)::oid", SCHEMA):
        await connection.execute(f"CREATE SCHEMA {SCHEMA}")
    await connection.execute("CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY)")
    applied = await connection.fetchval("SELECT coalesce(max(version), 0) FROM migrations")
    if applied > len(scripts) and not await connection.fetchval(_COMPATIBLE, applied, len(scripts)):
        raise UnusableDatabase(
            f"the database has schema {applied} and this Veery knows {len(scripts)}: upgrade Veery"
        )
    if applied < len(scripts):
        await _apply_between_queries(connection, scripts, applied)
    return applied, max(applied, len(scripts))


async def _apply_between_queries(connection: Any, scripts: list[str], applied: int) -> None:
    for attempt in range(_ATTEMPTS):
        await asyncio.sleep(_PAUSE_SECONDS if attempt else 0)
        with suppress(asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
            # Going back to this savepoint frees the tables that it did get.
            async with connection.transaction():
                # A shard may be held on its worker alone. Without Citus, this setting does nothing.
                await connection.execute("SET LOCAL citus.propagate_set_commands = 'local'")
                await connection.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
                for version, script in enumerate(scripts[applied:], applied + 1):
                    await connection.execute(script)
                    await connection.execute("INSERT INTO migrations VALUES ($1)", version)
                await connection.execute("SET LOCAL lock_timeout TO DEFAULT")
            return
    raise UnusableDatabase(
        "a long transaction, such as a backup or an export, holds a table that is to be migrated: "
        "try again when it has ended"
    )


def _scripts() -> list[str]:
    found = sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda script: script.name)
    return [script.read_text(encoding="utf-8") for script in found]
