"""An open transaction. Writes that need no answer share one round trip, which is most of their cost."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any


class Transaction:
    def __init__(self, connection: Any, *, sharded: bool = False) -> None:
        self.sharded = sharded
        self._connection = connection
        self._deferred: list[tuple[str, tuple[Any, ...]]] = []

    def defer(self, statement: str, *args: Any) -> None:
        """Runs a write before the next query, or the commit. Writes that go together touch different rows."""
        self._deferred.append((statement, args))

    async def fetch(self, query: str, /, *args: Any) -> list[Any]:
        await self.flush()
        return await self._connection.fetch(query, *args)  # type: ignore[no-any-return]

    async def copy(self, table: str, columns: list[str], records: Iterable[Any]) -> None:
        await self.flush()
        await self._connection.copy_records_to_table(table, records=records, columns=columns)

    async def flush(self) -> None:
        if deferred := self._deferred:
            self._deferred = []
            if self.sharded:
                # Citus plans a statement of its own far more cheaply than a part of one.
                for statement, args in deferred:
                    await self._connection.fetch(statement, *args)
                return
            statement = _as_one(tuple((statement, len(args)) for statement, args in deferred))
            await self._connection.fetch(statement, *(arg for _, args in deferred for arg in args))


@lru_cache(maxsize=512)
def _as_one(statements: tuple[tuple[str, int], ...]) -> str:
    """Each statement comes with its number of parameters."""
    parts, before = [], 0
    for number, (statement, count) in enumerate(statements):
        parts.append(f"write_{number} AS ({_renumbered(statement, before)})")
        before += count
    return f"WITH {', '.join(parts)} SELECT"


def _renumbered(statement: str, shift: int) -> str:
    return re.sub(r"\$(\d+)", lambda parameter: f"${int(parameter[1]) + shift}", statement)
