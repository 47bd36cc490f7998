"""Erases a deleted account's signals."""

from veery.api.events.v1.events_pb2 import KIND_SIGNALS_ERASED, Event
from veery.api.ranker.v1 import erasure_pb2 as pb
from veery_servers.events import log
from veery_servers.node import Node
from veery_servers.ranker.tables import SIGNALLERS
from veery_servers.storage.erasing import delete_some
from veery_servers.storage.rows import Rows

_MARK = "INSERT INTO signallers VALUES ($1, 0, true) ON CONFLICT (id) DO UPDATE SET erased = true"


class SignalErasure:
    descriptor = pb.DESCRIPTOR.services_by_name["RankerErasureInternalService"]

    def __init__(self, node: Node) -> None:
        self._node = node

    async def erase_signals(self, request: pb.EraseSignalsRequest) -> pb.EraseSignalsResponse:
        user_id = request.user_id
        await self._node.caches.check_deleted(user_id)
        async with self._node.db.transaction() as transaction:
            await Rows(transaction, SIGNALLERS).load([user_id], lock=True)
            await transaction.fetch(_MARK, user_id)
            if not (erased := await delete_some(transaction, "signals", "tweet_id", user_id)):
                await log.append(transaction, 0, [Event(kind=KIND_SIGNALS_ERASED, user_id=user_id)])
        return pb.EraseSignalsResponse(erased=erased)
