"""Reads and writes many rows of a table by key, one statement at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any, Generic, TypeVar

from veery_servers.storage import citus
from veery_servers.storage.database import Queryable
from veery_servers.storage.transaction import Transaction

Row = TypeVar("Row")

# COPY takes two more round trips than INSERT, and far less for each row.
_WORTH_A_COPY = 1_000
_SQL_TYPES = {int: "bigint", str: "text", bool: "boolean", bytes: "bytea"}


class Table(Generic[Row]):
    """`row` is a dataclass whose first `key_size` fields are the primary key.

    A key is the value of that field or, where there are several, a tuple of them.
    """

    def __init__(self, name: str, row: type[Row], *, key_size: int = 1) -> None:
        columns: dict[str, Any] = {field.name: field.type for field in fields(row)}  # type: ignore[arg-type]
        names = list(columns)
        keys, rest = names[:key_size], names[key_size:]

        def unnest(of: list[str]) -> str:
            arrays = (f"${at}::{_SQL_TYPES[columns[column]]}[]" for at, column in enumerate(of, 1))
            return f"SELECT * FROM unnest({', '.join(arrays)})"

        key, every = ", ".join(keys), ", ".join(names)
        self.row: Callable[..., Row] = row
        self.key_of: Callable[[Row], Any] = attrgetter(*keys)
        self._columns = [attrgetter(column) for column in names]
        self.first_column = self._columns[0]
        self._name, self._names, self._values = name, names, attrgetter(*names)
        self._single_key = key_size == 1

        def by_key(selected: str, ending: str = "") -> str:
            """Planned while the table was small, `IN` would read all of it. This shape can go only by key."""
            return f"""
SELECT found.* FROM (SELECT DISTINCT * FROM ({unnest(keys)}) k ({key}) ORDER BY {key}) k,
LATERAL (SELECT {selected} FROM {name} WHERE ({key}) = (k.{", k.".join(keys)}) LIMIT 1{ending}) found"""

        if self._single_key:
            self._select = self._select_sharded = f"SELECT {every} FROM {name} WHERE {key} = ANY($1)"
            # Locking in key order keeps transactions from deadlocking.
            self._lock = f"{self._select} ORDER BY {key} FOR UPDATE"
            self._delete = self._delete_sharded = f"DELETE FROM {name} WHERE {key} = ANY($1)"
        else:
            self._select, self._lock = by_key(every), by_key(every, " FOR UPDATE")
            self._delete = f"DELETE FROM {name} WHERE ctid = ANY(ARRAY({by_key('ctid')}))"
            # Without the second condition, Citus would ask every shard.
            first = f"$1::{_SQL_TYPES[columns[keys[0]]]}[]"
            wanted = f"({key}) IN ({unnest(keys)}) AND {keys[0]} = ANY({first})"
            self._select_sharded = f"SELECT {every} FROM {name} WHERE {wanted}"
            self._delete_sharded = f"DELETE FROM {name} WHERE {wanted}"
        self._into, self._arrays = f"INSERT INTO {name} ({every}) ", unnest(names)
        assignments = ", ".join(f"{column} = excluded.{column}" for column in rest)
        self._or_update = f" ON CONFLICT ({key}) DO UPDATE SET {assignments}"

    async def select(self, db: Queryable, keys: Collection[Any], *, lock: bool = False) -> list[Row]:
        if not keys:
            return []
        query = self._lock if lock else self._select
        if db.sharded:
            query = self._select_sharded
            if lock:
                await citus.lock(db, self._name, keys)
        return [self.row(*record) for record in await db.fetch(query, *self._key_arrays(keys))]

    async def insert(self, db: Transaction, rows: Sequence[Row]) -> None:
        if len(rows) >= _WORTH_A_COPY:
            await db.copy(self._name, self._names, map(self._values, rows))
        elif rows:
            self._write(db, rows)

    def update(self, db: Transaction, rows: Sequence[Row]) -> None:
        if rows:
            self._write(db, rows, self._or_update)

    async def delete(self, db: Queryable, keys: Collection[Any]) -> None:
        """With a key of several columns, a row that is updated meanwhile stays: hold its owner's lock."""
        if keys:
            await db.fetch(self._delete_sharded if db.sharded else self._delete, *self._key_arrays(keys))

    def _write(self, db: Transaction, rows: Sequence[Row], ending: str = "") -> None:
        """Arrays let one prepared statement serve every size of batch. Citus plans each anew anyway, and
        routes a list of values at a quarter of the cost.
        """
        if db.sharded and len(rows) < _WORTH_A_COPY:
            values = [column(row) for row in rows for column in self._columns]
            db.defer(self._into + _values(len(rows), len(self._columns)) + ending, *values)
        else:
            arrays = [list(map(column, rows)) for column in self._columns]
            db.defer(self._into + self._arrays + ending, *arrays)

    def _key_arrays(self, keys: Collection[Any]) -> list[Any]:
        return [list(keys)] if self._single_key else list(zip(*keys, strict=True))


def _values(rows: int, width: int) -> str:
    lists = (", ".join(f"${row * width + column + 1}" for column in range(width)) for row in range(rows))
    return f"VALUES ({'), ('.join(lists)})"
