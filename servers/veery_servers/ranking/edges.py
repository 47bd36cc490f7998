"""One side of a bipartite graph: for each node, its edges in time order, packed in bytes.

Packing makes a walk cheap, since the edges of hundreds of nodes join into one array with no work per edge.
"""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np

from veery_servers.ranking.arrays import Ids, Table

EDGE = np.dtype([("other", "i8"), ("action", "i8"), ("time", "f8"), ("author", "i8")])
_PACK = struct.Struct("=qqdq").pack
_KEY = struct.Struct("=qq").pack
_TIME = struct.Struct("=16xd").unpack_from
_SIZE = EDGE.itemsize


def _place(packed: bytearray, time: float, bisect: Callable[..., int]) -> int:
    return _SIZE * bisect(range(0, len(packed), _SIZE), time, key=lambda at: _TIME(packed, at)[0])


def _find(packed: bytearray, other: int, action: int) -> int:
    key = _KEY(other, action)
    at = packed.rfind(key)
    while at > 0 and at % _SIZE:
        at = packed.rfind(key, 0, at + len(key) - 1)
    return at


def _unpack(pieces: list[bytearray]) -> tuple[Table, Ids]:
    sizes = np.fromiter(map(len, pieces), np.int64, len(pieces)) // _SIZE
    return np.frombuffer(b"".join(pieces), EDGE), np.repeat(np.arange(len(pieces)), sizes)


class Edges:
    def __init__(self, per_node: int) -> None:
        """A node keeps its newest `per_node` edges."""
        self._nodes: dict[int, bytearray] = {}
        self._most = per_node * _SIZE
        self._none = bytearray()
        self.count = 0
        self.changes = 0
        """How many edges have ever been added or removed."""

    def __contains__(self, node: int) -> bool:
        return node in self._nodes

    def has(self, node: int, other: int, action: int) -> bool:
        return _find(self._nodes.get(node, self._none), other, action) >= 0

    def add(self, node: int, other: int, action: int, time: float, author: int) -> None:
        edge = _PACK(other, action, time, author)
        packed = self._nodes.get(node)
        if packed is None:
            self._nodes[node] = packed = bytearray(edge)
        elif _TIME(packed, len(packed) - _SIZE)[0] <= time:
            packed += edge
        else:
            at = _place(packed, time, bisect_right)
            packed[at:at] = edge
        self.changes += 1
        if len(packed) > self._most:
            del packed[:_SIZE]
        else:
            self.count += 1

    def remove(self, node: int, other: int, action: int) -> None:
        at = _find(self._nodes.get(node, self._none), other, action)
        if at >= 0:
            self._cut(node, at, at + _SIZE)

    def pop(self, node: int) -> Table:
        edges = self.of(node)
        if len(edges):
            self._cut(node, 0, edges.nbytes)
        return edges

    def of(self, node: int) -> Table:
        return np.frombuffer(bytes(self._nodes.get(node, self._none)), EDGE)

    def degrees(self, nodes: Ids) -> Ids:
        packed = map(self._nodes.get, nodes.tolist(), repeat(self._none))
        return np.fromiter(map(len, packed), np.int64, len(nodes)) // _SIZE

    def newest(self, nodes: Ids, each: int) -> tuple[Table, Ids]:
        """The last `each` edges of every node, and for each edge the place of its node in `nodes`."""
        get, none, start = self._nodes.get, self._none, -each * _SIZE
        return _unpack([get(node, none)[start:] for node in nodes.tolist()])

    def around(self, nodes: Ids, times: Iterable[float], each: int) -> tuple[Table, Ids]:
        """Like `newest`, but the edges that are nearest in order to a time given for each node."""
        pieces, most = [], each * _SIZE
        for node, time in zip(nodes.tolist(), times, strict=True):
            packed = self._nodes.get(node, self._none)
            if len(packed) > most:
                start = _place(packed, time, bisect_left) - each // 2 * _SIZE
                start = max(0, min(start, len(packed) - most))
                packed = packed[start : start + most]
            pieces.append(packed)
        return _unpack(pieces)

    def shrink(self, limit: int) -> None:
        """Past `limit` edges, drop the oldest quarter or so: a pass over all nodes is rare that way."""
        if self.count <= limit:
            return
        times = [np.frombuffer(packed, EDGE)["time"].copy() for packed in self._nodes.values()]
        excess = self.count - limit * 3 // 4
        oldest = np.argpartition(np.concatenate(times), excess - 1)[:excess]
        owners = np.cumsum([len(each) for each in times]).searchsorted(oldest, side="right")
        for node, dropped in zip(list(self._nodes), np.bincount(owners).tolist(), strict=False):
            self._cut(node, 0, dropped * _SIZE)

    def _cut(self, node: int, start: int, end: int) -> None:
        packed = self._nodes[node]
        del packed[start:end]
        self.count -= (end - start) // _SIZE
        self.changes += (end - start) // _SIZE
        if not packed:
            del self._nodes[node]
