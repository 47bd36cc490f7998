"""Settings of For You."""

from dataclasses import dataclass

from veery_servers.settings._field import setting


@dataclass(frozen=True, kw_only=True)
class RankingSettings:
    for_you_days: float = setting(7.0, "The age limit of For You's tweets.", least=0, most=10_000)
    for_you_candidates: int = setting(1_500, "Tweets scored for a first page.", least=1, most=10_000)
    for_you_weights: str = setting(
        "", "What actions are worth, where not Twitter's weights of 2023: `like=1,reply=5`."
    )
    for_you_timeout: float = setting(
        4.0, "Seconds after which a `degraded` page goes without a source or the Ranker.", least=0.01
    )
    for_you_sources: str = setting("", "Your own sources, as `module:function`, with commas between.")
    for_you_filters: str = setting("", "Your own filters, likewise.")
    for_you_scorers: str = setting("", "Your own scorers, likewise.")
    served_hours: float = setting(
        168.0,
        "How long a served tweet stays out of the viewer's new walks. With 0, only signals keep it out.",
        least=0,
        most=876_000,
    )
    promoted_every: int = setting(
        10, "One item in this many of For You may be a promoted tweet.", least=2, most=10_000
    )
    ranker_tweets: int = setting(200_000, "The most tweets that the Ranker holds.", least=8, most=10**8)
    ranker_signals: int = setting(
        2_000_000, "The most likes that it holds, and the most other signals.", least=8, most=10**9
    )
