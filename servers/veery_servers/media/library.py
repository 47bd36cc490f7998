"""Finished media: who may see it, its bytes, and its end."""

import asyncio
import logging
from collections.abc import Sequence

from veery.api.media.v1.media_pb2 import Piece
from veery.api.tweetypie.v1.attachments_pb2 import LoadAttachmentsRequest
from veery.api.tweetypie.v1.attachments_pb2_grpc import AttachmentInternalServiceStub
from veery_mesh import Error, InvalidArgument, NotFound
from veery_servers.media import formats
from veery_servers.media.store import Store
from veery_servers.media.tables import CHUNK_PREFIX, MEDIA, MediaRow
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms

_log = logging.getLogger(__name__)

PIECE_BYTES = 2**20

_SWEEP_SECONDS = 300.0
_SWEEP_ROWS = 200
# A post that took an upload just before it expired has committed, or failed, long before this is over.
_GRACE_MS = 3_600_000

_EXPIRED = "SELECT id FROM media WHERE expires_ms > 0 AND expires_ms < $1 ORDER BY expires_ms LIMIT $2"
_NOTE_TWEET = "UPDATE media SET tweet_id = $2 WHERE id = $1"
_KEEP = "UPDATE media SET tweet_id = $2, expires_ms = 0 WHERE id = $1"


class Library:
    def __init__(self, node: Node, store: Store) -> None:
        self._node = node
        self._db = node.db
        self._store = store
        self._tweetypie = AttachmentInternalServiceStub(node.peers.channel)

    async def row(self, media_id: int) -> MediaRow | None:
        return next(iter(await MEDIA.select(self._db, [media_id])), None)

    async def can_see(self, viewer_id: int, row: MediaRow) -> bool:
        if not row.description:
            return False
        if not (tweet_id := row.tweet_id):
            (tweet_id,) = await self._tweets_of([row.id])
            if not tweet_id:
                return row.is_upload_of(viewer_id)
            await self._db.fetch(_NOTE_TWEET, row.id, tweet_id)
        await self._node.follower.confirm()
        try:
            await self._node.hydrator.visible(viewer_id, "media_id", tweet_id)
        except NotFound:
            return False
        return True

    async def piece(self, row: MediaRow, *, thumbnail: bool, offset: int, length: int = PIECE_BYTES) -> Piece:
        if offset < 0:
            raise InvalidArgument("offset is negative", "BAD_FIELD")
        if thumbnail:
            piece = Piece(size=row.thumbnail_size, content_type=formats.THUMBNAIL_TYPE)
        else:
            piece = Piece(size=row.message().size, content_type=row.content_type)
        if (end := min(offset + min(length, PIECE_BYTES), piece.size)) > offset:
            piece.data = await self._store.read(row.file_key(thumbnail=thumbnail), offset, end)
        return piece

    async def erase(self, media_id: int) -> None:
        # The row goes last, so that whoever comes after a crash finds the files.
        await self._store.erase(media_id)
        await MEDIA.delete(self._db, [media_id])

    async def keep_sweeping(self) -> None:
        """Erases uploads that were never posted. Replicas may all do it at once."""
        while True:
            try:
                while await self._sweep() == _SWEEP_ROWS:
                    pass
            except Error as error:
                _log.warning("expired uploads are kept for now: %s", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> int:
        ids = [row["id"] for row in await self._db.fetch(_EXPIRED, now_ms() - _GRACE_MS, _SWEEP_ROWS)]
        for media_id, tweet_id in zip(ids, await self._tweets_of(ids) if ids else (), strict=True):
            if tweet_id:
                # A crash, or a late retry, may have left a chunk, which still has its metadata.
                await self._store.erase(media_id, CHUNK_PREFIX)
                await self._db.fetch(_KEEP, media_id, tweet_id)
            else:
                await self.erase(media_id)
        return len(ids)

    async def _tweets_of(self, ids: list[int]) -> Sequence[int]:
        return (await self._tweetypie.LoadAttachments(LoadAttachmentsRequest(media_ids=ids))).tweet_ids
