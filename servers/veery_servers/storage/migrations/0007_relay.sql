-- How far the log has been relayed to each Kafka topic, and which process relays it. It is kept here
-- so that a restore takes it back with the log.
CREATE TABLE log_relays (
    topic text PRIMARY KEY,
    offsets bigint[] NOT NULL,
    holder bigint NOT NULL,
    leased_until timestamptz NOT NULL
);
