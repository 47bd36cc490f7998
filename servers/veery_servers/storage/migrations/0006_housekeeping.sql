-- What housekeeping finds the expired rows by.
CREATE INDEX receipts_by_age ON receipts (created_ms);
CREATE INDEX tweets_deleted ON tweets (deleted_ms) WHERE state = 1;
ALTER TABLE log_epochs ADD ended_at timestamptz NOT NULL DEFAULT now();

-- Lets adjacent releases run together. A migration that older code can live with adds a row here:
-- its own version, and the lowest version that a release must know to go on serving.
CREATE TABLE compatible_schemas (
    version integer PRIMARY KEY,
    oldest_known integer NOT NULL
);
