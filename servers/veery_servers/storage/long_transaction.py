"""A connection of its own for a command that reads or writes whole tables."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from veery_servers.storage.database import POOLER_SETTINGS, SCHEMA

# Behind a pooler, the role has the servers' settings, which are for short queries by key.
_SETTINGS = {
    "search_path": SCHEMA,
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    **{f"enable_{plan}": "on" for plan in ("seqscan", "bitmapscan", "hashjoin", "mergejoin")},
}


@asynccontextmanager
async def long_transaction(url: str, *, snapshot: bool = False) -> AsyncIterator[Any]:
    """A `snapshot` only reads, and sees the database as it was at its first query."""
    connection = await asyncpg.connect(
        url, timeout=5, statement_cache_size=0, server_settings=POOLER_SETTINGS
    )
    try:
        await connection.execute(
            f"BEGIN ISOLATION LEVEL {'REPEATABLE READ READ ONLY' if snapshot else 'READ COMMITTED'};"
            + "".join(f"SET LOCAL {name} = {value};" for name, value in _SETTINGS.items())
        )
        yield connection
        await connection.execute("COMMIT")
    finally:
        connection.terminate()
