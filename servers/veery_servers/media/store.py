"""Where the files are: a folder, or a bucket."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from veery_mesh import NotFound, Unavailable, span
from veery_servers.settings import Settings
from veery_servers.telemetry.stats import OUTAGES

if TYPE_CHECKING:
    from obstore.store import LocalStore, S3Store

_log = logging.getLogger(__name__)

_PARTS_AT_ONCE = 3


class Store:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = settings.folder("media")

    async def put(self, key: str, content: bytes | Path) -> None:
        """The file is whole and durable when this returns."""
        with _translated():
            await self._objects.put_async(key, content, max_concurrency=_PARTS_AT_ONCE)
            if not self._settings.media_bucket:
                await asyncio.to_thread(_sync, self._folder / key)

    async def read(self, key: str, start: int, end: int) -> bytes:
        with _translated():
            return bytes(await self._objects.get_range_async(key, start=start, end=end))

    async def erase(self, media_id: int, prefix: str = "") -> None:
        """Removes the files of this media whose names begin with `prefix`."""
        with _translated():
            for file in await self._objects.list(str(media_id)).collect_async():
                if file["path"].startswith(f"{media_id}/{prefix}"):
                    with suppress(FileNotFoundError):
                        await self._objects.delete_async(file["path"])

    @cached_property
    def _objects(self) -> "LocalStore | S3Store":
        from obstore.store import LocalStore, S3Store

        settings = self._settings
        if not settings.media_bucket:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return LocalStore(self._folder, automatic_cleanup=True)
        bucket, _, prefix = settings.media_bucket.removeprefix("s3://").partition("/")
        config: Any = {
            "endpoint": settings.media_s3_endpoint,
            "region": settings.media_s3_region,
            "access_key_id": settings.media_s3_key_id,
            "secret_access_key": settings.media_s3_secret,
        }
        return S3Store(
            bucket,
            prefix=prefix or None,
            client_options={"allow_http": settings.media_s3_endpoint.startswith("http://")},
            # Callers retry too, and should hear of an outage before their deadline.
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
            **{name: value for name, value in config.items() if value},
        )


@contextmanager
def _translated() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        with span("media store"):
            yield
    except FileNotFoundError:
        raise NotFound("the media store does not have the file", "MEDIA_NOT_FOUND") from None
    except (BaseError, OSError) as error:
        OUTAGES.of("media").value += 1
        # It names buckets and paths, which are not for callers.
        _log.warning("the media store failed: %s", str(error).partition("\n")[0])
        raise Unavailable("the media store failed; the server's log says why", "STORE_UNAVAILABLE") from None


def _sync(file: Path) -> None:
    # Another replica may have finished with a chunk, and removed it, by now.
    with suppress(FileNotFoundError):
        for path in (file, *file.parents[:2]):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
