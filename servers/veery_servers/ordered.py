"""Membership in an ascending array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def among(ascending: NDArray[Any], values: NDArray[Any]) -> NDArray[np.bool_]:
    if not ascending.size:
        return np.zeros(values.shape, np.bool_)
    return ascending.take(ascending.searchsorted(values), mode="clip") == values  # type: ignore[no-any-return]
