"""What differs when Citus shards the tables.

The first column of a table's primary key decides where the table lives:

- `bigint` or `text`: it is distributed by that column, beside the others of that type. Each of its
  unique keys must have the column, and it can have no foreign key or trigger.
- `boolean`, `smallint` or `integer`: it is small or a log, and stays on the coordinator. So does a
  table whose name begins with `log_`. No statement may name both kinds.
"""

import zlib
from collections.abc import Collection
from typing import Any

from veery_servers.storage.database import Queryable

_TABLES = """
SELECT c.relname, k.attname, k.atttypid::regtype::text,
       EXISTS (SELECT FROM pg_index u WHERE u.indrelid = c.oid AND u.indisunique
               AND k.attnum <> ALL (u.indkey::smallint[]))
       OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname NOT LIKE 'truncate_trigger%')
FROM pg_class c
LEFT JOIN pg_index p ON p.indrelid = c.oid AND p.indisprimary
LEFT JOIN pg_attribute k ON k.attrelid = c.oid AND k.attnum = p.indkey[0]
WHERE c.relnamespace = current_schema()::regnamespace AND c.relkind IN ('r', 'p')
ORDER BY c.relname"""
_DISTRIBUTED = """
SELECT relname FROM pg_dist_partition JOIN pg_class c ON c.oid = logicalrelid
WHERE partmethod = 'h' AND c.relnamespace = current_schema()::regnamespace"""

_TABLE_LOCKS = 0x76660000
# Locks take room in a table that all sessions share, so a larger change locks every key at once.
_MOST_KEY_LOCKS = 1_000
_LOCK_TABLE = f"SELECT pg_advisory_xact_lock({_TABLE_LOCKS}, $1)"
_LOCK_KEYS = f"""
SELECT count(pg_advisory_xact_lock_shared({_TABLE_LOCKS}, $1)::text || pg_advisory_xact_lock($1, key)::text)
FROM unnest($2::integer[]) key"""


class UnshardableTable(Exception):
    pass


async def distribution_columns(connection: Any) -> dict[str, str]:
    """By table. Those that stay on the coordinator are left out."""
    columns = {}
    for table, column, kind, hindered in await connection.fetch(_TABLES):
        if table.startswith("log_") or kind in ("boolean", "smallint", "integer"):
            continue
        if kind not in ("bigint", "text") or hindered:
            raise UnshardableTable(
                f"Citus cannot distribute {table}: it needs a primary key that begins with a bigint or text, "
                "that column in each unique key, and no foreign key or trigger"
            )
        columns[table] = column
    return columns


async def distribute(connection: Any, *, begin: bool) -> bool:
    """Distributes the tables that have yet to be, and tells whether the database is sharded.

    A database that has Citus but no distributed table is left so, unless it is to `begin`.
    """
    if not await connection.fetchval("SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')"):
        return False
    done = {table for (table,) in await connection.fetch(_DISTRIBUTED)}
    if not done and not begin:
        return False
    for table, column in (await distribution_columns(connection)).items():
        if table not in done:
            await connection.execute("SELECT create_distributed_table($1::text::regclass, $2)", table, column)
    return True


async def lock(transaction: Queryable, table: str, keys: Collection[Any]) -> None:
    """Locks keys on the coordinator, whether or not they have rows, until every shard has committed.
    FOR UPDATE cannot span shards.
    """
    if len(keys) > _MOST_KEY_LOCKS:
        await transaction.fetch(_LOCK_TABLE, _number(table))
    else:
        # In order, which keeps transactions from deadlocking.
        await transaction.fetch(_LOCK_KEYS, _number(table), sorted(set(map(_number, keys))))


def _number(key: object) -> int:
    """Negative, and so apart from the classes of Veery's other locks."""
    return ~(zlib.crc32(repr(key).encode()) >> 1)
