"""A saved segment, mapped into memory. Only its marks change, and they have a file of their own."""

import mmap
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from veery_servers.earlybird import files, postings
from veery_servers.earlybird.postings import POSTING_MASK, SHORT, UNIT, Postings, Unpacked
from veery_servers.earlybird.sealing import ENTRY_KEY_BITS, START_BITS, columns_in
from veery_servers.earlybird.segment import DEAD, Docs, Found, Ids, Lists, Marks, Mask, Segment, key_of
from veery_servers.ordered import among

_ENTRY_KEY_MASK = 2**ENTRY_KEY_BITS - 1
_START_MASK = 2**START_BITS - 1


class SealedSegment(Segment):
    def __init__(self, path: Path, marks: Path | Marks, unpacked: Unpacked) -> None:
        self.path = path
        self.written_at = path.stat().st_mtime
        self._name = path.name
        self._unpacked = unpacked
        self._file = _mapped(path, mmap.ACCESS_READ)
        self._columns = columns = columns_in(self._file)
        self.ids = self.ids_by_rank = columns.ids
        self.starts, self.ends, self.days = columns.starts, columns.starts[1:], columns.days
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
            self.marks = marks.astype(_wide_enough(marks))
        self.alive = int(np.count_nonzero(self.marks))

    def map_marks(self, path: Path) -> None:
        file = _mapped(path, mmap.ACCESS_COPY)
        self.marks, self.marks_path = np.frombuffer(file, f"<u{len(file) // len(self.ids)}"), path

    def mark(self, docs: Docs, marks: Ids | int) -> None:
        self.marks = self.marks.astype(np.promote_types(self.marks.dtype, _wide_enough(marks)), copy=False)
        super().mark(docs, marks)
        self.marks_path = None

    def size(self) -> int:
        return len(self._file) + self.marks.nbytes

    def is_whole(self) -> bool:
        return files.is_whole(self.path) and (not (marks := self.marks_path) or files.is_whole(marks))

    def release_memory(self) -> None:
        self._file.madvise(mmap.MADV_DONTNEED)

    def find(self, term: str) -> Found | None:
        key, entries, buckets = key_of(term), self._entries, self._buckets
        bucket, wanted = key >> ENTRY_KEY_BITS, key & _ENTRY_KEY_MASK
        end = buckets[bucket + 1]
        at = bisect_left(entries, wanted << START_BITS, buckets[bucket], end)
        if at == end or (entry := entries[at]) >> START_BITS != wanted:
            return None
        start, stop = entry & _START_MASK, entries[at + 1] & _START_MASK
        if stop - start <= SHORT:
            return stop - start, lambda: self._units[start:stop] & POSTING_MASK
        if (unpacked := self._unpacked.get(name := (self._name, start))) is not None:
            return len(unpacked), unpacked
        return 2 * (stop - start), lambda: self._unpacked.add(name, self._unpack(start, stop))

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

    def ranked(self, start: int, stop: int) -> Docs:
        return np.arange(start, stop)

    def span(self, start: int, stop: int) -> tuple[int, int]:
        return start, stop

    def locate(self, ids: Ids) -> tuple[Mask, Docs]:
        docs = self.ids[:-1].searchsorted(ids)
        found = (self.ids[docs] == ids) & (self.marks[docs] != DEAD)
        return found, docs[found]

    def lists(self, bounds: Ids) -> Iterator[Lists]:
        buckets, entries = self._columns.buckets, self._columns.entries
        for low, high in pairwise(bounds >> ENTRY_KEY_BITS):
            some = entries[buckets[low] : buckets[high] + 1]
            keys = np.arange(low, high).repeat(np.diff(buckets[low : high + 1])) << ENTRY_KEY_BITS
            keys |= some[:-1] >> START_BITS
            starts = some & _START_MASK
            units = np.diff(starts)
            is_long = units > SHORT
            long = list(map(self._unpack, starts[:-1][is_long].tolist(), starts[1:][is_long].tolist()))
            short = self._units[starts[0] : starts[-1]][~is_long.repeat(units)] & POSTING_MASK
            yield Lists(
                np.append(keys[~is_long], keys[is_long]),
                np.append(units[~is_long], np.array(list(map(len, long)), np.int64)),
                np.concatenate([short, *long]),
            )

    def _unpack(self, start: int, stop: int) -> Postings:
        return postings.unpack(self._columns.lists[UNIT * start : UNIT * stop])


def _mapped(path: Path, access: int) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=access)


def _wide_enough(marks: Marks | Ids | int) -> str:
    return "<u2" if np.max(marks) < 2**16 else "<u4"
