import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ._errors import StartupError

MAX_BYTES = 8 * 2**20
_RELEASE_SECONDS = 10


class Log:
    """A file that a store's processes append their output to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._mark = 0

    @contextmanager
    def for_new_process(self) -> Iterator[BinaryIO]:
        """Opens the log once every earlier writer has gone, and starts `recent` afresh.

        A process and all its children inherit the lock with the file. A dying one lets go of it only
        after its shared memory, which a new Postgres must not find in use.
        """
        self.path.touch(mode=0o600)
        with self.path.open("ab") as file:
            deadline = time.monotonic() + _RELEASE_SECONDS
            while not _try_lock(file):
                if time.monotonic() > deadline:
                    raise StartupError(f"a process of an earlier run still writes to {self.path}; end it")
                time.sleep(0.01)
            self.trim()
            self._mark = self.path.stat().st_size
            yield file

    def recent(self) -> str:
        with self.path.open("rb") as file:
            file.seek(self._mark)
            return file.read().decode(errors="replace")

    def complaint(self) -> str:
        """The recent line most likely to say why a program gave up."""
        lines = self.recent().strip().splitlines() or ["no output"]
        errors = (line for line in lines if any(word in line for word in ("could not", "FATAL", "error")))
        return next(errors, lines[-1])

    def trim(self) -> None:
        """Moves a full log's content to `.old`; by copying, as the writers keep the file open."""
        if self.path.exists() and self.path.stat().st_size > MAX_BYTES:
            shutil.copy(self.path, self.path.with_suffix(".old"))
            os.truncate(self.path, 0)


def _try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
