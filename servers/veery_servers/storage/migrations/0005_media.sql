-- Media.

CREATE TABLE media (
    id bigint PRIMARY KEY,
    user_id bigint NOT NULL,
    -- Signs its links.
    secret bytea NOT NULL,
    alt_text text NOT NULL,
    -- As declared, and then as found in the first chunk.
    content_type text NOT NULL,
    declared_size bigint NOT NULL,
    -- 0 once it is known to be posted and its chunks are gone.
    expires_ms bigint NOT NULL,
    received bigint NOT NULL,
    -- Of each chunk, joined.
    digests bytea NOT NULL,
    -- A serialised Media message; empty until the upload is finished.
    description bytea NOT NULL,
    thumbnail_size bigint NOT NULL,
    -- Tweetypie's answer, once there is one.
    tweet_id bigint NOT NULL
);
CREATE INDEX media_expiring ON media (expires_ms) WHERE expires_ms > 0;
CREATE INDEX media_of_user ON media (user_id, id);

-- Tweetypie.

CREATE TABLE attachments (
    media_id bigint PRIMARY KEY,
    tweet_id bigint NOT NULL
);

-- What Media has yet to erase.
CREATE TABLE purged_media (
    media_id bigint PRIMARY KEY,
    tweet_id bigint NOT NULL
);
