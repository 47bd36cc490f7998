-- What housekeeping finds the expired rows by.
CREATE INDEX receipts_by_age ON receipts (created_ms);
CREATE INDEX tweets_deleted ON tweets (deleted_ms) WHERE state = 1;
ALTER TABLE log_epochs ADD ended_at timestamptz NOT NULL DEFAULT now();
