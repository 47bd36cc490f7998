"""A place in the event log."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import ge

from veery_mesh import InvalidArgument


@dataclass(frozen=True)
class Position:
    """How many events of each partition lie behind. Offsets compare only within one epoch."""

    epoch: int
    offsets: tuple[int, ...]

    def covers(self, other: "Position") -> bool:
        return self.is_comparable(other) and all(map(ge, self.offsets, other.offsets))

    def is_comparable(self, other: "Position") -> bool:
        return self.epoch == other.epoch and len(self.offsets) == len(other.offsets)

    def moved(self, offsets: Mapping[int, int]) -> "Position":
        """This position with the given partitions' offsets replaced."""
        return Position(self.epoch, tuple(offsets.get(*current) for current in enumerate(self.offsets)))

    @cached_property
    def packed(self) -> bytes:
        return struct.pack(f">{1 + len(self.offsets)}q", self.epoch, *self.offsets)

    @staticmethod
    @lru_cache(maxsize=256)
    def unpack(packed: bytes) -> "Position":
        if not 16 <= len(packed) <= 8192 or len(packed) % 8:
            raise InvalidArgument("position is not a place in the event log", "BAD_POSITION")
        epoch, *offsets = struct.unpack(f">{len(packed) // 8}q", packed)
        return Position(epoch, tuple(offsets))
