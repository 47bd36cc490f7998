"""Sends rows in batches. One is in flight at a time, so they apply in the file's order."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from veery.api.gizmoduck.v1.gizmoduck_pb2 import FindUnknownUsersRequest, ImportUsersRequest
from veery_servers.importer.formats import Refusal
from veery_servers.importer.kinds import Kind
from veery_servers.importer.rows import Row
from veery_servers.importer.source import UnreadableFile
from veery_servers.peers import Peers

# At four bytes each, with one longest row more and the numbers, a request stays under 4 MiB.
_BATCH_CHARACTERS = 600_000
_MOST_IDS_REMEMBERED = 500_000
_USERS_AT_ONCE = 10_000


@dataclass
class Tally:
    added: int = 0
    unchanged: int = 0
    refused: int = 0
    users_created: int = 0


@dataclass
class _Batch:
    lines: list[int] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    request: Any = None
    last: bool = False
    # Why the file could not be read past these rows.
    fault: UnreadableFile | None = None


class Loader:
    def __init__(self, peers: Peers, kind: Kind, tally: Tally, *, create_users: bool) -> None:
        self._peers = peers
        self._kind = kind
        self._tally = tally
        self._create_users = create_users
        self._seen: set[int] = set()

    async def load(self, rows: Iterator[Row | Refusal], on_batch: Callable[[list[Refusal]], None]) -> None:
        """`on_batch` is given each batch's refusals, in the order of their lines."""
        batch = await self._prepare(rows)
        while not batch.last:
            following = asyncio.create_task(self._prepare(rows))
            try:
                on_batch(await self._send(batch))
                batch = await following
            finally:
                following.cancel()
        on_batch(await self._send(batch))
        if batch.fault:
            raise batch.fault

    async def _prepare(self, rows: Iterator[Row | Refusal]) -> _Batch:
        batch = await asyncio.to_thread(self._read, rows)
        if batch.rows:
            columns = dict(zip(self._kind.columns, zip(*batch.rows, strict=True), strict=True))
            batch.request = self._kind.request(**{column.field: cells for column, cells in columns.items()})
            if self._create_users:
                await self._create(
                    set().union(*(ids for column, ids in columns.items() if column.is_account))
                )
        return batch

    def _read(self, rows: Iterator[Row | Refusal]) -> _Batch:
        batch, characters = _Batch(), 0
        try:
            for count, row in enumerate(rows, 1):
                if isinstance(row, Refusal):
                    batch.refusals.append(row)
                else:
                    batch.lines.append(row[0])
                    batch.rows.append(row[1])
                    for value in row[1]:
                        if type(value) is str:
                            characters += len(value)
                if count == self._kind.batch_rows or characters > _BATCH_CHARACTERS:
                    return batch
        except UnreadableFile as fault:
            batch.fault = fault
        batch.last = True
        return batch

    async def _send(self, batch: _Batch) -> list[Refusal]:
        if batch.rows:
            report = (await self._kind.rpc(self._peers)(batch.request)).report
            self._tally.added += report.added
            self._tally.unchanged += report.unchanged
            batch.refusals += [Refusal(batch.lines[at], why.message) for at, why in report.failures.items()]
        self._tally.refused += len(batch.refusals)
        return sorted(batch.refusals)

    async def _create(self, ids: set[int]) -> None:
        """An account that cannot be made stays unknown, and its rows are refused for that."""
        gizmoduck, ids = self._peers.gizmoduck, ids - self._seen
        if len(self._seen) < _MOST_IDS_REMEMBERED:
            self._seen |= ids
        unknown = sorted((await gizmoduck.FindUnknownUsers(FindUnknownUsersRequest(ids=ids))).ids)
        for at in range(0, len(unknown), _USERS_AT_ONCE):
            some = unknown[at : at + _USERS_AT_ONCE]
            created = await gizmoduck.ImportUsers(ImportUsersRequest(ids=some, handles=[""] * len(some)))
            self._tally.users_created += created.report.added
