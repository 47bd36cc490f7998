"""The folders of exports and backups. A manifest is written last, so one that has it is whole."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_MANIFEST = "manifest.json"


class UnusableFolder(Exception):
    """Its message is one line."""


@contextmanager
def new_folder(folder: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Gives the manifest to add to. After a failure the folder is left empty."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise UnusableFolder(f"{folder} is not empty: name a new folder")
    folder.chmod(0o700)
    manifest = {"kind": f"veery {kind}", "version": version, "made_at": datetime.now(UTC).isoformat()}
    try:
        yield manifest
        sync_all(folder)
        (folder / _MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        _sync(folder / _MANIFEST)
        _sync(folder)
    except BaseException:
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise


@contextmanager
def manifest_of(folder: Path, kind: str, version: int) -> Iterator[Any]:
    """A field that the block finds missing or of the wrong type is reported as damage."""
    if not (folder / _MANIFEST).exists():
        raise UnusableFolder(f"{folder} has no {_MANIFEST}: it is no {kind}, or an unfinished one")
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["kind"] != f"veery {kind}":
            raise UnusableFolder(f"{folder} is a {manifest['kind']!r:.40}, not a 'veery {kind}'")
        if manifest["version"] > version:
            raise UnusableFolder(f"{folder} was written by a later Veery: upgrade Veery")
        yield manifest
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UnusableFolder(f"{folder / _MANIFEST} is damaged") from None


def file_in(folder: Path, name: str) -> Path:
    """A link could lead to any file on this machine."""
    path = folder / name
    if not (path.is_file() and path.resolve().is_relative_to(folder.resolve())):
        raise UnusableFolder(f"{path} is missing, or leads out of its folder")
    return path


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def whole_file_in(folder: Path, name: str, sha256: str) -> Path:
    if checksum(path := file_in(folder, name)) != sha256:
        raise UnusableFolder(f"{path} is damaged or was changed: its checksum is not the manifest's")
    return path


def sync_all(folder: Path) -> None:
    for path in folder.rglob("*"):
        _sync(path)
    _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
