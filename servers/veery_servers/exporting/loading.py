"""Loads an export into an empty instance, in one transaction: all of it is there, or none."""

import asyncio
from pathlib import Path
from typing import Any, NamedTuple

import asyncpg

from veery import AsyncClient
from veery_servers.events import log
from veery_servers.exporting import media
from veery_servers.exporting.catalogue import DERIVED, EXPORTED, VERSION, Refusal, columns_of
from veery_servers.media.store import Store
from veery_servers.settings import Settings
from veery_servers.storage import folders
from veery_servers.storage.long_transaction import long_transaction

_BATCH_BYTES = 4 * 2**20


class _Part(NamedTuple):
    table: str
    columns: list[str]
    path: Path


async def load(settings: Settings, folder: Path) -> dict[str, int]:
    """Gives the number of rows of each table."""
    with folders.manifest_of(folder, "export", VERSION) as manifest:
        if unknown := manifest["tables"].keys() - EXPORTED.keys():
            raise Refusal(
                f"the export has a table {min(unknown)!r:.40} that is not known here: upgrade Veery"
            )
        parts = [
            _Part(
                table, [*about["columns"]], folders.whole_file_in(folder, f"{table}.jsonl", about["sha256"])
            )
            for table, about in manifest["tables"].items()
        ]
        missing = set(manifest["missing_media"])
        # Reads the list to its end, so that no file goes to the store unless all are there.
        sum(1 for _ in media.listed(folder, missing))
    async with long_transaction(settings.postgres_url) as connection:
        await _check_room(connection, parts)
        rows = {part.table: await _load_rows(connection, part) for part in parts}
        for table, derivation in DERIVED.items():
            await connection.execute(f"INSERT INTO {table} {derivation}")
        await media.sign_anew(connection)
        store = Store(settings)
        for key, path in media.listed(folder, missing):
            await store.put(key, path)
        # There are no events for all this. A new epoch has every process, Redis and the index start afresh.
        epoch, lease_ms = await connection.fetchrow("SELECT epoch, lease_ms FROM log_state FOR UPDATE")
        await log.end_epoch(connection, epoch)
    await asyncio.sleep(2 * lease_ms / 1000)
    return rows


async def await_servers(client: AsyncClient, settings: Settings, folder: Path) -> None:
    """Returns once search and For You have read what was loaded, and its media is served."""
    await client.drain()
    while any(each.rebuilding for each in (await client.index_status()).partitions):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    with folders.manifest_of(folder, "export", VERSION) as manifest:
        missing = set(manifest["missing_media"])
    await media.check_served(client, settings, folder, missing)


async def _check_room(connection: Any, parts: list[_Part]) -> None:
    known = await columns_of(connection)
    for table, columns, _ in parts:
        if unknown := set(map(str, columns)) - known[table].keys():
            raise Refusal(
                f"the export's {table} have a {min(unknown)!r:.40} that is not known here: upgrade Veery"
            )
    # Nothing can be stored without an account.
    await connection.execute("LOCK users IN EXCLUSIVE MODE")
    for table in (*EXPORTED, *DERIVED):
        if await connection.fetch(f"SELECT FROM {table} LIMIT 1"):
            raise Refusal(f"the instance already has {table}: an export is loaded only into an empty one")


async def _load_rows(connection: Any, part: _Part) -> int:
    columns, count = ", ".join(part.columns), 0
    insert = f"""
        INSERT INTO {part.table} ({columns})
        SELECT {columns} FROM json_populate_recordset(NULL::{part.table}, $1)"""
    with part.path.open("rb") as file:
        while lines := file.readlines(_BATCH_BYTES):
            try:
                await connection.execute(insert, f"[{b','.join(lines).decode()}]")
            except (asyncpg.DataError, asyncpg.IntegrityConstraintViolationError, UnicodeError) as error:
                cause = str(error).partition("\n")[0]
                raise Refusal(f"{part.path} has a bad row after line {count:,}: {cause!r:.150}") from None
            count += len(lines)
    return count
