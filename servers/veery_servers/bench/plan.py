"""What a run is asked to do."""

from dataclasses import dataclass

PAGE_SIZE = 20
READS_PER_POST = 50
INTERFACES = ("sdk", "blocking", "stub", "http")
# With many more, some timelines would not get cached: only so many rebuilds may wait.
WARMING_AT_ONCE = 32


@dataclass(frozen=True, kw_only=True)
class Plan:
    users: int
    # Per user, on average.
    follows: int
    tweets: int
    fanout_limit: int = 500
    seed: int = 1
    rate: int = 500
    seconds: float = 8.0
    concurrency: int = 64
    plain: bool = False
    like_share: float = 0.0
    follow_share: float = 0.0
    split: bool = False
    workers: int = 1
    cold: bool = False
    cache_mb: int | None = None
    # The rest is for `--rpcs`.
    only: tuple[str, ...] = ()
    through: tuple[str, ...] = INTERFACES
    calls: int = 20
    heavy: bool = False
