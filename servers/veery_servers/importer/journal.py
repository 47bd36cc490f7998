"""Remembers which batches an unfinished import has stored whole, so that the next run can skip them.

It holds their hashes, so a file that has changed since is never skipped by mistake. It only saves
time, so an import goes on without it where it cannot be written.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

_DIGEST_BYTES = 16


class Journal:
    def __init__(self, folder: Path, file: Path) -> None:
        self._path = folder / _digest(os.fsencode(file.absolute())).hex()
        written = b""
        with suppress(OSError):
            written = self._path.read_bytes()
        self._stored = {written[at : at + _DIGEST_BYTES] for at in range(0, len(written), _DIGEST_BYTES)}

    def __contains__(self, request: Any) -> bool:
        return bool(self._stored) and _digest(request.SerializeToString()) in self._stored

    def add(self, request: Any) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as journal:
                journal.write(_digest(request.SerializeToString()))

    def finish(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_DIGEST_BYTES).digest()
