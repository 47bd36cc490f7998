"""Media's public RPCs. An upload is kept in Postgres and the store, so any replica can go on with it."""

import hashlib
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from veery.api.media.v1 import media_pb2 as pb
from veery_mesh import FailedPrecondition, InvalidArgument, ResourceExhausted
from veery_servers.events.writer import Writer
from veery_servers.inputs import limits
from veery_servers.media import formats
from veery_servers.media.erasure import UploadErasure
from veery_servers.media.finishing import CHUNK_BYTES, Finisher
from veery_servers.media.library import Library
from veery_servers.media.links import Link
from veery_servers.media.store import Store
from veery_servers.media.tables import (
    CHUNK_PREFIX,
    DIGEST_BYTES,
    MediaChange,
    MediaDraft,
    MediaRow,
    no_such_media,
)
from veery_servers.node import Node
from veery_servers.storage.snowflake import first_id_at, now_ms

_LONGEST_ALT_TEXT = 1_000
_DAY_MS = 86_400_000

_UPLOADED_SINCE = "SELECT coalesce(sum(received), 0)::bigint FROM media WHERE user_id = $1 AND id > $2"


class MediaService:
    descriptor = pb.DESCRIPTOR.services_by_name["MediaService"]

    def __init__(self, node: Node, store: Store, library: Library) -> None:
        self._node = node
        self._store = store
        self._library = library
        self._erasure = UploadErasure(node, library)
        self._finisher = Finisher(store, node.settings.media_megapixels * 10**6)
        self._writer: Writer[MediaChange] = Writer(
            node.db, node.follower, partial(MediaDraft.load, node.minter)
        )

    async def start_upload(self, request: pb.StartUploadRequest) -> pb.StartUploadResponse:
        async def prepare() -> MediaChange:
            limits.check_string("alt_text", request.alt_text, _LONGEST_ALT_TEXT)
            if request.size < 0:
                raise InvalidArgument("size is negative", "BAD_FIELD")
            content_type = formats.declared(request.content_type)
            formats.check_size(request.size, content_type, self._node.settings)
            await self._node.caches.active_user("user_id", request.user_id)

            def apply(draft: MediaDraft) -> bytes:
                row = MediaRow(
                    id=draft.mint(),
                    user_id=request.user_id,
                    secret=secrets.token_bytes(32),
                    alt_text=request.alt_text,
                    content_type=content_type,
                    declared_size=request.size,
                    expires_ms=now_ms() + _DAY_MS,
                )
                started = pb.StartUploadResponse(media_id=draft.media.add(row).id, chunk_size=CHUNK_BYTES)
                return started.SerializeToString()

            return MediaChange(apply)

        return pb.StartUploadResponse.FromString(await self._write(request, prepare()))

    async def append_upload(self, request: pb.AppendUploadRequest) -> pb.AppendUploadResponse:
        data = request.data
        digest = hashlib.sha256(data).digest()[:DIGEST_BYTES]
        key = ""

        async def prepare() -> MediaChange:
            nonlocal key
            await self._node.caches.active_user("user_id", request.user_id)
            row = _own(request, await self._library.row(request.media_id))
            content_type = row.content_type
            if _is_next(row, request.index, digest, len(data)):
                if not row.received:
                    content_type = formats.found(data, content_type)
                size = max(row.received + len(data), row.declared_size)
                formats.check_size(size, content_type, self._node.settings)
                await self._check_allowance(request.user_id, len(data))
            if not row.description:
                key = row.chunk_key(digest)

            def apply(draft: MediaDraft) -> None:
                if _is_next(_own(request, draft.media.get(row.id)), request.index, digest, len(data)):
                    grown = draft.media.edit(row.id)
                    grown.content_type = content_type
                    grown.received += len(data)
                    grown.digests += digest

            return MediaChange(apply, row.id)

        async with self._erasing_late(request):
            await self._writer.write(request.user_id, request, prepare())
            # Only now, or a call that is refused would leave a chunk that no allowance counts. A repeat
            # stores it again, since the first try may have failed here.
            if key:
                await self._store.put(key, data)
        return pb.AppendUploadResponse()

    async def finish_upload(self, request: pb.FinishUploadRequest) -> pb.FinishUploadResponse:
        async def prepare() -> MediaChange:
            await self._node.caches.active_user("user_id", request.user_id)
            row = _own(request, await self._library.row(request.media_id))
            if row.description:
                return MediaChange(lambda _: None)
            if not row.received:
                raise InvalidArgument("the file is empty", "BAD_MEDIA")
            if row.received < row.declared_size:
                raise FailedPrecondition(
                    f"the upload has {row.received:,} of its {row.declared_size:,} bytes", "UPLOAD_UNFINISHED"
                )
            media, thumbnail_size = await self._finisher.finish(row)

            def apply(draft: MediaDraft) -> None:
                if _own(request, draft.media.get(row.id)).received != row.received:
                    raise FailedPrecondition(
                        "a chunk came while the upload was finished", "UPLOAD_UNFINISHED"
                    )
                finished = draft.media.edit(row.id)
                finished.description, finished.thumbnail_size = media.SerializeToString(), thumbnail_size

            return MediaChange(apply, row.id)

        # The receipt holds nothing, so that a purge leaves no alt text behind.
        await self._write(request, prepare())
        await self._store.erase(request.media_id, CHUNK_PREFIX)
        return pb.FinishUploadResponse(
            media=_own(request, await self._library.row(request.media_id)).message()
        )

    async def get_media(self, request: pb.GetMediaRequest) -> pb.GetMediaResponse:
        row = await self._visible(request.viewer_id, request.media_id)
        link = Link.personal(row.id, request.viewer_id)
        return pb.GetMediaResponse(media=link.put_in(row.message(), row.secret))

    async def read_media(self, request: pb.ReadMediaRequest) -> pb.ReadMediaResponse:
        row = await self._visible(request.viewer_id, request.media_id)
        piece = await self._library.piece(row, thumbnail=request.thumbnail, offset=request.offset)
        return pb.ReadMediaResponse(piece=piece)

    async def _write(self, request: Any, prepare: Awaitable[MediaChange]) -> bytes:
        async with self._erasing_late(request):
            return await self._writer.write(request.user_id, request, prepare)

    @asynccontextmanager
    async def _erasing_late(self, request: Any) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await self._erasure.erase_late_write(request.user_id, getattr(request, "media_id", 0))

    async def _visible(self, viewer_id: int, media_id: int) -> MediaRow:
        await self._node.caches.user("viewer_id", viewer_id)
        row = await self._library.row(media_id)
        if not row or not await self._library.can_see(viewer_id, row):
            raise no_such_media("media_id", media_id)
        return row

    async def _check_allowance(self, user_id: int, more: int) -> None:
        megabytes = self._node.settings.media_daily_megabytes
        id_a_day_ago = first_id_at(now_ms() - _DAY_MS)
        ((uploaded,),) = await self._node.db.fetch(_UPLOADED_SINCE, user_id, id_a_day_ago)
        if uploaded + more > megabytes * 2**20:
            raise ResourceExhausted(
                f"user {user_id} is over the limit of {megabytes:,} MiB of uploads a day", "UPLOAD_LIMIT"
            )


def _own(request: pb.AppendUploadRequest | pb.FinishUploadRequest, row: MediaRow | None) -> MediaRow:
    if not row or not row.is_upload_of(request.user_id):
        raise no_such_media("media_id", request.media_id)
    return row


def _is_next(row: MediaRow, index: int, digest: bytes, size: int) -> bool:
    """Whether a chunk is the one that the upload needs, or else one that it has. Any other is refused."""
    digests = row.chunk_digests()
    if not 0 < size <= CHUNK_BYTES:
        raise InvalidArgument(f"data must be from 1 to {CHUNK_BYTES:,} bytes", "BAD_CHUNK")
    if 0 <= index < len(digests):
        if digests[index] != digest:
            raise InvalidArgument(f"chunk {index} was already sent with other data", "BAD_CHUNK")
        return False
    if row.description or row.received % CHUNK_BYTES:
        raise InvalidArgument("the upload has had its last chunk", "BAD_CHUNK")
    if index != len(digests):
        raise InvalidArgument(f"index is {index}, and the next chunk is {len(digests)}", "BAD_CHUNK")
    if 0 < row.declared_size < row.received + size:
        raise InvalidArgument(f"the file is longer than its size, {row.declared_size:,} bytes", "BAD_CHUNK")
    return True
