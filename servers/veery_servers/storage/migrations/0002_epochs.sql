-- Which start of Postgres the epoch was made for.
ALTER TABLE log_state ADD run text NOT NULL DEFAULT '';

-- The epochs that ended with a restart, and the offset that each partition had reached.
CREATE TABLE log_epochs (
    epoch bigint PRIMARY KEY,
    heads bigint[] NOT NULL
);
