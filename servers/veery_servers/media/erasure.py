"""Erases a deleted account's uploads, whether or not they were posted."""

from veery.api.media.v1 import erasure_pb2 as pb
from veery_servers.media.library import Library
from veery_servers.node import Node

_UPLOADS = "SELECT id FROM media WHERE user_id = $1 LIMIT 20"


class UploadErasure:
    descriptor = pb.DESCRIPTOR.services_by_name["MediaErasureInternalService"]

    def __init__(self, node: Node, library: Library) -> None:
        self._node = node
        self._library = library

    async def erase_uploads(self, request: pb.EraseUploadsRequest) -> pb.EraseUploadsResponse:
        await self._node.caches.check_deleted(request.user_id)
        return pb.EraseUploadsResponse(erased=await self._erase_some(request.user_id))

    async def erase_late_write(self, user_id: int, media_id: int) -> None:
        """Follows each write, which may have left a row or a file after its account's were erased."""
        if await self._node.caches.is_deleted(user_id):
            await self._erase_some(user_id)
            if media_id and not await self._library.row(media_id):
                await self._library.erase(media_id)

    async def _erase_some(self, user_id: int) -> int:
        uploads = await self._node.db.fetch(_UPLOADS, user_id)
        for (media_id,) in uploads:
            await self._library.erase(media_id)
        return len(uploads)
