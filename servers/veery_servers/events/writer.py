"""Group commit. A write commits with its events, waits out the lease, and returns.

Concurrent writes share a transaction. Their rows are loaded into a draft, each change is applied to
that in memory, and the draft is saved in one round trip.
"""

import hashlib
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import asyncpg

from veery.api.events.v1.events_pb2 import Event
from veery_mesh import Batcher, Error, InvalidArgument, Unavailable, span
from veery_servers.events import log
from veery_servers.events.follower import Follower
from veery_servers.storage.database import Database
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import now_ms
from veery_servers.storage.table import Table
from veery_servers.storage.transaction import Transaction
from veery_servers.telemetry.stats import COMMITS, COMMITTED_WRITES

_LONGEST_REQUEST_ID = 128
_CONFLICTS = (asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError)
_ATTEMPTS = 5


class Draft(Protocol):
    async def save(self) -> Sequence[Event]:
        """Writes the changed rows, and returns the events that tell of them."""


D_contra = TypeVar("D_contra", bound=Draft, contravariant=True)


class Change(Protocol[D_contra]):
    @property
    def apply(self) -> Callable[[D_contra], bytes | None]:
        """Changes the draft, or raises an `Error` without having changed it.

        What it returns is stored for replays, so it holds no tweet's text.
        """


C = TypeVar("C", bound=Change[Any])


@dataclass(slots=True)
class _Receipt:
    user_id: int
    request_id: bytes
    fingerprint: bytes
    result: bytes
    created_ms: int


_RECEIPTS = Table("receipts", _Receipt, key_size=2)


class _Write(NamedTuple):
    change: Any
    key: tuple[int, bytes] | None = None
    fingerprint: bytes = b""


_Outcome = tuple[bytes | Error, float]


class Writer(Generic[C]):
    """`load` locks and reads the rows that some changes need, into a draft."""

    def __init__(
        self, db: Database, follower: Follower, load: Callable[[Transaction, list[C]], Awaitable[Draft]]
    ) -> None:
        self._db = db
        self._follower = follower
        self._load = load
        self._lane = random.getrandbits(16)
        self._commits = Batcher(self._commit, max_size=256, linger=0.004, trickles=True)
        # Bulk changes commit apart and one at a time, so that live writes need not queue behind them.
        self._bulk_commits = Batcher(self._commit, max_size=1, max_waiting=16)

    async def write(self, user_id: int, request: Any, prepare: Awaitable[C]) -> bytes:
        """Applies the change that `prepare` makes of a request, at most once for its `request_id`."""
        change: C | Error
        try:
            change = await prepare
        except Error as refusal:
            if isinstance(refusal, Unavailable) or not request.request_id:
                raise
            # What is refused now may have been accepted before, and a replay gets that result.
            change = refusal
        if not (request_id := request.request_id.encode()):
            return await self._submit(self._commits, _Write(change))
        if len(request_id) > _LONGEST_REQUEST_ID:
            raise InvalidArgument(f"request_id is longer than {_LONGEST_REQUEST_ID} bytes", "BAD_FIELD")
        content = request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
        fingerprint = hashlib.blake2b(content, digest_size=16).digest()
        return await self._submit(self._commits, _Write(change, (user_id, request_id), fingerprint))

    async def write_bulk(self, change: C) -> bytes:
        """For a large change that is harmless to repeat."""
        return await self._submit(self._bulk_commits, _Write(change))

    async def _submit(self, commits: Batcher[_Write, _Outcome], write: _Write) -> bytes:
        with span("commit"):
            result, committed_at = await commits.submit(write)
        # No-ops, replays and refusals wait too: each may rest on a commit that is still in its lease.
        await self._follower.wait_out_lease(committed_at)
        if isinstance(result, Error):
            raise result
        return result

    async def _commit(self, writes: list[_Write], attempt: int = 1) -> Sequence[_Outcome | Exception]:
        began = monotonic()
        try:
            results = await self._transact(writes)
        except Unavailable as outage:
            return [outage] * len(writes)
        except Exception as error:
            conflict = isinstance(error, _CONFLICTS)
            if conflict and attempt < _ATTEMPTS:
                return await self._commit(writes, attempt + 1)
            if len(writes) == 1:
                return [
                    Unavailable("the write kept conflicting with others", "CONFLICT") if conflict else error
                ]
            # One bad write must not fail its neighbours.
            half = len(writes) // 2
            return [*await self._commit(writes[:half]), *await self._commit(writes[half:])]
        committed_at = monotonic()
        COMMITS.of().observe(committed_at - began)
        COMMITTED_WRITES.of().value += len(writes)
        return [(result, committed_at) for result in results]

    async def _transact(self, writes: list[_Write]) -> list[bytes | Error]:
        async with self._db.transaction() as transaction:
            changes = [write.change for write in writes if not isinstance(write.change, Error)]
            draft = await self._load(transaction, changes)
            # After the draft: if that shows another replica's run of a request, this shows its receipt.
            receipts = Rows(transaction, _RECEIPTS)
            # Shards commit one by one, so there it takes a lock to wait for the receipt's.
            await receipts.load({write.key for write in writes if write.key}, lock=transaction.sharded)
            results = [_apply(write, draft, receipts) for write in writes]
            events = await draft.save()
            await receipts.save()
            await transaction.flush()
            if events:
                await log.append(transaction, self._lane % len(self._follower.position.offsets), events)
        return results


def _apply(write: _Write, draft: Draft, receipts: Rows[_Receipt]) -> bytes | Error:
    if receipt := receipts.get(write.key):
        if receipt.fingerprint != write.fingerprint:
            return InvalidArgument("request_id was already used for a different request", "REQUEST_ID_REUSED")
        return receipt.result
    if isinstance(write.change, Error):
        return write.change
    try:
        result: bytes = write.change.apply(draft) or b""
    except Error as refusal:
        return refusal
    if write.key:
        receipts.add(_Receipt(*write.key, write.fingerprint, result, now_ms()))
    return result
