"""Small files that only their owner can read, and that a crash never leaves half written."""

import os
import secrets
import tempfile
from pathlib import Path


def write_private(path: Path, text: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")  # mode 0600
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
        file.flush()
        os.fsync(descriptor)
    rename_durably(Path(draft), path)


def rename_durably(source: Path, target: Path) -> None:
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def stored_secret(path: Path) -> str:
    """Generated on first use. Hexadecimal, so it needs no quoting in a URL, SQL or a shell."""
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text().strip()
