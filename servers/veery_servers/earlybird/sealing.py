"""Compacts the live tweets of some segments into the bytes of a sealed one, in the order of their ids.

The file is a header, with each column's width and length, and then the columns. Terms are found by
their keys: the high bits pick a bucket, in which each entry has the low bits and where the list starts.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery_servers.earlybird import postings
from veery_servers.earlybird.postings import SHORT, UNIT, Bytes, Postings
from veery_servers.earlybird.segment import KEY_BITS, Docs, Ids, Segment

BUCKET_BITS = 14
ENTRY_KEY_BITS = KEY_BITS - BUCKET_BITS
START_BITS = 8 * UNIT

# Lists are worked on a range of keys at a time, so that memory stays a fraction of theirs.
_POSTINGS_AT_ONCE = 500_000
_DROPPED = 2**30
_TYPES = {1: "u1", 2: "<u2", 4: "<u4", 8: "<i8"}


class Columns(NamedTuple):
    ids: Ids
    starts: Postings
    days: NDArray[np.uint16]
    # Ascending, and each document's place among them.
    authors: Ids
    author_codes: NDArray[np.unsignedinteger]
    buckets: NDArray[np.uint32]
    # One more than there are terms, for the end of the last list.
    entries: Ids
    lists: Bytes


def seal(segments: Sequence[Segment], alive: Docs) -> tuple[bytes, Docs]:
    """Gives the file, and where each of its documents was. Both count through all of `segments`."""
    ids = np.concatenate([each.ids for each in segments])
    lengths = np.concatenate([np.diff(each.starts) for each in segments])
    sources = alive[ids[alive].argsort()]
    starts = np.append(0, lengths[sources].cumsum()).astype(np.uint32)
    shifts = np.full(len(ids), _DROPPED, np.uint32)
    shifts[sources] = starts[:-1] - np.concatenate([each.starts[:-1] for each in segments])[sources]
    keys, units, lists = map(
        np.concatenate, zip(*_laid_out_lists(segments, shifts, int(starts[-1])), strict=True)
    )
    written_by = np.concatenate([each.authors_of(np.arange(len(each.ids))) for each in segments])
    authors, codes = np.unique(written_by[sources], return_inverse=True)
    columns = Columns(
        ids=ids[sources],
        starts=starts,
        days=np.concatenate([each.days for each in segments])[sources],
        authors=authors,
        author_codes=codes.astype(np.min_scalar_type(len(authors))),
        buckets=keys.searchsorted(np.arange(2**BUCKET_BITS + 1) << ENTRY_KEY_BITS).astype(np.uint32),
        entries=np.append(keys % 2**ENTRY_KEY_BITS << START_BITS, 0) | np.append(0, units.cumsum()),
        # A posting is read as four bytes, so the last needs one after it.
        lists=np.append(lists, np.uint8(0)),
    )
    header = np.array([(column.itemsize, len(column)) for column in columns], "<i8")
    return b"".join(
        part for each in (header, *columns) for part in (each.data, bytes(-each.nbytes % 8))
    ), sources


def columns_in(file: Any) -> Columns:
    header = np.frombuffer(file, "<i8", 2 * len(Columns._fields))
    at, columns = header.nbytes, []
    for width, length in header.reshape(-1, 2).tolist():
        columns.append(np.frombuffer(file, _TYPES[width], length, at))
        at += width * length + -(width * length) % 8
    return Columns._make(columns)


def _laid_out_lists(
    segments: Sequence[Segment], shifts: Postings, total: int
) -> Iterator[tuple[Ids, Ids, Bytes]]:
    """For one range of keys after another: those still used, the units of each one's list, and the lists."""
    own_shifts = np.split(shifts, np.cumsum([len(each.ids) for each in segments[:-1]], dtype=np.intp))
    by_posting = [own.repeat(np.diff(each.starts)) for each, own in zip(segments, own_shifts, strict=True)]
    bounds = np.linspace(0, 2**BUCKET_BITS, 2 + total // _POSTINGS_AT_ONCE, dtype=np.int64) << ENTRY_KEY_BITS
    for parts in zip(*(each.lists(bounds) for each in segments), strict=True):
        keys, ranks = np.unique(np.concatenate([part.keys for part in parts]), return_inverse=True)
        moved = np.concatenate(
            [part.postings + shift.take(part.postings) for part, shift in zip(parts, by_posting, strict=True)]
        )
        both = (ranks << 32).repeat(np.concatenate([part.counts for part in parts])) | moved
        both = np.sort(both[moved < _DROPPED])
        counts = np.diff(both.searchsorted(np.arange(len(keys) + 1) << 32))
        yield keys[counts > 0], *_laid_out(counts[counts > 0], both.astype(np.uint32))


def _laid_out(counts: Ids, moved: Postings) -> tuple[Ids, Bytes]:
    is_long, ends, units = counts > SHORT, counts.cumsum(), counts.copy()
    long = zip(ends[is_long].tolist(), counts[is_long].tolist(), strict=True)
    packed = [postings.pack(moved[end - count : end]) for end, count in long]
    units[is_long] = [len(each) // UNIT for each in packed]
    is_packed = is_long.repeat(UNIT * units)
    lists = np.empty(len(is_packed), np.uint8)
    lists[is_packed] = np.frombuffer(b"".join(packed), np.uint8)
    short = moved[~is_long.repeat(counts)].astype("<u4")
    lists[~is_packed] = short.view(np.uint8).reshape(-1, 4)[:, :UNIT].ravel()
    return units, lists
