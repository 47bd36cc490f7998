"""Orders matches by relevance. Each has every term that was asked for, so what differs is the rest."""

import numpy as np

from veery_servers.earlybird_root.merging import Merged
from veery_servers.storage.snowflake import TIME_SHIFT

CONSIDERED = 2_000
BEST = 100

_DAY = 86_400_000 << TIME_SHIFT
_LENGTH_WEIGHT = 0.5
_AGE_WEIGHT = 0.5


def best(matches: Merged) -> list[int]:
    """More likes, fewer other words and less age count, each by its logarithm."""
    if not matches.ids:
        return []
    ids = np.array(matches.ids, np.int64)
    scores = (
        np.log1p(matches.details("likes"))
        - _LENGTH_WEIGHT * np.log1p(matches.details("lengths"))
        - _AGE_WEIGHT * np.log1p((ids[0] - ids) / _DAY)
    )
    return ids[(-scores).argsort(kind="stable")[:BEST]].tolist()  # type: ignore[no-any-return]
