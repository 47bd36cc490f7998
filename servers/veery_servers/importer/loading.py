"""Sends rows in batches. The next is read while earlier ones are in flight."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from veery_servers.importer import values
from veery_servers.importer.accounts import Accounts
from veery_servers.importer.batches import Batch, next_batch
from veery_servers.importer.formats import Absent, Refusal
from veery_servers.importer.journal import Journal
from veery_servers.importer.kinds import Kind, tweet_name
from veery_servers.importer.ordering import targets_first
from veery_servers.importer.rows import Row
from veery_servers.importer.scratch import DiskMap
from veery_servers.peers import Peers

_ROWS_SAMPLED = 16


@dataclass
class Tally:
    added: int = 0
    unchanged: int = 0
    refused: int = 0
    users_created: int = 0
    # Of the unchanged, those that the journal told of.
    skipped: int = 0


@dataclass
class Loader:
    peers: Peers
    kind: Kind
    tally: Tally
    accounts: Accounts
    create_users: bool = False
    dry_run: bool = False
    journal: Journal | None = None

    async def load(self, rows: Iterator[Row | Refusal], on_batch: Callable[[list[Refusal]], None]) -> None:
        """`on_batch` is given each batch's refusals, in the order of their lines."""
        if self.kind.name == "tweets":
            rows = targets_first(self.kind, rows)
        with closing(DiskMap()) as rehearsed:
            sending: deque[asyncio.Task[list[Refusal]]] = deque()
            batch = Batch()
            try:
                while not batch.last:
                    batch = await self._prepare(rows)
                    if len(sending) == self.kind.batches_in_flight:
                        on_batch(await sending.popleft())
                    sending.append(asyncio.create_task(self._send(batch, rehearsed)))
                while sending:
                    on_batch(await sending.popleft())
            finally:
                for task in sending:
                    task.cancel()
                await asyncio.gather(*sending, return_exceptions=True)
        if batch.fault:
            raise batch.fault
        if self.journal:
            self.journal.finish()

    async def _prepare(self, rows: Iterator[Row | Refusal]) -> Batch:
        batch = await asyncio.to_thread(next_batch, rows, self.kind.batch_rows)
        before = self.accounts.created
        await (self._give_ids(batch) if self.kind.name == "users" else self._find_accounts(batch))
        self.tally.users_created += self.accounts.created - before
        if batch.rows:
            batch.request = self._request(batch.rows, self.dry_run)
        return batch

    def _request(self, rows: list[list[Any]], dry_run: bool) -> Any:
        fields = (column.field for column in self.kind.columns)
        request = self.kind.request(
            **dict(zip(fields, zip(*rows, strict=True), strict=True)), dry_run=dry_run
        )
        # External ids have been checked here.
        if self.dry_run and (self.create_users or self.kind.external_users) and self.kind.name != "users":
            request.assume_users = True
        return request

    async def _give_ids(self, batch: Batch) -> None:
        own, external = self.kind.place_of("id"), self.kind.place_of("external_id")
        ids = await self.accounts.ids_for_new({row[external] for row in batch.rows if not row[own]})
        for row in batch.rows:
            row[own] = row[own] or ids[row[external]]

    async def _find_accounts(self, batch: Batch) -> None:
        """Puts ids in place of external ones."""
        columns = {place: column for place, column in enumerate(self.kind.columns) if column.is_account}
        external = self.kind.external_users
        if not external and not self.create_users:
            return
        names = {row[place] for place in columns for row in batch.rows} - {0}
        ids = await self.accounts.ids_of(names, create=self.create_users)
        if not external:
            return
        found, batch.lines, batch.rows = list(zip(batch.lines, batch.rows, strict=True)), [], []
        for line, row in found:
            for place, column in columns.items():
                name, row[place] = row[place], ids.get(row[place], 0)
                if column.required and not row[place]:
                    cause = f"{column.name}: there is no user with the external id {values.shown(name)}"
                    batch.refusals.append(Absent(line, cause))
                    break
            else:
                batch.lines.append(line)
                batch.rows.append(row)

    async def _send(self, batch: Batch, rehearsed: DiskMap) -> list[Refusal]:
        if batch.rows and await self._was_stored(batch):
            self.tally.unchanged += len(batch.rows)
            self.tally.skipped += len(batch.rows)
        elif batch.rows:
            rehearsing_tweets = self.dry_run and self.kind.name == "tweets"
            if rehearsing_tweets:
                self._assume_targets(batch, rehearsed)
            report = (await self.kind.rpc(self.peers)(batch.request)).report
            self.tally.added += report.added
            self.tally.unchanged += report.unchanged
            for at, why in report.failures.items():
                refusal = Absent if why.reason.endswith("_NOT_FOUND") else Refusal
                batch.refusals.append(refusal(batch.lines[at], why.message))
            if rehearsing_tweets:
                for at, row in enumerate(batch.rows):
                    if at not in report.failures and (name := row[self.kind.name_place]):
                        rehearsed.add(name)
            if self.journal and not report.failures:
                self.journal.add(batch.request)
        self.tally.refused += len(batch.refusals)
        return sorted(batch.refusals)

    async def _was_stored(self, batch: Batch) -> bool:
        if not self.journal or batch.request not in self.journal:
            return False
        # The journal may be of another instance, or this one may have been restored from a backup.
        sample = batch.rows[:: len(batch.rows) // _ROWS_SAMPLED + 1]
        report = (await self.kind.rpc(self.peers)(self._request(sample, dry_run=True))).report
        return bool(report.unchanged == len(sample))

    def _assume_targets(self, batch: Batch, rehearsed: DiskMap) -> None:
        """A dry run has stored none of the earlier batches' tweets."""
        names = {row[place] for place in self.kind.link_places for row in batch.rows}
        batch.request.assumed_tweets.extend(tweet_name(name) for name in names if name and name in rehearsed)
