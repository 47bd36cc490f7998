"""Turns an upload's chunks into the file that is served, and its thumbnail."""

import asyncio
import tempfile
from pathlib import Path

from veery.api.types.v1.media_pb2 import Media
from veery_mesh import ResourceExhausted, detach, span
from veery_servers.media import formats
from veery_servers.media.links import Link
from veery_servers.media.store import Store
from veery_servers.media.tables import MediaRow

CHUNK_BYTES = 2 * 2**20

# Each can hold a few copies of a decoded image.
_AT_ONCE = 2
_MOST_WAITING = 100


class Finisher:
    def __init__(self, store: Store, most_pixels: int) -> None:
        self._store = store
        self._most_pixels = most_pixels
        self._turn = asyncio.Semaphore(_AT_ONCE)
        self._jobs: dict[str, asyncio.Task[tuple[Media, int]]] = {}

    async def finish(self, row: MediaRow) -> tuple[Media, int]:
        """Gives the description and the thumbnail's size. A retry joins the work that its first try began."""
        key = row.file_key(thumbnail=False)
        if key not in self._jobs:
            if len(self._jobs) >= _MOST_WAITING:
                raise ResourceExhausted(
                    f"the server has {_MOST_WAITING} uploads to finish", "OVERLOADED", 1.0
                )
            self._jobs[key] = detach(self._make_files(row))
            self._jobs[key].add_done_callback(lambda _: self._jobs.pop(key))
        return await asyncio.shield(self._jobs[key])

    async def _make_files(self, row: MediaRow) -> tuple[Media, int]:
        async with self._turn:
            with tempfile.TemporaryDirectory(prefix="veery-media-") as scratch:
                source, file, thumbnail = (Path(scratch, name) for name in ("source", "file", "thumbnail"))
                with source.open("wb") as joined:
                    for digest in row.chunk_digests():
                        chunk = await self._store.read(row.chunk_key(digest), 0, CHUNK_BYTES)
                        await asyncio.to_thread(joined.write, chunk)
                with span("clean"):
                    shape = await asyncio.to_thread(self._clean, row.content_type, source, file, thumbnail)
                await self._store.put(row.file_key(thumbnail=False), file)
                await self._store.put(row.file_key(thumbnail=True), thumbnail)
                size, thumbnail_size = file.stat().st_size, thumbnail.stat().st_size
        media = Media(
            id=row.id, content_type=row.content_type, size=size, alt_text=row.alt_text, **shape._asdict()
        )
        return Link(row.id).put_in(media, row.secret), thumbnail_size

    def _clean(self, content_type: str, source: Path, file: Path, thumbnail: Path) -> formats.Shape:
        # Pillow is slow to import, and most processes never need it.
        if content_type.startswith("image/"):
            from veery_servers.media.images import clean
        else:
            from veery_servers.media.confined import clean
        return clean(source, file, thumbnail, content_type, self._most_pixels)
