"""Everything that training produces, as named arrays."""

import io
import zipfile
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np


class UnreadableModels(ValueError):
    """The bytes are damaged, or were written for other features than this version computes."""


@dataclass(frozen=True)
class Models:
    """`Models()` is what an untrained instance serves."""

    arrays: dict[str, Any] = field(default_factory=dict)

    @property
    def trained(self) -> bool:
        return bool(self.arrays)

    def to_bytes(self) -> bytes:
        np.savez_compressed(buffer := io.BytesIO(), **self.arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            return cls(dict(np.load(io.BytesIO(data))))
        except (ValueError, EOFError, zipfile.BadZipFile) as fault:
            raise UnreadableModels(f"the models are damaged: {fault}") from None
