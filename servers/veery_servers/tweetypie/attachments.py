"""Ties media to the one tweet that carries it, and has Media erase it once that is purged."""

import asyncio
import logging
from collections.abc import Sequence

from veery.api.media.v1.media_pb2 import EraseMediaRequest, LoadUploadsRequest
from veery.api.media.v1.media_pb2_grpc import MediaInternalServiceStub
from veery.api.tweetypie.v1 import attachments_pb2 as pb
from veery.api.types.v1.media_pb2 import Media
from veery_mesh import Error, FailedPrecondition, InvalidArgument
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.tweetypie.draft import TweetDraft
from veery_servers.tweetypie.tables import ATTACHMENTS, PURGED_MEDIA

_log = logging.getLogger(__name__)

_MOST_IN_A_TWEET = 4
_ERASE_SECONDS = 60.0
_ERASED_AT_ONCE = 50

_PURGED = "SELECT media_id FROM purged_media ORDER BY media_id LIMIT $1"


class Attachments:
    descriptor = pb.DESCRIPTOR.services_by_name["AttachmentInternalService"]

    def __init__(self, node: Node) -> None:
        self._db = node.db
        self._media = MediaInternalServiceStub(node.peers.channel)

    async def load_attachments(self, request: pb.LoadAttachmentsRequest) -> pb.LoadAttachmentsResponse:
        found = {row.media_id: row.tweet_id for row in await ATTACHMENTS.select(self._db, request.media_ids)}
        return pb.LoadAttachmentsResponse(tweet_ids=[found.get(each, 0) for each in request.media_ids])

    async def uploads(self, user_id: int, media_ids: Sequence[int]) -> Sequence[Media]:
        limits.check_count("media_ids", media_ids, _MOST_IN_A_TWEET)
        if len(set(media_ids)) < len(media_ids):
            raise InvalidArgument("media_ids has the same id twice", "BAD_FIELD")
        return (await self._media.LoadUploads(LoadUploadsRequest(user_id=user_id, media_ids=media_ids))).media

    async def erase_purged(self, media_ids: Sequence[int]) -> None:
        """Erases those of these that a purge has listed. After a failure they stay listed for later."""
        try:
            await self._erase([row.media_id for row in await PURGED_MEDIA.select(self._db, media_ids)])
        except Error as error:
            _log.warning("purged media will be erased later: %s", error)

    async def keep_erasing(self) -> None:
        while True:
            try:
                while rows := await self._db.fetch(_PURGED, _ERASED_AT_ONCE):
                    await self._erase([row["media_id"] for row in rows])
            except Error as error:
                _log.warning("purged media will be erased later: %s", error)
            await asyncio.sleep(_ERASE_SECONDS)

    async def _erase(self, media_ids: list[int]) -> None:
        if media_ids:
            await self._media.EraseMedia(EraseMediaRequest(media_ids=media_ids))
            await PURGED_MEDIA.delete(self._db, media_ids)


def check_unused(draft: TweetDraft, media_ids: Sequence[int]) -> None:
    for media_id in media_ids:
        if media_id in draft.attachments:
            raise FailedPrecondition(f"media_ids: media {media_id} is in another tweet", "MEDIA_IN_USE")
