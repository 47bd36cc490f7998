"""Brings the schema up to date, from the numbered files in `migrations/`."""

from importlib.resources import files

import asyncpg

from veery_servers.storage.database import SCHEMA, SESSION_SETTINGS

_LOCK = 0x7665657279


class UnusableDatabase(Exception):
    """Its message is one line, with the fix."""


async def migrate(url: str) -> None:
    scripts = sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda script: script.name)
    connection = await asyncpg.connect(url, timeout=5, server_settings=SESSION_SETTINGS)
    try:
        if connection.get_settings().server_encoding != "UTF8":
            raise UnusableDatabase("the database is not UTF-8: create it with ENCODING 'UTF8'")
        async with connection.transaction(isolation="read_committed"):
            # Replicas start together.
            await connection.execute("SELECT pg_advisory_xact_lock($1)", _LOCK)
            if not await connection.fetchval("SELECT to_regnamespace($1)::oid", SCHEMA):
                await connection.execute(f"CREATE SCHEMA {SCHEMA}")
            await connection.execute("CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY)")
            applied = await connection.fetchval("SELECT coalesce(max(version), 0) FROM migrations")
            if applied > len(scripts):
                raise UnusableDatabase(
                    f"the database has schema {applied} and this Veery knows {len(scripts)}: upgrade Veery"
                )
            for version, script in enumerate(scripts[applied:], applied + 1):
                await connection.execute(script.read_text(encoding="utf-8"))
                await connection.execute("INSERT INTO migrations VALUES ($1)", version)
    finally:
        await connection.close(timeout=5)
