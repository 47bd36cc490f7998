"""The metrics of relaying the log through Kafka."""

from veery_mesh.metrics import Counter, Gauge, Metric

RELAY_LAG = Metric(
    Gauge, "veery_kafka_relay_lag_events", "Events that this process, as the relay, has yet to publish."
)
RELAYED_READS = Metric(Counter, "veery_kafka_events_read", "Events taken from Kafka instead of Postgres.")
