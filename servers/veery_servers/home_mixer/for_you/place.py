"""A place in a walk of For You, which is all that its page token holds."""

import secrets
import struct
from dataclasses import astuple, dataclass
from typing import Self

from veery_mesh import FailedPrecondition, InvalidArgument
from veery_servers.home_mixer.for_you.context import DAY_MS
from veery_servers.inputs import tokens

# A walk's pages are kept at least this long.
WALK_MS = DAY_MS
LONGEST_WALK = 10_000

_PACKED = struct.Struct(">qqHIHq")


@dataclass
class Place:
    walk_id: int
    began_ms: int
    #: Items on the pages before.
    shown: int = 0
    #: The ranking that the walk is in, and how many of its tweets it has dealt with.
    snapshot_id: int = 0
    offset: int = 0
    #: Once it is past the ranking, and goes through the rest by age: the last tweet that it dealt with.
    before_id: int = 0

    @classmethod
    def of(cls, viewer_id: int, token: str, walk_id: int, now_ms: int) -> Self:
        if not token:
            return cls(walk_id or secrets.randbits(63), now_ms)
        content = tokens.unseal(f"for you {viewer_id}", token, "page_token")
        if len(content) != _PACKED.size:
            raise InvalidArgument("page_token is damaged", "BAD_TOKEN")
        place = cls(*_PACKED.unpack(content))
        if place.began_ms < now_ms - WALK_MS:
            raise FailedPrecondition("page_token is over a day old; start again without it", "TOKEN_EXPIRED")
        return place

    def token(self, viewer_id: int) -> str:
        if self.shown >= LONGEST_WALK:
            return ""
        return tokens.seal(f"for you {viewer_id}", _PACKED.pack(*astuple(self)))
