"""The operations on cached timelines."""

import asyncio
import os
import struct
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery_mesh import Unavailable
from veery_servers.checkpoints.connection import Scripts
from veery_servers.events.position import Position

# A prime, because the low bits of Snowflake ids are mostly zero.
BUCKETS = 61
STORED = np.dtype(">i8")
ENTRY_BYTES = 16
WHOLE = 0xFFFF

_LIFETIME_SECONDS = 30 * 86_400
# A rebuild that dies keeps others from starting for this long. Reads are pulled meanwhile.
_PLACEHOLDER_SECONDS = 10
_BUCKET_KEYS = [b"veery:{%d}" % number for number in range(BUCKETS)]
_ROSTER_KEY = b"veery:fanout"
_FLOOR_AND_VERSION = struct.Struct(">qq")


class Checkpoint(NamedTuple):
    position: bytes
    floor: int
    follow_version: int
    # Id, author, id, author, ... by rising id.
    entries: NDArray[np.int64]


class Bucket(NamedTuple):
    number: int
    generation: bytes
    position: Position

    @property
    def stored(self) -> bytes:
        return self.generation + self.position.packed


def timeline_key(user_id: int) -> bytes:
    return b"veery:{%d}:%d" % (user_id % BUCKETS, user_id)


class CheckpointStore:
    def __init__(self, scripts: Scripts, length: int) -> None:
        self.length = length
        #: For what else a server keeps in Redis.
        self.scripts = scripts
        self._run = scripts.run
        self._cluster = scripts.cluster

    async def read(
        self, user_ids: Sequence[int], counts: Sequence[int], like: Position, *, renew: bool = True
    ) -> list[Checkpoint | None]:
        """Reads each user's newest entries. A checkpoint of another epoch than `like` counts as absent."""

        def read(places: Sequence[int]) -> Awaitable[list[bytes]]:
            users = map(user_ids.__getitem__, places)
            keys = [key for user in users for key in (_BUCKET_KEYS[user % BUCKETS], timeline_key(user))]
            sizes = struct.pack(f">{len(places)}H", *map(counts.__getitem__, places))
            return self._run("read", keys, (_LIFETIME_SECONDS if renew else 0, sizes))

        found = await self._ask_each(user_ids, read, [])
        epoch, size = like.packed[:8], len(like.packed)
        return [_checkpoint(each, size) if each.startswith(epoch) else None for each in found]

    async def begin_rebuild(self, user_id: int, position: Position) -> bytes | None:
        """Gives the rebuild's nonce, or None if another is under way."""
        keys, nonce = (_BUCKET_KEYS[user_id % BUCKETS], timeline_key(user_id)), os.urandom(8)
        begun = await self._run(
            "begin_rebuild", keys, (os.urandom(8), position.packed, nonce, _PLACEHOLDER_SECONDS)
        )
        return nonce if begun else None

    async def finish_rebuild(self, user_id: int, nonce: bytes, built: Checkpoint) -> None:
        timeline = _FLOOR_AND_VERSION.pack(built.floor, built.follow_version) + built.entries.tobytes()
        await self._run(
            "finish_rebuild", [timeline_key(user_id)], (nonce, timeline, self.length, _LIFETIME_SECONDS)
        )

    async def buckets(
        self, outages: list[Unavailable] | None = None, numbers: range = range(BUCKETS)
    ) -> list[Bucket]:
        """Those that exist. A bucket is made by the first rebuild of a timeline in it.

        Any whose part of a cluster is away are left out, and the failures are added to `outages`.
        """

        def read(places: Sequence[int]) -> Awaitable[list[bytes]]:
            return self._run("buckets", [_BUCKET_KEYS[numbers[at]] for at in places])

        return _buckets(numbers, await self._ask_each(numbers, read, [] if outages is None else outages))

    async def share_of(self, worker: bytes, seconds: float, outages: list[Unavailable]) -> list[Bucket]:
        """Like `buckets`, for one worker's share. The others take that over if it is silent for `seconds`."""
        args = (worker, int(seconds * 1000))
        if not self._cluster:
            place, workers, stored = await self._run("enrol", [_ROSTER_KEY, *_BUCKET_KEYS], args)
            return _buckets(range(place, BUCKETS, workers), stored[place::workers])
        # Without the roster each takes all: to deliver twice is only wasteful.
        place, workers = 0, 1
        with suppress(Unavailable):
            place, workers, _ = await self._run("enrol", [_ROSTER_KEY], args)
        return await self.buckets(outages, range(place, BUCKETS, workers))

    async def deliver(
        self, bucket: Bucket, position: Position, user_ids: Sequence[int], entries: Sequence[bytes]
    ) -> Bucket | None:
        """Adds each user's entries and moves the bucket to `position`, if it is still as it was read."""
        moved = bucket._replace(position=position)
        keys = [_BUCKET_KEYS[bucket.number], *map(timeline_key, user_ids)]
        delivered = await self._run("deliver", keys, [bucket.stored, moved.stored, self.length, *entries])
        return moved if delivered else None

    async def remove(self, user_ids: Sequence[int], entries: Sequence[bytes]) -> None:
        """Takes each user's entries out. The users are of one bucket."""
        if user_ids:
            await self._run("remove", list(map(timeline_key, user_ids)), entries)

    async def remove_author(self, user_ids: Sequence[int], author_id: int) -> None:
        for bucket in {user % BUCKETS for user in user_ids}:
            keys = [timeline_key(user) for user in user_ids if user % BUCKETS == bucket]
            await self._run("remove_author", keys, [struct.pack(">q", author_id)])

    async def forget(self, user_id: int) -> None:
        await self._run("delete", [timeline_key(user_id)])

    async def drop(self, bucket: Bucket) -> None:
        """Makes all of a bucket's timelines count as absent."""
        await self._run("drop_bucket", [_BUCKET_KEYS[bucket.number]], [bucket.stored])

    async def most_timelines(self) -> float:
        """There are no more than this. No one node of a cluster could tell."""
        return inf if self._cluster else int(await self._run("count_keys", [_ROSTER_KEY]))

    async def _ask_each(
        self,
        ids: Sequence[int],
        ask: Callable[[Sequence[int]], Awaitable[list[bytes]]],
        outages: list[Unavailable],
    ) -> list[bytes]:
        """`ask` answers for the users or buckets at some places in `ids`. A cluster is asked bucket by
        bucket, and one that fails has empty answers, unless they all do.
        """
        if not self._cluster:
            return await ask(range(len(ids)))
        by_bucket, answers, failures = defaultdict(list), [b""] * len(ids), []
        for place, each in enumerate(ids):
            by_bucket[each % BUCKETS].append(place)

        async def fill(places: list[int]) -> None:
            try:
                for place, answer in zip(places, await ask(places), strict=True):
                    answers[place] = answer
            except Unavailable as failure:
                failures.append(failure)

        await asyncio.gather(*map(fill, by_bucket.values()))
        if failures and len(failures) == len(by_bucket):
            raise failures[0]
        outages += failures
        return answers


def _buckets(numbers: range, stored: list[bytes]) -> list[Bucket]:
    pairs = zip(numbers, stored, strict=True)
    return [Bucket(number, each[:8], Position.unpack(each[8:])) for number, each in pairs if each]


def _checkpoint(read: bytes, position_bytes: int) -> Checkpoint:
    floor, follow_version = _FLOOR_AND_VERSION.unpack_from(read, position_bytes)
    entries = np.frombuffer(read, STORED, -1, position_bytes + _FLOOR_AND_VERSION.size)
    return Checkpoint(read[:position_bytes], floor, follow_version, entries)
