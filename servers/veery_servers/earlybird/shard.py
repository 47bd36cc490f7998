"""One copy of a partition's index, with its folder and its place in the log.

Its manifest names the sealed segments and lists the tweets that were only in memory. Those are read
from Postgres again at a start, and then the log's tail. A segment that cannot be read leaves a gap in
the ids, which is filled the same way.
"""

import asyncio
import json
import logging
import secrets
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeVar

import numpy as np

from veery_servers.earlybird import files
from veery_servers.earlybird.hashtags import RecentHashtags
from veery_servers.earlybird.index import Index
from veery_servers.earlybird.postings import Unpacked
from veery_servers.earlybird.sealed import SealedSegment
from veery_servers.earlybird.sealing import seal
from veery_servers.earlybird.segment import DEAD, Docs, Marks, Segment
from veery_servers.earlybird.tiers import Tiers
from veery_servers.events.position import Position
from veery_servers.searching.analysis import VERSION
from veery_servers.storage.snowflake import NEWEST

_log = logging.getLogger(__name__)

T = TypeVar("T")

# Raise the number when the files or the terms change: the index is then built again.
_FORMAT = f"1, {VERSION}"
_CURRENT = "current"


class Workshop:
    """What a partition's shards share: their folder, and the one thread that works on their files."""

    def __init__(self, folder: Path, thread: Executor, unpacked: Unpacked, segment_size: int) -> None:
        self.folder = folder
        self.unpacked = unpacked
        self.segment_size = segment_size
        self._thread = thread

    async def do(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


class Shard:
    def __init__(self, workshop: Workshop, position: Position) -> None:
        """An empty one, which lacks every tweet up to `position`."""
        self.position = position
        self.tiers = Tiers(Index(workshop.segment_size), Index(workshop.segment_size), {})
        self.hashtags = RecentHashtags()
        #: Ranges of ids, without their ends, in which tweets may be missing.
        self.gaps = [(0, NEWEST)]
        #: Tweets to read again before any search.
        self.unread: list[int] = []
        self.is_outdated = False
        self._workshop = workshop
        self._folder = workshop.folder / secrets.token_hex(6)
        self._writing = asyncio.Lock()

    @staticmethod
    def open(workshop: Workshop) -> "Shard | None":
        """Reads every file, so it is for the workshop's thread."""
        manifest = (workshop.folder / _CURRENT).resolve()
        if not files.is_whole(manifest) or (saved := json.loads(manifest.read_bytes()))["format"] != _FORMAT:
            return None
        shard = Shard(workshop, Position.unpack(bytes.fromhex(saved["position"])))
        shard._folder, shard.unread, shard.is_outdated = manifest.parent, saved["unread"], saved["outdated"]
        shard.gaps = [(low, high) for low, high in saved["gaps"]]
        shard.tiers.moving = dict(saved["moving"])
        for index, segments in zip(shard.tiers.both(), saved["segments"], strict=True):
            for name, marks, oldest, newest in segments:
                paths = shard._folder / name, shard._folder / marks
                if all(map(files.is_whole, paths)):
                    index.replace((), SealedSegment(*paths, workshop.unpacked))
                else:
                    shard._note_loss(paths[0], oldest, newest)
        return shard

    def lacks_any(self, floor: int, before: int) -> bool:
        return any(low < before and high > floor for low, high in self.gaps)

    def sealed(self) -> list[tuple[Index, SealedSegment]]:
        return [(index, segment) for index in self.tiers.both() for segment in index.sealed()]

    async def seal_full(self, *, leaving: int = 0) -> bool:
        """Tells whether it sealed any."""
        full = [(index, each) for index in self.tiers.both() for each in index.unsealed() if each.is_full()]
        for index, segment in full[leaving:]:
            await self.compact(index, [segment])
        return len(full) > leaving

    async def compact(self, index: Index, old: Sequence[Segment]) -> None:
        """Puts one sealed segment of their live tweets in their place. Searches and changes go on."""
        async with self._writing:
            if not old or not set(old) <= set(index.segments):
                return
            if not (alive := np.flatnonzero(_marks_of(old))).size:
                index.replace(old, None)
                return

            def write() -> tuple[Path, Docs]:
                content, sources = seal(old, alive)
                return self._write(".segment", content), sources

            path, sources = await self._workshop.do(write)
            index.replace(old, SealedSegment(path, _marks_of(old)[sources], self._workshop.unpacked))

    async def check(self, index: Index, segment: SealedSegment) -> None:
        async with self._writing:
            if segment in index.segments and not await self._workshop.do(segment.is_whole):
                index.replace([segment], None)
                self._note_loss(segment.path, segment.oldest, segment.newest)

    async def save(self) -> None:
        """Makes it the shard that the next start opens. Nothing may change it meanwhile."""
        async with self._writing:
            for _, segment in self.sealed():
                if not segment.marks_path:
                    content = segment.marks.tobytes()
                    segment.map_marks(await self._workshop.do(lambda: self._write(".marks", content)))  # noqa: B023
            await self._workshop.do(self._write_manifest)

    async def remove_others(self) -> None:
        def remove() -> None:
            for other in self._workshop.folder.iterdir():
                if other.is_dir() and other.name != self._folder.name:
                    shutil.rmtree(other)

        await self._workshop.do(remove)

    def _write_manifest(self) -> None:
        unsealed = [each for index in self.tiers.both() for each in index.unsealed()]
        in_memory = [tweet for each in unsealed for tweet in each.ids[each.marks != DEAD].tolist()]
        segments = [
            [
                (each.path.name, each.marks_path and each.marks_path.name, each.oldest, each.newest)
                for each in index.sealed()
            ]
            for index in self.tiers.both()
        ]
        saved = {
            "format": _FORMAT,
            "position": self.position.packed.hex(),
            "unread": sorted({*self.unread, *in_memory, *self.hashtags.tweet_ids()}),
            "outdated": self.is_outdated,
            "gaps": self.gaps,
            "moving": list(self.tiers.moving.items()),
            "segments": segments,
        }
        manifest = self._write(".json", json.dumps(saved).encode())
        link = self._folder / _CURRENT
        link.unlink(missing_ok=True)
        link.symlink_to(manifest.relative_to(self._workshop.folder))
        link.replace(self._workshop.folder / _CURRENT)
        kept = {manifest, *(path for _, each in self.sealed() for path in (each.path, each.marks_path))}
        for path in set(self._folder.iterdir()) - kept:
            path.unlink()

    def _write(self, suffix: str, content: bytes) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return files.write(self._folder, suffix, content)

    def _note_loss(self, path: Path, oldest: int, newest: int) -> None:
        _log.warning("%s is missing or damaged; reading its tweets from Postgres again", path)
        self.gaps.append((oldest - 1, newest + 1))


def _marks_of(segments: Sequence[Segment]) -> Marks:
    return np.concatenate([each.marks for each in segments])
