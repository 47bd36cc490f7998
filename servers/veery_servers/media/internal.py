"""Media's internal RPCs."""

import hmac

from veery.api.media.v1 import media_pb2 as pb
from veery_mesh import FailedPrecondition, NotFound
from veery_servers.inputs import limits
from veery_servers.media.library import Library
from veery_servers.media.links import STRANGER, Link
from veery_servers.media.tables import MEDIA, no_such_media
from veery_servers.node import Node


class MediaInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["MediaInternalService"]

    def __init__(self, node: Node, library: Library) -> None:
        self._db = node.db
        self._library = library

    async def load_uploads(self, request: pb.LoadUploadsRequest) -> pb.LoadUploadsResponse:
        rows = {row.id: row for row in await MEDIA.select(self._db, request.media_ids)}
        for media_id in request.media_ids:
            if media_id not in rows or not rows[media_id].is_upload_of(request.user_id):
                raise no_such_media("media_ids", media_id)
            if not rows[media_id].description:
                raise FailedPrecondition(f"media_ids: upload {media_id} is not finished", "UPLOAD_UNFINISHED")
        return pb.LoadUploadsResponse(media=[rows[media_id].message() for media_id in request.media_ids])

    async def erase_media(self, request: pb.EraseMediaRequest) -> pb.EraseMediaResponse:
        limits.check_count("media_ids", request.media_ids, limits.MAX_IDS)
        for row in await MEDIA.select(self._db, request.media_ids):
            await self._library.erase(row.id)
        return pb.EraseMediaResponse()

    async def read_link(self, request: pb.ReadLinkRequest) -> pb.ReadLinkResponse:
        if not (
            (link := Link.claimed_by(request.name))
            and (row := await self._library.row(link.media_id))
            and hmac.compare_digest(link.name(row.secret), request.name)
            and await self._library.can_see(link.viewer_id, row)
        ):
            raise NotFound("the link is wrong or has expired, or its media is not shown", "MEDIA_NOT_FOUND")
        piece = await self._library.piece(
            row, thumbnail=request.thumbnail, offset=request.offset, length=request.length
        )
        return pb.ReadLinkResponse(piece=piece, public=link.viewer_id == STRANGER)
