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
    last: bool = False
    # Why the file could not be read past these rows.
    fault: UnreadableFile | None = None


class Loader:
    def __init__(self, peers: Peers, kind: Kind, tally: Tally, *, create_users: bool) -> None:
        self._peers = peers
        self._kind = kind
        self._tally = tally
        self._create_users = create_users

    async def load(self, rows: Iterator[Row | Refusal], on_batch: Callable[[list[Refusal]], None]) -> None:
        """`on_batch` is given each batch's refusals, in the order of their lines."""
        batch = self._read(rows)
        while not batch.last:
            following = asyncio.get_running_loop().run_in_executor(None, self._read, rows)
            on_batch(await self._send(batch))
            batch = await following
        on_batch(await self._send(batch))
        if batch.fault:
            raise batch.fault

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
            columns = dict(zip(self._kind.columns, zip(*batch.rows, strict=True), strict=True))
            if self._create_users:
                await self._create(
                    set().union(*(ids for column, ids in columns.items() if column.is_account))
                )
            request = self._kind.request(**{column.field: cells for column, cells in columns.items()})
            report = (await self._kind.rpc(self._peers)(request)).report
            self._tally.added += report.added
            self._tally.unchanged += report.unchanged
            batch.refusals += [Refusal(batch.lines[at], why.message) for at, why in report.failures.items()]
        self._tally.refused += len(batch.refusals)
        return sorted(batch.refusals)

    async def _create(self, ids: set[int]) -> None:
        """An account that cannot be made stays unknown, and its rows are refused for that."""
        gizmoduck = self._peers.gizmoduck
        if unknown := sorted((await gizmoduck.FindUnknownUsers(FindUnknownUsersRequest(ids=ids))).ids):
            created = await gizmoduck.ImportUsers(
                ImportUsersRequest(ids=unknown, handles=[""] * len(unknown))
            )
            self._tally.users_created += created.report.added
