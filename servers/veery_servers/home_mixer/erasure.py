"""Erases what was kept of a deleted account's feeds."""

from veery.api.home_mixer.v1 import erasure_pb2 as pb
from veery_servers.home_mixer.for_you.stores import Snapshots
from veery_servers.node import Node
from veery_servers.storage.erasing import delete_some


class FeedErasure:
    descriptor = pb.DESCRIPTOR.services_by_name["HomeMixerErasureInternalService"]

    def __init__(self, node: Node) -> None:
        self._node = node

    async def erase_feeds(self, request: pb.EraseFeedsRequest) -> pb.EraseFeedsResponse:
        node, user_id = self._node, request.user_id
        await node.caches.check_deleted(user_id)
        if not (erased := await delete_some(node.db, "served_pages", "walk_id", user_id)):
            await node.checkpoints.forget(user_id)
            await Snapshots(node).forget(user_id)
        return pb.EraseFeedsResponse(erased=erased)
