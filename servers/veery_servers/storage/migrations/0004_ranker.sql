-- Ranker.

-- A user's row here is locked by every change to their signals.
CREATE TABLE signallers (
    id bigint PRIMARY KEY,
    version bigint NOT NULL
) WITH (fillfactor = 50);

-- `kind` is the API's SignalKind.
CREATE TABLE signals (
    user_id bigint NOT NULL,
    tweet_id bigint NOT NULL,
    kind smallint NOT NULL,
    author_id bigint NOT NULL,
    at_ms bigint NOT NULL,
    dwell_ms integer NOT NULL,
    PRIMARY KEY (user_id, tweet_id, kind)
);
CREATE INDEX signals_by_tweet ON signals (tweet_id, user_id, kind);
-- "Show less" and reports.
CREATE INDEX signals_against ON signals (user_id, at_ms) WHERE kind IN (4, 5);

-- One row. `listed` is a serialised ListPromotionsResponse.
CREATE TABLE promotions (
    id bigint PRIMARY KEY,
    listed bytea NOT NULL
);

-- One row, which names the upload that serves.
CREATE TABLE models (
    id bigint PRIMARY KEY,
    upload_id bigint NOT NULL,
    version bigint NOT NULL
);

CREATE TABLE model_parts (
    upload_id bigint NOT NULL,
    part integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (upload_id, part)
);

-- Home-Mixer.

-- The pages of For You. `shown` counts the walk's earlier items, and `size` is what was asked for.
CREATE TABLE served_pages (
    user_id bigint NOT NULL,
    walk_id bigint NOT NULL,
    shown integer NOT NULL,
    size integer NOT NULL,
    served_ms bigint NOT NULL,
    -- Little-endian ids, eight bytes each.
    tweet_ids bytea NOT NULL,
    -- A serialised ServedPage.
    page bytea NOT NULL,
    PRIMARY KEY (user_id, walk_id, shown, size)
);
CREATE INDEX served_pages_by_user ON served_pages (user_id, served_ms);
CREATE INDEX served_pages_by_age ON served_pages (served_ms);

-- Tweetypie.

CREATE INDEX likes_by_tweet ON engagements (tweet_id, user_id) WHERE liked;
