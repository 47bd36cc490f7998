"""Erases deleted accounts' data, by asking each server that owns some for one batch after another.

A batch takes whatever is left, so there is no place to lose and any replica can go on after any other.
The lease only saves work: two replicas that erase one account together do no harm.
"""

import asyncio
import logging
from contextlib import suppress
from time import monotonic
from typing import Any

from veery.api.events.v1.events_pb2 import KIND_USER_DELETED
from veery.api.home_mixer.v1.erasure_pb2 import EraseFeedsRequest
from veery.api.home_mixer.v1.erasure_pb2_grpc import HomeMixerErasureInternalServiceStub
from veery.api.media.v1.erasure_pb2 import EraseUploadsRequest
from veery.api.media.v1.erasure_pb2_grpc import MediaErasureInternalServiceStub
from veery.api.ranker.v1.erasure_pb2 import EraseSignalsRequest
from veery.api.ranker.v1.erasure_pb2_grpc import RankerErasureInternalServiceStub
from veery.api.socialgraph.v1.erasure_pb2 import EraseRelationsRequest
from veery.api.socialgraph.v1.erasure_pb2_grpc import SocialGraphErasureInternalServiceStub
from veery.api.tweetypie.v1.erasure_pb2 import EraseTweetsRequest
from veery.api.tweetypie.v1.erasure_pb2_grpc import TweetypieErasureInternalServiceStub
from veery.api.types.v1.types_pb2 import User
from veery_mesh import Error
from veery_servers.housekeeping.retention import NOW_MS
from veery_servers.node import Node
from veery_servers.storage.database import Queryable
from veery_servers.storage.erasing import delete_some

_log = logging.getLogger(__name__)

# Relations go first: followers' pages then need not pass over hidden tweets, nor Fanout remove each.
STAGES = ("relations", "tweets", "media", "signals", "feeds", "receipts")

_LEASE_SECONDS = 5
# An account's turn, after which others that wait have theirs.
_TURN_SECONDS = 2.0
# After a batch it rests for this share of the time that the batch took, so that live traffic goes first.
_REST_SHARE = 0.25

_NEXT = f"""
SELECT user_id, leased_until_ms - {NOW_MS} FROM erasures WHERE finished_ms = 0
ORDER BY leased_until_ms LIMIT 1"""
_TAKE = f"""
UPDATE erasures SET leased_until_ms = {NOW_MS} + {_LEASE_SECONDS * 1000}
WHERE user_id = $1 AND finished_ms = 0 AND leased_until_ms <= {NOW_MS} RETURNING stage"""
_NOTE = f"""
UPDATE erasures SET stage = $2, erased = erased + $3, leased_until_ms = {NOW_MS} + $4,
    finished_ms = {NOW_MS} * ($2::text = '')::int
WHERE user_id = $1 AND finished_ms = 0"""

# The receipt of its creation is nobody's. It stays, so that a replay does not create the account anew.
_BLANK_CREATION = """
UPDATE receipts SET result = $1
WHERE user_id = 0 AND substring(result FOR 10) BETWEEN $1 AND $2"""


class Eraser:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._db = node.db
        channel = node.peers.channel
        self._calls: dict[str, tuple[Any, Any]] = {
            "relations": (
                SocialGraphErasureInternalServiceStub(channel).EraseRelations,
                EraseRelationsRequest,
            ),
            "tweets": (TweetypieErasureInternalServiceStub(channel).EraseTweets, EraseTweetsRequest),
            "media": (MediaErasureInternalServiceStub(channel).EraseUploads, EraseUploadsRequest),
            "signals": (RankerErasureInternalServiceStub(channel).EraseSignals, EraseSignalsRequest),
            "feeds": (HomeMixerErasureInternalServiceStub(channel).EraseFeeds, EraseFeedsRequest),
        }
        self._woken = asyncio.Event()
        node.follower.on_event(lambda _: self._woken.set(), KIND_USER_DELETED)
        node.follower.on_reset(self._woken.set)

    async def run(self) -> None:
        """While no erasure is unfinished it asks nothing of Postgres."""
        fault = ""
        while True:
            self._woken.clear()
            try:
                wait = await self._take_a_turn()
            except Exception as error:
                if fault != str(error):
                    _log.warning("erasure is put off: %s", error, exc_info=not isinstance(error, Error))
                wait, fault = 1.0, str(error)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), wait)

    async def _take_a_turn(self) -> float | None:
        """Gives the seconds until there may be another."""
        if not (waiting := await self._db.fetch(_NEXT)):
            return None
        ((user_id, leased_for_ms),) = waiting
        if leased_for_ms > 0:
            return min(float(leased_for_ms) / 1000, 1.0)
        for (stage,) in await self._db.fetch(_TAKE, user_id):
            # From then on, no server accepts a write by the account.
            await self._node.follower.wait_out_lease(monotonic())
            await self._erase(user_id, stage or STAGES[0])
        return 0

    async def _erase(self, user_id: int, stage: str) -> None:
        turn_ends, goes_on = monotonic() + _TURN_SECONDS, True
        while stage and goes_on:
            began = monotonic()
            if not (erased := await self._erase_some(user_id, stage)):
                stage = (*STAGES, "")[STAGES.index(stage) + 1]
            await asyncio.sleep((monotonic() - began) * _REST_SHARE)
            goes_on = monotonic() < turn_ends
            await self._db.fetch(_NOTE, user_id, stage, erased, _LEASE_SECONDS * 1000 * goes_on)

    async def _erase_some(self, user_id: int, stage: str) -> int:
        if stage in self._calls:
            call, request = self._calls[stage]
            return int((await call(request(user_id=user_id))).erased)
        if erased := await delete_some(self._db, "receipts", "request_id", user_id):
            return erased
        await blank_creation(self._db, user_id)
        return 0


async def blank_creation(db: Queryable, user_id: int) -> None:
    """A serialised User begins with its id, in at most ten bytes."""
    blank = User(id=user_id).SerializeToString()
    await db.fetch(_BLANK_CREATION, blank, blank.ljust(10, b"\xff"))
