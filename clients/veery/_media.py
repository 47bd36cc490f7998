"""The client's methods for media."""

import asyncio
import hashlib
import io
import os
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from veery._blocking import Blocking, blocking, iterating
from veery._connection import Connection, request, write
from veery.api.media.v1 import media_pb2 as pb
from veery.api.media.v1.media_pb2_grpc import MediaServiceStub
from veery.api.types.v1.media_pb2 import Media
from veery_mesh import InvalidArgument, ResourceExhausted

if TYPE_CHECKING:
    from veery.api.media.v1.media_pb2_grpc import MediaServiceAsyncStub

_READ_BYTES = 2**20


class Uploads(Connection):
    async def upload_media(
        self,
        user: int,
        file: bytes | str | os.PathLike[str] | IO[bytes],
        *,
        alt_text: str = "",
        content_type: str = "",
        request_id: str | None = None,
    ) -> Media:
        """Uploads an image or video, a chunk at a time, from bytes, a path or a binary file.

        Give its `id` to `post` within a day. With `content_type`, a file of another type is refused.
        """
        with ExitStack() as stack:
            size = 0
            if isinstance(file, bytes | bytearray | memoryview):
                size, file = memoryview(file).nbytes, io.BytesIO(file)
            elif isinstance(file, str | os.PathLike):
                file = stack.enter_context(Path(file).open("rb"))  # noqa: ASYNC230
                size = os.fstat(file.fileno()).st_size
            elif isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
                raise InvalidArgument("file is not bytes, a path or a binary file", "BAD_FIELD")
            fields = {"user_id": user, "alt_text": alt_text, "content_type": content_type, "size": size}
            start = write(pb.StartUploadRequest, request_id, **fields)
            return await upload(
                lambda name, sent: getattr(self._media, name)(sent),
                start,
                self._read(file),
                self._cluster.sleep,
                self._timeout,
            )

    async def get_media(self, viewer: int, media: int) -> Media:
        """Describes media, with links that work for an hour while the viewer can see it."""
        sent = request(pb.GetMediaRequest, viewer_id=viewer, media_id=media)
        return (await self._media.GetMedia(sent)).media

    async def read_media(self, viewer: int, media: int, *, thumbnail: bool = False) -> bytes:
        """Reads a whole file, or its thumbnail."""
        return b"".join([piece async for piece in self.iter_media(viewer, media, thumbnail=thumbnail)])

    async def iter_media(
        self, viewer: int, media: int, *, thumbnail: bool = False, offset: int = 0
    ) -> AsyncGenerator[bytes, None]:
        """Yields a file from `offset` on, in pieces of at most 1 MiB."""
        sent = request(
            pb.ReadMediaRequest, viewer_id=viewer, media_id=media, thumbnail=thumbnail, offset=offset
        )
        while data := (piece := (await self._media.ReadMedia(sent)).piece).data:
            yield data
            sent.offset += len(data)
            if sent.offset == piece.size:
                return

    @cached_property
    def _media(self) -> "MediaServiceAsyncStub":
        return MediaServiceStub(self.channel)

    async def _read(self, file: IO[bytes]) -> AsyncGenerator[bytes, None]:
        read = file.read
        while data := read(_READ_BYTES) if self._blocking else await asyncio.to_thread(read, _READ_BYTES):
            yield data


async def upload(
    call: Callable[[str, Any], Awaitable[Any]],
    start: pb.StartUploadRequest,
    content: AsyncIterable[bytes],
    sleep: Callable[[float], Awaitable[None]],
    patience: float,
) -> Media:
    """Makes an upload's calls, by name. One that outruns the user's write rate waits for it."""

    async def paced(name: str, sent: Any) -> Any:
        give_up_at = time.monotonic() + patience
        while True:
            try:
                return await call(name, sent)
            except ResourceExhausted as error:
                pause = error.retry_after or 0.0
                if error.reason != "RATE_LIMITED" or time.monotonic() + pause > give_up_at:
                    raise
            await sleep(pause)

    started: pb.StartUploadResponse = await paced("StartUpload", start)
    fields: dict[str, Any] = {"user_id": start.user_id, "media_id": started.media_id}
    # Each call's id follows from the upload's, so that a repeat with another file is refused.
    stem, index = hashlib.sha256(start.request_id.encode()).hexdigest()[:32], 0
    async for chunk in _chunks(content, started.chunk_size):
        sent = pb.AppendUploadRequest(request_id=f"{stem}-{index}", index=index, data=chunk, **fields)
        await paced("AppendUpload", sent)
        index += 1
    finish = pb.FinishUploadRequest(request_id=f"{stem}-{index}", **fields)
    finished: pb.FinishUploadResponse = await paced("FinishUpload", finish)
    return finished.media


async def _chunks(content: AsyncIterable[bytes], size: int) -> AsyncGenerator[bytes, None]:
    held = bytearray()
    async for data in content:
        held += data
        while len(held) >= size:
            yield bytes(held[:size])
            del held[:size]
    if held:
        yield bytes(held)


class BlockingUploads(Blocking):
    upload_media = blocking(Uploads.upload_media)
    get_media = blocking(Uploads.get_media)
    read_media = blocking(Uploads.read_media)
    iter_media = iterating(Uploads.iter_media)
