"""Who Postgres runs as when Veery runs as root, which Postgres refuses to do."""

import os
import pwd
from dataclasses import dataclass
from pathlib import Path

from ._errors import StartupError

# Not nobody's usual group: a process may inspect another, and enter its working directory through
# /proc, only if both their user and their group match. That keeps out other services run as nobody.
_UNNAMED_GROUP = 65533


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    def give(self, folder: Path) -> None:
        """Makes this account the owner of a new folder, or of one that root copied or restored."""
        if folder.stat().st_uid == self.uid:
            return
        for path in [*folder.rglob("*"), folder]:  # the folder last, so an interrupted pass is redone
            os.lchown(path, self.uid, self.gid)


def unprivileged_account() -> Account | None:
    """None if this process is unprivileged already."""
    if os.geteuid() != 0:
        return None
    try:
        return Account(pwd.getpwnam("nobody").pw_uid, _UNNAMED_GROUP)
    except KeyError:
        raise StartupError(
            "Postgres cannot run as root and there is no user 'nobody'; add one, or run Veery as another user"
        ) from None
