-- Gizmoduck. A deleted account keeps its row in `users`, with no handle.
CREATE TABLE erasures (
    user_id bigint PRIMARY KEY,
    requested_ms bigint NOT NULL,
    finished_ms bigint NOT NULL,
    stage text NOT NULL,
    erased bigint NOT NULL,
    -- Until then, other replicas leave it to the one that took it.
    leased_until_ms bigint NOT NULL
);
CREATE INDEX erasures_unfinished ON erasures (leased_until_ms) WHERE finished_ms = 0;

-- A write that was checked before an account was deleted may commit after. It locks one of these rows,
-- and so finds the mark.
ALTER TABLE graph_nodes ADD erased boolean NOT NULL DEFAULT false;
ALTER TABLE authors ADD erased boolean NOT NULL DEFAULT false;
ALTER TABLE signallers ADD erased boolean NOT NULL DEFAULT false;

-- SocialGraph. Mutes and turned-off retweets, which have no row at the other end.
CREATE INDEX graph_edges_unmirrored ON graph_edges (other_id) WHERE relation IN (7, 8);
