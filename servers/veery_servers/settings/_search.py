"""Settings of search and trends."""

from dataclasses import dataclass

from veery_servers.settings._field import setting


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    search_partitions: int = setting(
        1, "Parts that the search index is split into. Every process needs the same.", least=1, most=256
    )
    search_partition: int = setting(
        -1,
        "The one that this Earlybird keeps, or -1 for all. In `--peers` it is then `earlybird-NUMBER`.",
        least=-1,
        most=255,
    )
    search_min_share: float = setting(
        0.5,
        "The share of partitions without which a search fails instead of being `degraded`.",
        least=0,
        most=1,
    )
    search_segment_size: int = setting(
        131_072, "Tweets that a segment takes in memory before it is saved.", least=1, most=262_144
    )
    search_cache_megabytes: int = setting(96, "Memory for the unpacked postings of common terms.", least=0)
    search_budget: float = setting(
        0.02,
        "Seconds of a query after which a partition answers with what it has. Paging goes on from there.",
        least=0,
    )
    trend_min_authors: int = setting(3, "The fewest accounts that can make a hashtag trend.", least=2)
