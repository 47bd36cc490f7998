-- Each table belongs to one server or library, and no query joins across owners. Tweets are keyed
-- by tweet id and the rest by user id, so that the tables can be sharded by their first column.
-- Times are Unix milliseconds. No column is nullable: 0 and '' mean "none".

-- The event log.

CREATE TABLE log_state (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    epoch bigint NOT NULL,
    -- Which database, on which branch of its history, the epoch was made for.
    lineage text NOT NULL,
    -- Change it only while every server is stopped.
    lease_ms integer NOT NULL CHECK (lease_ms >= 0)
);
INSERT INTO log_state (epoch, lineage, lease_ms) VALUES (0, '', 5);

CREATE TABLE log_heads (
    partition smallint PRIMARY KEY,
    head bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO log_heads (partition) SELECT generate_series(0, 7);

CREATE TABLE log_records (
    partition smallint NOT NULL,
    -- Offsets count events, and a record holds up to 1,000 of one commit.
    last_offset bigint NOT NULL,
    size integer NOT NULL,
    imported boolean NOT NULL,
    appended_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    events bytea NOT NULL,
    PRIMARY KEY (partition, last_offset)
);

CREATE TABLE receipts (
    user_id bigint NOT NULL,
    request_id bytea NOT NULL,
    fingerprint bytea NOT NULL,
    result bytea NOT NULL,
    created_ms bigint NOT NULL,
    PRIMARY KEY (user_id, request_id)
);
-- Erasure finds an account's sign-up by the id that its result begins with.
CREATE INDEX receipts_of_sign_ups ON receipts (substring(result FOR 10)) WHERE user_id = 0;

CREATE TABLE snowflake_workers (
    id smallint PRIMARY KEY,
    leased_until_ms bigint NOT NULL DEFAULT 0
);
INSERT INTO snowflake_workers (id) SELECT generate_series(0, 1023);

-- Gizmoduck.

CREATE TABLE users (
    id bigint PRIMARY KEY,
    handle text NOT NULL,
    display_name text NOT NULL,
    external_id text NOT NULL,
    protected boolean NOT NULL,
    suspended boolean NOT NULL,
    created_ms bigint NOT NULL,
    version bigint NOT NULL
);

-- '@' and a handle in lower case, or '#' and an external id.
CREATE TABLE user_names (
    name text COLLATE "C" PRIMARY KEY,
    user_id bigint NOT NULL
);

-- One row. `keys` is a serialised Keyring message, with the private keys.
CREATE TABLE keyring (
    id bigint PRIMARY KEY,
    keys bytea NOT NULL
);

-- `revocations` is a serialised Revocations message. User 0 stands for service tokens.
CREATE TABLE revocations (
    user_id bigint PRIMARY KEY,
    revocations bytea NOT NULL
);

-- SocialGraph.

CREATE TABLE graph_nodes (
    id bigint PRIMARY KEY,
    followers bigint NOT NULL,
    following bigint NOT NULL,
    requesting bigint NOT NULL,
    blocking bigint NOT NULL,
    muted_words bigint NOT NULL,
    pulled boolean NOT NULL,
    relations_version bigint NOT NULL,
    followers_version bigint NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX graph_nodes_pulled ON graph_nodes (id) WHERE pulled;

-- Follows, requests and blocks have a row at each end. `relation` is the API's Relation.
CREATE TABLE graph_edges (
    user_id bigint NOT NULL,
    relation smallint NOT NULL,
    other_id bigint NOT NULL,
    -- Of a follow: the follower's relations version that added it.
    -- Of a request: the version of the account that was protected.
    version bigint NOT NULL,
    PRIMARY KEY (user_id, relation, other_id)
);

CREATE TABLE muted_words (
    user_id bigint NOT NULL,
    word text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, word)
);

-- Tweetypie.

CREATE TABLE tweets (
    id bigint PRIMARY KEY,
    author_id bigint NOT NULL,
    created_ms bigint NOT NULL,
    text text NOT NULL,
    reply_to_id bigint NOT NULL,
    reply_to_author_id bigint NOT NULL,
    conversation_id bigint NOT NULL,
    quoted_id bigint NOT NULL,
    quoted_author_id bigint NOT NULL,
    retweet_of_id bigint NOT NULL,
    -- 0 live, 1 deleted, 2 purged.
    state smallint NOT NULL,
    deleted_ms bigint NOT NULL,
    -- The text's version, and the row's.
    version integer NOT NULL,
    revision bigint NOT NULL,
    -- A hash of the row that an import made this from, by which it knows the row again.
    import_key bigint NOT NULL
);

-- Fields that most tweets lack, as a serialised Tweet message: a new one needs no migration.
CREATE TABLE tweet_extras (
    tweet_id bigint PRIMARY KEY,
    fields bytea NOT NULL
);

-- Texts that edits have replaced.
CREATE TABLE tweet_versions (
    tweet_id bigint NOT NULL,
    version integer NOT NULL,
    text text NOT NULL,
    written_ms bigint NOT NULL,
    PRIMARY KEY (tweet_id, version)
);

CREATE TABLE tweet_counts (
    tweet_id bigint PRIMARY KEY,
    likes bigint NOT NULL,
    retweets bigint NOT NULL,
    replies bigint NOT NULL,
    quotes bigint NOT NULL,
    version bigint NOT NULL
) WITH (fillfactor = 80);

CREATE TABLE replies (
    conversation_id bigint NOT NULL,
    tweet_id bigint NOT NULL,
    PRIMARY KEY (conversation_id, tweet_id)
);

-- A user's row here is locked by every change to their tweets, likes and retweets.
CREATE TABLE authors (
    id bigint PRIMARY KEY,
    entries_version bigint NOT NULL,
    engagements_version bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE entries (
    author_id bigint NOT NULL,
    tweet_id bigint NOT NULL,
    PRIMARY KEY (author_id, tweet_id)
);

CREATE TABLE mentions (
    user_id bigint NOT NULL,
    tweet_id bigint NOT NULL,
    PRIMARY KEY (user_id, tweet_id)
);

CREATE TABLE engagements (
    user_id bigint NOT NULL,
    tweet_id bigint NOT NULL,
    liked boolean NOT NULL,
    liked_ms bigint NOT NULL,
    retweet_id bigint NOT NULL,
    PRIMARY KEY (user_id, tweet_id)
);
