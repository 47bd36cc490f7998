"""Gizmoduck's rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from veery.api.types.v1.types_pb2 import User
from veery_mesh import InvalidArgument
from veery_servers.storage.database import Queryable
from veery_servers.storage.table import Table

LONGEST_EXTERNAL_ID = 255
_HANDLE = re.compile(r"[A-Za-z0-9_]{1,30}")


@dataclass(slots=True)
class UserRow:
    """A deleted account's has no handle. It stays, so that the id is not used again."""

    id: int
    handle: str
    display_name: str = ""
    external_id: str = ""
    protected: bool = False
    suspended: bool = False
    created_ms: int = 0
    version: int = 1

    def message(self) -> User:
        user = User(
            id=self.id,
            handle=self.handle,
            display_name=self.display_name,
            external_id=self.external_id,
            protected=self.protected,
            suspended=self.suspended,
        )
        user.created_at.FromMilliseconds(self.created_ms)
        return user


@dataclass(slots=True)
class NameRow:
    name: str
    user_id: int


@dataclass(slots=True)
class ErasureRow:
    user_id: int
    requested_ms: int
    finished_ms: int = 0
    # Empty until a replica begins it, and once it is finished.
    stage: str = ""
    erased: int = 0
    leased_until_ms: int = 0


ERASURES = Table("erasures", ErasureRow)
USERS = Table("users", UserRow)
NAMES = Table("user_names", NameRow)


def check_handle(handle: str) -> None:
    if not _HANDLE.fullmatch(handle):
        raise InvalidArgument("handle must be 1 to 30 ASCII letters, digits and underscores", "BAD_HANDLE")


def handle_name(handle: str) -> str:
    """The key of a handle in `NAMES`. That of a malformed one matches nothing."""
    return f"@{handle.lower()}" if _HANDLE.fullmatch(handle) else ""


def external_name(external_id: str) -> str:
    return f"#{external_id}" if len(external_id) <= LONGEST_EXTERNAL_ID and "\0" not in external_id else ""


async def resolve(db: Queryable, names: Iterable[str]) -> dict[str, int]:
    return {row.name: row.user_id for row in await NAMES.select(db, set(names))}
