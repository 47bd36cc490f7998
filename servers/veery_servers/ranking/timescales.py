"""The ladder of half-lives on which everything that decays is measured.

No rung is favoured here. The rankers see them all and learn how to mix them, and training picks a rung for
each candidate source.
"""

import numpy as np

HOUR = 3600.0
DAY = 24 * HOUR
# From 14 seconds to 11 days, each four times the last.
HALF_LIVES = HOUR * 4.0 ** np.arange(-4, 5)
RATES = np.log(2) / HALF_LIVES
