"""Posting lists as they are saved.

A segment's terms are numbered in one run through all its tweets, so a posting is one number: the
tweet's start plus the term's position. A short list takes three bytes a posting. A long one is in
Elias-Fano code, which keeps each posting's low bits as they are and its high bits in unary, and so
takes two bits more than the logarithm of the average gap.
"""

from collections import OrderedDict
from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

Postings = NDArray[np.uint32]
Bytes = NDArray[np.uint8]

#: Lists are laid out in units of this many bytes, and one of more than `SHORT` units is packed.
UNIT = 3
SHORT = 64
POSTING_MASK = np.uint32(2 ** (8 * UNIT) - 1)

_HEADER = UNIT + 1
# Eight postings take a whole number of bytes. By width: the byte and the bit at which each starts.
_STARTS = [np.divmod(np.arange(8, dtype=np.uint32) * width, 8) for width in range(8 * UNIT)]


def pack(postings: Postings) -> bytes:
    count, last = len(postings), int(postings[-1])
    width = max((last // count).bit_length() - 1, 1)
    padded = np.zeros(count + -count % 8, "<u4")
    padded[:count] = postings
    lows = np.unpackbits(padded.view(np.uint8), bitorder="little").reshape(-1, 32)[:, :width]
    highs = np.zeros((last >> width) + count, np.bool_)
    highs[(postings >> width) + np.arange(count)] = True
    packed = b"".join(
        [
            count.to_bytes(UNIT, "little"),
            bytes([width]),
            np.packbits(lows, bitorder="little").tobytes(),
            np.packbits(highs).tobytes(),
        ]
    )
    return packed.ljust(max(len(packed) + -len(packed) % UNIT, UNIT * (SHORT + 1)), b"\0")


def unpack(packed: Bytes) -> Postings:
    header = packed[:_HEADER].tobytes()
    count, width = int.from_bytes(header[:UNIT], "little"), header[UNIT]
    groups, (at, shifts) = (count + 7) // 8, _STARTS[width]
    words: Postings = np.ndarray((groups, width), "<u4", packed, _HEADER, (width, 1))
    lows: Postings = (words[:, at] >> shifts).ravel()[:count] & np.uint32(2**width - 1)
    ones = np.unpackbits(packed[_HEADER + groups * width :]).view(np.bool_).nonzero()[0]
    ones -= np.arange(count)
    lows |= ones.astype(np.uint32) << np.uint32(width)
    return lows


class Unpacked:
    """The most recently used of the lists that were unpacked."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._lists: OrderedDict[Hashable, Postings] = OrderedDict()

    def get(self, key: Hashable) -> Postings | None:
        if (found := self._lists.get(key)) is not None:
            self._lists.move_to_end(key)
        return found

    def add(self, key: Hashable, postings: Postings) -> Postings:
        if self._lists.setdefault(key, postings) is postings:
            self._room -= _weight(postings)
        while self._room < 0:
            self._room += _weight(self._lists.popitem(last=False)[1])
        return postings


def _weight(postings: Postings) -> int:
    return postings.nbytes + 300
