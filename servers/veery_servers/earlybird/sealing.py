"""Compacts a segment's live tweets into the bytes of a sealed one, in the order of their ids.

The file is a header, with each column's width and length, and then the columns. Terms are found by
their keys: the high bits pick a bucket, in which each entry has the low bits and where the list starts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery_servers.earlybird import postings
from veery_servers.earlybird.postings import SHORT, UNIT, Bytes, Postings
from veery_servers.earlybird.segment import KEY_BITS, Contents, Docs, Ids

BUCKET_BITS = 16
ENTRY_KEY_BITS = KEY_BITS - BUCKET_BITS
START_BITS = 8 * UNIT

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


def seal(contents: Contents, alive: Docs) -> tuple[bytes, Docs]:
    """Gives the file, and the number that each of its documents had before."""
    sources = alive[contents.ids[alive].argsort()]
    lengths = np.diff(contents.starts)
    starts = np.append(0, lengths[sources].cumsum()).astype(np.uint32)
    keys, counts, moved = _renumbered(contents, lengths, sources, starts)
    authors, codes = np.unique(contents.authors[sources], return_inverse=True)
    lists, units = _laid_out(counts, moved)
    columns = Columns(
        ids=contents.ids[sources],
        starts=starts,
        days=contents.days[sources],
        authors=authors,
        author_codes=codes.astype(np.min_scalar_type(len(authors))),
        buckets=keys.searchsorted(np.arange(2**BUCKET_BITS + 1) << ENTRY_KEY_BITS).astype(np.uint32),
        entries=np.append(keys % 2**ENTRY_KEY_BITS << START_BITS, 0) | np.append(0, units.cumsum()),
        lists=lists,
    )
    header = np.array([(column.itemsize, len(column)) for column in columns], "<i8")
    return b"".join(each.tobytes() + bytes(-each.nbytes % 8) for each in (header, *columns)), sources


def columns_in(file: Any) -> Columns:
    header = np.frombuffer(file, "<i8", 2 * len(Columns._fields))
    at, columns = header.nbytes, []
    for width, length in header.reshape(-1, 2).tolist():
        columns.append(np.frombuffer(file, _TYPES[width], length, at))
        at += width * length + -(width * length) % 8
    return Columns._make(columns)


def _renumbered(
    contents: Contents, lengths: Postings, sources: Docs, starts: Postings
) -> tuple[Ids, Ids, Postings]:
    """The keys that are still used, ascending, with their counts and their postings as they now are."""
    is_kept, shifts = np.zeros(len(lengths), np.bool_), np.zeros(len(lengths), np.uint32)
    is_kept[sources], shifts[sources] = True, starts[:-1] - contents.starts[sources]
    keys, ranks = np.unique(contents.keys, return_inverse=True)
    both = (ranks << 32).repeat(contents.counts)
    both |= contents.postings + shifts.repeat(lengths)[contents.postings]
    both = both[is_kept.repeat(lengths)[contents.postings]]
    both.sort()
    counts = np.diff(both.searchsorted(np.arange(len(keys) + 1) << 32))
    return keys[counts > 0], counts[counts > 0], both.astype(np.uint32)


def _laid_out(counts: Ids, moved: Postings) -> tuple[Bytes, Ids]:
    """The lists end to end, and the units that each takes."""
    is_long, ends, units = counts > SHORT, counts.cumsum(), counts.copy()
    long = zip(ends[is_long].tolist(), counts[is_long].tolist(), strict=True)
    packed = [postings.pack(moved[end - count : end]) for end, count in long]
    units[is_long] = [len(each) // UNIT for each in packed]
    is_packed = is_long.repeat(UNIT * units)
    # A posting is read as four bytes, so the last needs one after it.
    lists = np.zeros(len(is_packed) + 1, np.uint8)
    lists[:-1][is_packed] = np.frombuffer(b"".join(packed), np.uint8)
    short = moved[~is_long.repeat(counts)].astype("<u4")
    lists[:-1][~is_packed] = short.view(np.uint8).reshape(-1, 4)[:, :UNIT].ravel()
    return lists, units
