"""The ladder of half-lives on which everything that decays is measured.

No rung is favoured here. The rankers see them all and learn how to mix them, and training picks a rung for
each candidate source.
"""

from collections.abc import Sequence

import numpy as np

from veery_servers.ranking.arrays import Floats

HOUR = 3600.0
DAY = 24 * HOUR
# From 14 seconds to 11 days, each four times the last.
HALF_LIVES = HOUR * 4.0 ** np.arange(-4, 5)
RATES = np.log(2) / HALF_LIVES
NAMES = ("14s", "1m", "4m", "15m", "1h", "4h", "16h", "3d", "11d")


def rungs(*names: str) -> list[int]:
    return [NAMES.index(name) for name in names]


def decay(ages: Floats, on: Sequence[int]) -> Floats:
    """A row for each age and a column for each of the rungs."""
    exponents = np.multiply.outer(-RATES[list(on)].astype(np.float32), ages.astype(np.float32))
    # The floor keeps products out of the subnormal range, where arithmetic is many times slower.
    factors: Floats = np.exp(exponents.clip(-30, 0)).T
    return factors


def log_seconds(seconds: Floats) -> Floats:
    logarithms: Floats = np.log1p(seconds.clip(0, 365 * DAY))
    return logarithms
