-- Gizmoduck: a folded display name from one of its words on, for searches by prefix.
CREATE TABLE name_endings (
    name text COLLATE "C" NOT NULL,
    user_id bigint NOT NULL,
    PRIMARY KEY (name, user_id)
);
