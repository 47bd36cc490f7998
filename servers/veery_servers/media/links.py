"""Links to media: `/media/ID-SIGNATURE` for everyone, and `/media/ID-VIEWER-EXPIRY-SIGNATURE` for one viewer.

The signature keeps links from being guessed, as ids can be. A link only says who is asking: whether they
may see the tweet is decided at each request.
"""

import hmac
import re
from typing import NamedTuple

from veery.api.types.v1.media_pb2 import Media
from veery_servers.storage.snowflake import now_ms

#: A viewer who is no account, and so follows nobody.
STRANGER = -1

_LIFETIME_SECONDS = 3600
_NAME = re.compile(r"([0-9]{1,19})(?:-([0-9]{1,19})-([0-9]{1,12}))?-[0-9a-f]{32}")


class Link(NamedTuple):
    media_id: int
    viewer_id: int = STRANGER
    expiry: int = 0

    @staticmethod
    def personal(media_id: int, viewer_id: int) -> "Link":
        return Link(media_id, viewer_id, now_ms() // 1000 + _LIFETIME_SECONDS)

    @staticmethod
    def claimed_by(name: str) -> "Link | None":
        """What a name says, unless it is malformed or has expired. Its signature is yet to be checked."""
        if not (parts := _NAME.fullmatch(name)):
            return None
        link = Link(*map(int, filter(None, parts.groups())))
        expired = link.viewer_id != STRANGER and link.expiry < now_ms() // 1000
        return None if expired or link.media_id >= 2**63 else link

    def name(self, secret: bytes) -> str:
        claim = str(self.media_id) if self.viewer_id == STRANGER else "-".join(map(str, self))
        return f"{claim}-{hmac.digest(secret, claim.encode(), 'sha256')[:16].hex()}"

    def put_in(self, media: Media, secret: bytes) -> Media:
        media.url = f"/media/{self.name(secret)}"
        media.thumbnail_url = f"{media.url}/thumbnail"
        return media
