"""Copies the instance's own Postgres and its media folder, and puts such a copy back."""

import asyncio
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg

from veery_servers.storage import folders
from veery_servers.storage.database import SCHEMA

from ._errors import StartupError
from ._programs import cache_folder, installed_programs

_VERSION = 1
_DUMP = "postgres.dump"
_AN_ACCOUNT = f"SELECT id FROM {SCHEMA}.users LIMIT 1"
_UPLOADS = f"SELECT id FROM {SCHEMA}.media WHERE description <> ''"


def back_up(url: str, media: Path, folder: Path, *, allow_missing_media: bool = False) -> None:
    """The servers may be running."""
    with folders.new_folder(folder, "backup", _VERSION) as manifest:
        uploads = _ids(url, _UPLOADS)
        _run("pg_dump", url, "--format=custom", f"--schema={SCHEMA}", f"--file={folder / _DUMP}")
        # After the dump, so that every file that it names has been written.
        sizes = {}
        for path in filter(Path.is_file, media.rglob("*")):
            name = str(path.relative_to(media))
            with suppress(FileNotFoundError):
                sizes[name] = _copy(path, folder / "media" / name)
        missing = uploads - {Path(name).parts[0] for name in sizes}
        # Media that was erased meanwhile has no row either.
        if not allow_missing_media and missing and (lost := missing & _ids(url, _UPLOADS)):
            raise StartupError(
                f"{media} lacks the files of {len(lost):,} media, such as {min(lost)}: "
                "give the instance's --data-folder, or --allow-missing-media if they are in a bucket or gone"
            )
        manifest |= {"sha256": folders.checksum(folder / _DUMP), "media": sizes}


def restore(url: str, media: Path, folder: Path, *, replace: bool) -> None:
    """The servers are stopped. Until the last step, a failure leaves the instance as it was."""
    with folders.manifest_of(folder, "backup", _VERSION) as manifest:
        dump = folders.whole_file_in(folder, _DUMP, manifest["sha256"])
        files = {}
        for name, size in manifest["media"].items():
            path = folders.file_in(folder / "media", name)
            if path.stat().st_size != size:
                raise folders.UnusableFolder(f"{path} is damaged: it should have {size:,} bytes")
            files[media / path.resolve().relative_to((folder / "media").resolve())] = path
    if not replace and _ids(url, _AN_ACCOUNT):
        raise StartupError("the instance has accounts: give --replace to lose all that it holds now")
    name = urlsplit(url).path[1:]
    draft, old = f"{name}_restored", f"{name}_replaced"
    _administer(
        url, *(f"DROP DATABASE IF EXISTS {each}" for each in (draft, old)), f"CREATE DATABASE {draft}"
    )
    _run(
        "pg_restore",
        _of_database(url, draft),
        "--single-transaction",
        f"--dbname={draft}",
        str(dump.absolute()),
    )
    media.mkdir(mode=0o700, parents=True, exist_ok=True)
    for target, path in files.items():
        _copy(path, target)
    folders.sync_all(media)
    swap = f"ALTER DATABASE {name} RENAME TO {old}; ALTER DATABASE {draft} RENAME TO {name}"
    _administer(url, swap, f"DROP DATABASE {old}")
    for path in sorted(media.rglob("*"), reverse=True):
        if path.is_file() and path not in files:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _copy(source: Path, target: Path) -> int:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    return target.stat().st_size


def _run(program: str, url: str, *arguments: str) -> None:
    parts = urlsplit(url)
    # Anyone can read a command line, so the password is not on it.
    place = {"HOST": parts.hostname, "PORT": parts.port, "DATABASE": parts.path[1:]}
    account = {"USER": parts.username, "PASSWORD": parts.password}
    finished = subprocess.run(
        [installed_programs(cache_folder()) / program, "--no-password", *arguments],
        env={"PATH": os.defpath, **{f"PG{name}": str(value) for name, value in (place | account).items()}},
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        raise StartupError(finished.stderr.strip().partition("\n")[0] or f"{program} was killed")


def _of_database(url: str, name: str) -> str:
    return urlsplit(url)._replace(path=f"/{name}").geturl()


def _administer(url: str, *statements: str) -> None:
    async def run() -> None:
        connection = await asyncpg.connect(_of_database(url, "postgres"))
        try:
            for statement in statements:
                await connection.execute(statement)
        finally:
            await connection.close()

    asyncio.run(run())


def _ids(url: str, query: str) -> set[str]:
    async def run() -> set[str]:
        connection = await asyncpg.connect(url)
        try:
            return {str(each) for (each,) in await connection.fetch(query)}
        except asyncpg.UndefinedTableError:
            return set()
        finally:
            await connection.close()

    return asyncio.run(run())
