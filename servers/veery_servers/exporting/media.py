"""The media's files in an export, and the links to them."""

import json
import secrets
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any

from veery import AsyncClient
from veery.api.types.v1.types_pb2 import Tweet
from veery_mesh import NotFound
from veery_servers.exporting.catalogue import Refusal
from veery_servers.media.links import Link
from veery_servers.media.store import Store
from veery_servers.media.tables import MEDIA, MediaRow
from veery_servers.settings import Settings
from veery_servers.storage import folders
from veery_servers.storage.transaction import Transaction
from veery_servers.tweetypie.tables import ATTACHMENTS, EXTRAS

_PIECE_BYTES = 8 * 2**20
_MOST_TRIED = 100

_UNSIGNED = "SELECT id FROM media WHERE secret = ''"


async def copy_out(settings: Settings, folder: Path) -> list[str]:
    """Gives the ids of those that the store lacks, as it does one that was purged after the snapshot."""
    store, missing = Store(settings), set()
    for media_id, key, size in _files(folder):
        (path := folder / "media" / key).parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file, suppress(NotFound):
            for start in range(0, size, _PIECE_BYTES):
                file.write(await store.read(key, start, min(start + _PIECE_BYTES, size)))
        if path.stat().st_size != size:
            path.unlink()
            missing.add(media_id)
    return sorted(missing)


async def check_served(
    client: AsyncClient, settings: Settings, folder: Path, missing: Container[str]
) -> None:
    """Only the servers know whether this command's store is theirs."""
    for row in islice((row for row in _rows(folder) if str(row.id) not in missing), _MOST_TRIED):
        try:
            await client.get_media(row.user_id, row.id)
        except NotFound:  # its tweet is deleted, or its upload has expired
            continue
        try:
            await client.read_media(row.user_id, row.id, thumbnail=True)
        except NotFound:
            raise Refusal(
                f"the rows are loaded, but the media's files went to {place_of(settings)}, where the servers "
                f"do not look: copy what is in {folder / 'media'} to their media folder or bucket"
            ) from None
        return


def place_of(settings: Settings) -> str:
    return settings.media_bucket or str(settings.folder("media"))


def listed(folder: Path, missing: Container[str]) -> Iterator[tuple[str, Path]]:
    """Each file's key in the store, and its path."""
    for media_id, key, size in _files(folder):
        if media_id not in missing:
            if (path := folders.file_in(folder, f"media/{key}")).stat().st_size != size:
                raise folders.UnusableFolder(f"{path} is damaged: it should have {size:,} bytes")
            yield key, path


async def sign_anew(connection: Any) -> None:
    """A one-user export lacks the secrets that sign links, so its media get new ones, and new links."""
    db = Transaction(connection)
    for (media_id,) in await connection.fetch(_UNSIGNED):
        (row,), secret = await MEDIA.select(db, [media_id]), secrets.token_bytes(32)
        signed = Link(media_id).put_in(row.message(), secret)
        await connection.execute(
            "UPDATE media SET secret = $2, description = $3 WHERE id = $1",
            *(media_id, secret, signed.SerializeToString()),
        )
        carriers = [each.tweet_id for each in await ATTACHMENTS.select(db, [media_id])]
        for extras in await EXTRAS.select(db, carriers):
            tweet = Tweet.FromString(extras.fields)
            tweet.media[list(tweet.media_ids).index(media_id)].CopyFrom(signed)
            await connection.execute(
                "UPDATE tweet_extras SET fields = $2 WHERE tweet_id = $1",
                *(extras.tweet_id, tweet.SerializeToString()),
            )


def _files(folder: Path) -> Iterator[tuple[str, str, int]]:
    """The media's id, key and size of each."""
    for row in _rows(folder):
        yield str(row.id), row.file_key(thumbnail=False), row.message().size
        yield str(row.id), row.file_key(thumbnail=True), row.thumbnail_size


def _rows(folder: Path) -> Iterator[MediaRow]:
    with (folder / "media.jsonl").open("rb") as lines:
        for stored in map(json.loads, lines):
            values: Any = (_decoded(stored[field.name], field.type) for field in fields(MediaRow))
            yield MediaRow(*values)


def _decoded(value: str, kind: Any) -> Any:
    return bytes.fromhex(value.removeprefix("\\x")) if kind is bytes else kind(value)
