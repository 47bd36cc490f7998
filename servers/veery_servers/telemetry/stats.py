"""Veery's own metrics. The mesh adds those of calls."""

from veery_mesh.metrics import Counter, Gauge, Histogram, Metric

CACHE_LOOKUPS = Metric(Counter, "veery_cache_lookups", "Keys asked of a cache.", "cache")
CACHE_MISSES = Metric(
    Counter, "veery_cache_misses", "Keys that a cache had to load; the rest were hits.", "cache"
)
COMMITS = Metric(Histogram, "veery_commit_seconds", "Time of each transaction that writes share.")
COMMITTED_WRITES = Metric(Counter, "veery_committed_writes", "Writes in those transactions.")
POOL_WAITS = Metric(Histogram, "veery_postgres_pool_wait_seconds", "Waits for a Postgres connection.")
OUTAGES = Metric(
    Counter, "veery_store_failures", "Failed calls to `postgres`, `redis`, `kafka` or `media`.", "store"
)
LOG_LAG = Metric(Gauge, "veery_log_lag_seconds", "Time since this process last reached the event log's head.")
FANOUT_LAG = Metric(
    Gauge, "veery_fanout_lag_events", "Events that the furthest behind bucket has yet to get."
)
DELIVERIES = Metric(Counter, "veery_fanout_deliveries", "Entries sent to timelines, cached or not.")
REBUILDS = Metric(
    Counter,
    "veery_timeline_rebuilds",
    "Rebuilds that were `done`, or `put_off` by the rate limit.",
    "outcome",
)
PULLS = Metric(Counter, "veery_timeline_pulls", "Home reads that had to pull every followed author.")
LOOP_LAG = Metric(Histogram, "veery_loop_lag_seconds", "How late the event loop runs a timer.")
