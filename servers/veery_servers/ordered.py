"""Operations on ids that are in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def among(ascending: NDArray[Any], values: NDArray[Any]) -> NDArray[np.bool_]:
    if not ascending.size:
        return np.zeros(values.shape, np.bool_)
    return ascending.take(ascending.searchsorted(values), mode="clip") == values  # type: ignore[no-any-return]


def newest(ids: list[int], more: list[int], limit: int) -> list[int]:
    """`ids` are highest first. Neither list repeats an id, but they may share some."""
    if not (ids and more) or min(more) > ids[0]:
        return [*sorted(more, reverse=True), *ids][:limit]
    return sorted({*ids, *more}, reverse=True)[:limit]
