"""The mesh's metrics."""

from veery_mesh.metrics import Counter, Gauge, Histogram, Metric

SERVED = Metric(
    Histogram, "mesh_server_seconds", "Time in the handler; its count is the calls served.", "method"
)
SERVER_ERRORS = Metric(Counter, "mesh_server_errors", "Calls answered with an error.", "method", "code")
SHED = Metric(
    Counter, "mesh_server_shed", "Calls refused unworked: `limit`, `queued` or `expired`.", "method", "why"
)
LIMIT = Metric(
    Gauge, "mesh_server_concurrency_limit", "The lowest limit on calls at once that is in force.", "method"
)
STREAMS = Metric(Gauge, "mesh_server_streams", "Open streams.")
IN_FLIGHT = Metric(Gauge, "mesh_server_in_flight", "Calls being handled.", "method")

CALLED = Metric(
    Histogram, "mesh_client_seconds", "Time of calls to other processes, retries included.", "method"
)
CLIENT_ERRORS = Metric(Counter, "mesh_client_errors", "Calls that failed for good.", "method", "code")
RETRIES = Metric(Counter, "mesh_client_retries", "Attempts after the first.", "method")
RETRIES_DENIED = Metric(Counter, "mesh_client_retries_denied", "Retries that the budget refused.", "method")
BACKUPS = Metric(Counter, "mesh_client_backups", "Backup requests sent.", "method")
RETRY_BUDGET = Metric(Gauge, "mesh_client_retry_budget", "Retries that the budget has left.", "service")
