-- Tweetypie. `name` is a hash of the id that an imported tweet had elsewhere, which may be a URL with
-- its author's handle in it. Like a purged tweet's row, it stays, so that no import adds the tweet again.
CREATE TABLE tweet_names (
    name text COLLATE "C" PRIMARY KEY,
    tweet_id bigint NOT NULL
);
