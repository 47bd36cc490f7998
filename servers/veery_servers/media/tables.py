"""Media's rows, and the names of their files."""

from collections.abc import Callable
from dataclasses import dataclass

from veery.api.events.v1.events_pb2 import Event
from veery.api.types.v1.media_pb2 import Media
from veery_mesh import NotFound
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import Minter, now_ms
from veery_servers.storage.table import Table
from veery_servers.storage.transaction import Transaction

DIGEST_BYTES = 16
CHUNK_PREFIX = "chunk-"


@dataclass(slots=True)
class MediaRow:
    id: int
    user_id: int
    secret: bytes
    alt_text: str
    content_type: str
    declared_size: int
    expires_ms: int
    received: int = 0
    digests: bytes = b""
    description: bytes = b""
    thumbnail_size: int = 0
    tweet_id: int = 0

    def is_upload_of(self, user_id: int) -> bool:
        return self.user_id == user_id and not 0 < self.expires_ms < now_ms()

    def message(self) -> Media:
        return Media.FromString(self.description)

    def chunk_digests(self) -> list[bytes]:
        return [self.digests[at : at + DIGEST_BYTES] for at in range(0, len(self.digests), DIGEST_BYTES)]

    # Keys depend on content, so that of two racing calls the loser cannot overwrite the winner's file.

    def chunk_key(self, digest: bytes) -> str:
        return f"{self.id}/{CHUNK_PREFIX}{digest.hex()}"

    def file_key(self, *, thumbnail: bool) -> str:
        return f"{self.id}/{'thumbnail' if thumbnail else 'file'}-{self.received}"


MEDIA = Table("media", MediaRow)


def no_such_media(field: str, media_id: int) -> NotFound:
    return NotFound(f"{field}: there is no media {media_id} for this user", "MEDIA_NOT_FOUND")


@dataclass(slots=True)
class MediaChange:
    apply: Callable[["MediaDraft"], bytes | None]
    media_id: int = 0


class MediaDraft:
    def __init__(self, minter: Minter, transaction: Transaction) -> None:
        self.mint = minter.mint
        self.media = Rows(transaction, MEDIA)

    @staticmethod
    async def load(minter: Minter, transaction: Transaction, changes: list[MediaChange]) -> "MediaDraft":
        draft = MediaDraft(minter, transaction)
        await draft.media.load({change.media_id for change in changes} - {0}, lock=True)
        await minter.tick()
        return draft

    async def save(self) -> list[Event]:
        """Nothing caches these rows, so there are no events."""
        await self.media.save()
        return []
