"""The files of a zip or a folder, read in place. Nothing is unpacked to disk."""

import re
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

import ijson

from veery_servers.importer.source import UnreadableFile
from veery_servers.importer.values import shown

# JSON packs about ten to one, and media not at all.
MOST_GROWTH = 100
ALWAYS_ALLOWED_BYTES = 64 << 20
LONGEST_RECORD_BYTES = 8 << 20
# Python unpacks the other methods without a bound on memory.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 1
# The C parser gives up a whole file for half an emoji, and crashes on a very long number.
_PARSER = ijson.get_backend("python")
_NOT_JSON = (ijson.JSONError, ArithmeticError, ValueError)
_READ_BYTES = 1 << 16
# A byte-order mark, and the JavaScript that Twitter puts before its JSON.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*window\.[\w.]+\s*=)?")


class Package:
    """Its root is wherever `landmark` is: at the top, or in one folder there."""

    def __init__(self, path: Path, landmark: str) -> None:
        self._path = path
        self._zip = None if path.is_dir() else _checked_zip(path)
        if self._zip:
            names = self._zip.namelist()
        else:
            levels = ("*", "*/*", "*/data/*")
            names = [each.relative_to(path).as_posix() for level in levels for each in path.glob(level)]
        roots = {name.removesuffix(landmark) for name in names if PurePosixPath(name).match(landmark)}
        if len(roots) > 1:
            raise UnreadableFile(f"it has {len(roots)} files named {landmark}; import one archive at a time")
        self._root = roots.pop() if roots else ""
        self.names = sorted({name.removeprefix(self._root) for name in names if name.startswith(self._root)})

    def close(self) -> None:
        if self._zip:
            self._zip.close()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        path = self._path / self._root / name
        try:
            if not self._zip and not (path.resolve().is_relative_to(self._path.resolve()) and path.is_file()):
                raise UnreadableFile(f"{shown(name)} is not a file inside the archive")
            # `zipfile` stops at the size that an entry states, and then finds its checksum wrong.
            with self._zip.open(self._root + name) if self._zip else path.open("rb") as file:
                yield file
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise UnreadableFile(f"{shown(name)} is damaged, or is not of the size that it states") from None
        except OSError as error:
            raise UnreadableFile(f"{shown(name)}: {error.strerror}") from None

    def records(self, name: str, prefix: str) -> Iterator[Any]:
        """The JSON values at ijson's `prefix`, one at a time."""
        with self.open(name) as file:
            preamble = _PREAMBLE.match(file.read(200))
            file.seek(preamble.end() if preamble else 0)
            try:
                yield from _parsed(file, name, prefix)
            except _NOT_JSON:
                raise UnreadableFile(f"{shown(name)} is not JSON, or is cut short") from None


def _parsed(file: IO[bytes], name: str, prefix: str) -> Iterator[Any]:
    found, since_record = ijson.sendable_list(), 0
    parser = _PARSER.items_coro(found, prefix)
    try:
        while data := file.read(_READ_BYTES):
            parser.send(data)
            since_record = 0 if found else since_record + len(data)
            if since_record >= LONGEST_RECORD_BYTES:
                limit = f"the limit of {LONGEST_RECORD_BYTES >> 20} MiB"
                raise UnreadableFile(f"{shown(name)} has a record that is longer than {limit}")
            yield from found
            found.clear()
        parser.close()
        yield from found
    finally:
        # Left to the garbage collector, it would print that the JSON is unfinished.
        with suppress(*_NOT_JSON):
            parser.close()


def _checked_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise UnreadableFile("it is not a whole zip file; unpack it, and give the folder") from None
    except OSError as error:
        raise UnreadableFile(error.strerror) from None
    if fault := _fault_in(archive.infolist(), path.stat().st_size):
        archive.close()
        raise UnreadableFile(fault)
    return archive


def _fault_in(entries: list[zipfile.ZipInfo], size: int) -> str | None:
    for entry in entries:
        # It takes both kinds of slash, and drive letters.
        path = PureWindowsPath(entry.filename)
        if path.anchor or ".." in path.parts or stat.S_ISLNK(entry.external_attr >> 16):
            return f"{shown(entry.filename)} is a link, or a path outside the archive"
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in _METHODS:
            return f"{shown(entry.filename)} is encrypted or not deflated; unpack it, and give the folder"
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > max(ALWAYS_ALLOWED_BYTES, MOST_GROWTH * size):
        return f"it unpacks to {unpacked >> 20:,} MiB, past the limit of {MOST_GROWTH} times its own size"
    return None
