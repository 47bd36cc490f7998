"""The rows of one table that a transaction works on, changed in memory and saved together."""

from collections.abc import Collection
from typing import Any, Generic

from veery_servers.storage.table import Row, Table
from veery_servers.storage.transaction import Transaction


class Rows(Generic[Row]):
    """A row that does not exist cannot be locked. If two transactions add it, the second fails on
    its primary key, and is then run again.
    """

    def __init__(self, db: Transaction, table: Table[Row]) -> None:
        self._db = db
        self._table = table
        self._rows: dict[Any, Row] = {}
        self._added: dict[Any, Row] = {}
        self._edited: dict[Any, Row] = {}
        self._removed: set[Any] = set()
        self.get = self._rows.get

    async def load(self, keys: Collection[Any], *, lock: bool = False) -> list[Row]:
        rows = await self._table.select(self._db, keys, lock=lock)
        self._rows.update(zip(map(self._table.key_of, rows), rows, strict=True))
        return rows

    def __contains__(self, key: Any) -> bool:
        return key in self._rows

    def __getitem__(self, key: Any) -> Row:
        return self._rows[key]

    def add(self, row: Row) -> Row:
        key = self._table.key_of(row)
        self._rows[key] = self._added[key] = row
        return row

    def edit(self, key: Any) -> Row:
        """Gives a loaded row to change in place, or a new one of default values if there was none."""
        row = self._rows.get(key)
        if row is None:
            return self.add(self._table.row(*key) if isinstance(key, tuple) else self._table.row(key))
        if key not in self._added:
            self._edited[key] = row
        return row

    def remove(self, key: Any) -> None:
        """The row need not have been loaded."""
        self._rows.pop(key, None)
        self._edited.pop(key, None)
        if self._added.pop(key, None) is None:
            self._removed.add(key)

    async def save(self) -> None:
        await self._table.delete(self._db, self._removed)
        # In order, which is kinder to the index and keeps transactions from deadlocking.
        await self._table.insert(self._db, sorted(self._added.values(), key=self._table.first_column))
        self._table.update(self._db, list(self._edited.values()))
