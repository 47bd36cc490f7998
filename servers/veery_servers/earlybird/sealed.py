"""A saved segment, mapped into memory. Only its marks change, and they have a file of their own."""

import mmap
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from veery_servers.earlybird import files, postings
from veery_servers.earlybird.postings import POSTING_MASK, SHORT, UNIT, Postings, Unpacked
from veery_servers.earlybird.sealing import ENTRY_KEY_BITS, START_BITS, columns_in
from veery_servers.earlybird.segment import DEAD, Contents, Docs, Ids, Mask, Segment, remembered_key_of
from veery_servers.ordered import among

_ENTRY_KEY_MASK = 2**ENTRY_KEY_BITS - 1
_START_MASK = 2**START_BITS - 1


class SealedSegment(Segment):
    def __init__(self, path: Path, marks: Path | NDArray[np.uint32], unpacked: Unpacked) -> None:
        self.path = path
        self.written_at = path.stat().st_mtime
        self._name = path.name
        self._unpacked = unpacked
        self._file = _mapped(path, mmap.ACCESS_READ)
        self._columns = columns = columns_in(self._file)
        self.ids = self.ceilings = columns.ids
        self.starts, self.days = columns.starts, columns.days
        self.oldest, self.newest = int(self.ids[0]), int(self.ids[-1])
        self.first_day, self.last_day = int(self.days.min()), int(self.days.max())
        # Reading one number from these costs a third of what it does from an array.
        self._buckets, self._entries = columns.buckets.data, columns.entries.data
        self._units: Postings = np.ndarray((len(columns.lists) // UNIT,), "<u4", columns.lists, 0, (UNIT,))
        #: None while the marks have changed since they were saved.
        self.marks_path: Path | None = None
        if isinstance(marks, Path):
            self.map_marks(marks)
        else:
            self.marks = marks

    def map_marks(self, path: Path) -> None:
        self.marks, self.marks_path = np.frombuffer(_mapped(path, mmap.ACCESS_COPY), "<u4"), path

    def mark(self, docs: Docs, marks: Ids | int) -> None:
        super().mark(docs, marks)
        self.marks_path = None

    def size(self) -> int:
        return len(self._file) + self.marks.nbytes

    def is_whole(self) -> bool:
        return files.is_whole(self.path) and (not (marks := self.marks_path) or files.is_whole(marks))

    def release_memory(self) -> None:
        self._file.madvise(mmap.MADV_DONTNEED)

    def frequency(self, term: str) -> tuple[int, Callable[[], Postings]] | None:
        key, entries = remembered_key_of(term), self._entries
        bucket, wanted = key >> ENTRY_KEY_BITS, key & _ENTRY_KEY_MASK
        end = self._buckets[bucket + 1]
        at = bisect_left(entries, wanted << START_BITS, self._buckets[bucket], end)
        if at == end or (entry := entries[at]) >> START_BITS != wanted:
            return None
        start, stop = entry & _START_MASK, entries[at + 1] & _START_MASK
        if stop - start <= SHORT:
            return stop - start, lambda: self._units[start:stop] & POSTING_MASK
        return 2 * (stop - start), lambda: self._long_list(start, stop)

    def by_authors(self, authors: Ids) -> tuple[int, Callable[[Docs], Mask]] | None:
        known, codes = self._columns.authors, self._columns.author_codes
        if not (present := authors[among(known, authors)]).size:
            return None
        is_wanted = np.zeros(len(known), np.bool_)
        is_wanted[known.searchsorted(present)] = True
        if len(present) == 1:
            written = codes == int(is_wanted.argmax())
            return int(np.count_nonzero(written)), written.take
        return len(codes) * len(present) // len(known), lambda docs: is_wanted.take(codes[docs])

    def authors_of(self, docs: Docs) -> Ids:
        return self._columns.authors.take(self._columns.author_codes[docs])

    def end_before(self, tweet_id: int) -> int:
        return len(self.ids) if tweet_id > self.newest else int(self.ids.searchsorted(tweet_id))

    def locate(self, ids: Ids) -> tuple[Mask, Docs]:
        docs = self.ids[:-1].searchsorted(ids)
        found = (self.ids[docs] == ids) & (self.marks[docs] != DEAD)
        return found, docs[found]

    def contents(self) -> Contents:
        columns = self._columns
        bounds = columns.entries & _START_MASK
        buckets = np.arange(len(columns.buckets) - 1).repeat(np.diff(columns.buckets))
        keys = buckets << ENTRY_KEY_BITS | columns.entries[:-1] >> START_BITS
        units = np.diff(bounds)
        is_long = units > SHORT
        long = list(map(self._unpack, bounds[:-1][is_long].tolist(), bounds[1:][is_long].tolist()))
        return Contents(
            self.ids,
            columns.authors[columns.author_codes],
            self.days,
            self.starts,
            np.append(keys[~is_long], keys[is_long]),
            np.append(units[~is_long], np.array(list(map(len, long)), np.int64)),
            np.concatenate([self._units[~is_long.repeat(units)] & POSTING_MASK, *long]),
        )

    def _long_list(self, start: int, stop: int) -> Postings:
        found = self._unpacked.get(key := (self._name, start))
        return self._unpacked.add(key, self._unpack(start, stop)) if found is None else found

    def _unpack(self, start: int, stop: int) -> Postings:
        return postings.unpack(self._columns.lists[UNIT * start : UNIT * stop])


def _mapped(path: Path, access: int) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=access)
