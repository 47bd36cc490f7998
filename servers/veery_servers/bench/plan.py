"""What a run is asked to do."""

from dataclasses import dataclass

PAGE_SIZE = 20
READS_PER_POST = 50


@dataclass(frozen=True, kw_only=True)
class Plan:
    users: int
    # Per user, on average.
    follows: int
    tweets: int
    fanout_limit: int
    seed: int
    rate: int
    seconds: float
    concurrency: int
    plain: bool
