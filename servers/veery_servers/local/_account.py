"""Who Postgres runs as when Veery runs as root, which Postgres refuses to do."""

import json
import os
import pwd
import sys
from dataclasses import dataclass
from pathlib import Path

from ._errors import StartupError

# Not nobody's usual group: a process may inspect another, and enter its working directory through
# /proc, only if both their user and their group match. That keeps out other services run as nobody.
_UNNAMED_GROUP = 65533

_SWITCH_AND_EXEC = """
import json, os, sys
uid, gid, command, environment = json.loads(sys.argv[1])
os.setgroups([])
os.setgid(gid)
os.setuid(uid)
os.execve(command[0], command, environment)
"""


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    def running(self, command: list[str], environment: dict[str, str]) -> list[str]:
        """A command that turns into `command`, run by this account.

        Popen's `user` would do, but it makes Popen fork instead of vfork, and gRPC's fork handlers
        crash the child if the parent is serving.
        """
        plan = json.dumps([self.uid, self.gid, command, environment])
        return [sys.executable, "-I", "-S", "-c", _SWITCH_AND_EXEC, plan]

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
