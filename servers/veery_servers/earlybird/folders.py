"""The folders of a machine's replicas. Each is held by a lock, and an abandoned one is emptied."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

# Longer than a restart takes, and than the time between two calls of `tidy`.
_ABANDONED_SECONDS = 600


@contextmanager
def first_free(partition_folder: Path) -> Iterator[Path]:
    for replica in count():
        folder = partition_folder / str(replica)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("wb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield folder.resolve()
            return


def tidy(own: Path) -> None:
    """An index that is no longer kept up would hold on to the terms of tweets that have been erased."""
    (own / "lock").touch()
    for path in own.parent.parent.glob("*/*/lock"):
        if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
            with path.open("rb") as lock, suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for index in filter(Path.is_dir, path.parent.iterdir()):
                    shutil.rmtree(index)
