"""Writes an export: a file of JSON Lines for each table, the media's files, and a manifest."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from veery_servers.exporting import media
from veery_servers.exporting.catalogue import ALWAYS, EXPORTED, VERSION, WITHHELD, Refusal, columns_of
from veery_servers.gizmoduck import tables as accounts
from veery_servers.settings import Settings
from veery_servers.socialgraph.tables import BLOCKED_BY
from veery_servers.storage import folders
from veery_servers.storage.long_transaction import long_transaction
from veery_servers.storage.transaction import Transaction

_ERASURE_SECONDS = 600
_ERASING_MEDIA_SECONDS = 1.0

_UNFINISHED = "SELECT user_id FROM erasures WHERE finished_ms = 0"
_OWN = {
    "accounts": f"SELECT other_id FROM graph_edges WHERE user_id = $1 AND relation <> {BLOCKED_BY}",
    "tweets": "SELECT tweet_id FROM entries WHERE author_id = $1",
}


async def export(
    settings: Settings,
    folder: Path,
    user: int | str | None,
    note: Callable[[str], None],
    *,
    allow_missing_media: bool = False,
) -> dict[str, int]:
    """`user` is an id or a handle. Gives the number of rows of each table."""
    if user is None:
        await _await_erasures(settings.postgres_url, note)
    with folders.new_folder(folder, "export", VERSION) as manifest:
        async with long_transaction(settings.postgres_url, snapshot=True) as connection:
            columns = await columns_of(connection)
            own = None if user is None else await _own_ids(connection, user)
            manifest |= {"user": own and own["user"], "tables": {}}
            for table in EXPORTED:
                query = _query(table, columns[table], own)
                written = await _write_rows(connection, query, folder / f"{table}.jsonl")
                manifest["tables"][table] = written | {"columns": list(columns[table])}
        manifest["missing_media"] = missing = await media.copy_out(settings, folder)
        if missing and not allow_missing_media:
            await _check_erased(settings, missing)
        if missing:
            note(f"The files of {len(missing):,} media are not in the store; the manifest lists them.")
    return {table: about["rows"] for table, about in manifest["tables"].items()}


async def _check_erased(settings: Settings, missing: list[str]) -> None:
    """Media that is erased meanwhile loses its files, and a moment later its row."""
    await asyncio.sleep(_ERASING_MEDIA_SECONDS)
    async with long_transaction(settings.postgres_url) as connection:
        lost = await connection.fetch("SELECT id FROM media WHERE id = ANY($1)", list(map(int, missing)))
    if lost:
        raise Refusal(
            f"{media.place_of(settings)} lacks the files of {len(lost):,} media, such as {lost[0]['id']}: "
            "set the servers' VEERY_DATA_FOLDER or VEERY_MEDIA_BUCKET, or give --allow-missing-media"
        )


async def _await_erasures(url: str, note: Callable[[str], None]) -> None:
    """Nothing of an account that was deleted before the export began may be in it."""

    async def unfinished() -> set[int]:
        async with long_transaction(url) as connection:
            await columns_of(connection)
            return {user_id for (user_id,) in await connection.fetch(_UNFINISHED)}

    if waiting := await unfinished():
        note(f"Waiting for the erasure of {len(waiting):,} deleted accounts.")
        for _ in range(_ERASURE_SECONDS):
            await asyncio.sleep(1)
            if not (waiting := waiting & await unfinished()):
                return
        raise Refusal(f"user {min(waiting)} is still being erased: see that every server runs, and try again")


async def _own_ids(connection: Any, user: int | str) -> dict[str, str]:
    """As SQL, for the catalogue's conditions."""
    db, ids = Transaction(connection), [user]
    if isinstance(user, str):
        ids = list((await accounts.resolve(db, [accounts.handle_name(user)])).values())
    if not (found := [row.id for row in await accounts.USERS.select(db, ids) if row.handle]):
        raise Refusal(f"there is no user {user!r}")
    own = {name: [id_ for (id_,) in await connection.fetch(query, *found)] for name, query in _OWN.items()}
    own["accounts"] += found
    arrays = {name: f"'{{{','.join(map(str, ids))}}}'::bigint[]" for name, ids in own.items()}
    return {"user": str(found[0]), **arrays}


def _query(table: str, columns: dict[str, str], own: dict[str, str] | None) -> str:
    values = []
    for column, kind in columns.items():
        value = WITHHELD.get((table, column), column) if own else column
        # Many readers of JSON would round them.
        values.append(f"'{column}', {value}{'::text' if kind == 'bigint' else ''}")
    condition = f"{ALWAYS.get(table, 'true')} AND ({EXPORTED[table] if own else 'true'})"
    query = f"SELECT json_build_object({', '.join(values)}) FROM {table} WHERE {condition}"
    return query.format_map(own or {})


async def _write_rows(connection: Any, query: str, path: Path) -> dict[str, Any]:
    # JSON has neither of these characters unescaped, so each line comes as it is.
    status = await connection.copy_from_query(query, output=path, format="csv", quote="\1", delimiter="\2")
    return {"rows": int(status.split()[1]), "sha256": folders.checksum(path)}
