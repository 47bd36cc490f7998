"""Earlybird's metrics."""

from veery_mesh.metrics import Counter, Gauge, Metric

INDEXED = Metric(Counter, "veery_search_indexed_tweets", "Tweets added to the search index.")
REBUILDING = Metric(
    Gauge,
    "veery_search_rebuilding",
    "1 while a partition's index lacks tweets that it is reading again.",
    "partition",
)
