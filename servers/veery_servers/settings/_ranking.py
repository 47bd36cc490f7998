"""Settings of For You."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RankingSettings:
    pass
