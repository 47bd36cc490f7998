"""What adjusts the Ranker's scores, and the order made of them. The constants are Twitter's."""

import numpy as np
from numpy.typing import NDArray

from veery_servers.home_mixer.for_you.context import DAY_MS, Context, Pool
from veery_servers.home_mixer.for_you.filters import HIDDEN_DAYS

_FATIGUE_DAYS, _FATIGUE_FLOOR = 140, 0.2
_OUT_OF_NETWORK = 0.75
_DIVERSITY_DECAY, _DIVERSITY_FLOOR = 0.5, 0.25
_LONGEST_RUN = 2


async def feedback_fatigue(context: Context, pool: Pool) -> NDArray[np.float64]:
    """An author whom the viewer asked for less of comes back slowly."""
    factors = np.ones(len(pool.ids))
    if disliked := context.disliked_ms:
        tiring = np.isin(pool.author_ids, list(disliked))
        days = [(context.now_ms - disliked[author]) / DAY_MS for author in pool.author_ids[tiring].tolist()]
        factors[tiring] = np.interp(days, (HIDDEN_DAYS, HIDDEN_DAYS + _FATIGUE_DAYS), (_FATIGUE_FLOOR, 1))
    return factors


async def out_of_network(context: Context, pool: Pool) -> NDArray[np.float64]:
    return np.where(pool.in_network, 1, _OUT_OF_NETWORK)


async def author_diversity(context: Context, pool: Pool) -> NDArray[np.float64]:
    """Each further tweet by one author counts for less."""
    order = np.lexsort((-pool.ids, -pool.scores, pool.author_ids))
    authors = pool.author_ids[order]
    better = np.empty(len(order))
    better[order] = np.arange(len(order)) - authors.searchsorted(authors)
    return (1 - _DIVERSITY_FLOOR) * _DIVERSITY_DECAY ** np.minimum(better, 64) + _DIVERSITY_FLOOR


def network_balance(pool: Pool) -> NDArray[np.intp]:
    """Indexes, best first, but with no long run of strangers while followed accounts have tweets left."""
    order = np.lexsort((-pool.ids, -pool.scores))
    followed = pool.in_network[order]
    inside, outside = order[followed], order[~followed]
    # Before each stranger's tweet come the better ones by followed accounts, and one more for each
    # full run since any earlier stranger's.
    places, better = np.arange(len(outside)), followed.cumsum()[~followed]
    before = (np.maximum.accumulate(_LONGEST_RUN * better - places) + places) // _LONGEST_RUN
    return np.insert(inside, np.minimum(before, len(inside)), outside)
