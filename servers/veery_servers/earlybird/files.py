"""The index's files. None changes once it is written, and each is named for its checksum."""

import os
import secrets
import zlib
from pathlib import Path

_CHUNK_BYTES = 2**20


def write(folder: Path, suffix: str, content: bytes) -> Path:
    path = folder / f"{secrets.token_hex(6)}-{zlib.crc32(content):08x}{suffix}"
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return path


def is_whole(path: Path) -> bool:
    checksum = 0
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                checksum = zlib.crc32(chunk, checksum)
    except OSError:
        return False
    return path.stem.endswith(f"-{checksum:08x}")
