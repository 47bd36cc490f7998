"""Housekeeping's metrics."""

from veery_mesh.metrics import Counter, Gauge, Metric

REMOVED = Metric(
    Counter,
    "veery_housekeeping_removed",
    "What has expired: `log_records`, `log_epochs`, `request_ids`, `deleted_tweets`, `served_pages` and "
    "`signals`.",
    "chore",
)
FAILURES = Metric(Counter, "veery_housekeeping_failures", "Rounds that an error cut short.", "chore")
BEHIND = Metric(
    Gauge, "veery_housekeeping_behind_seconds", "Time since this process last found nothing left.", "chore"
)
