"""Counts from the edges that their actors hold. It reads whole tables, and joins none."""

from veery_servers.socialgraph.tables import BLOCKING, FOLLOWING, REQUESTING

COLUMNS = ("followers", "following", "requesting", "blocking", "muted_words")

#: A row for each thing that is counted: the account's `id`, and what it adds to each of the columns.
#: Every account that has an edge has one. `version` is that of the account's relations, or lower.
COUNTED = f"""
SELECT user_id id, 0 followers, (relation = {FOLLOWING})::int AS following,
       (relation = {REQUESTING})::int requesting, (relation = {BLOCKING})::int blocking, 0 muted_words,
       CASE relation WHEN {FOLLOWING} THEN version ELSE 1 END AS version
FROM graph_edges
UNION ALL SELECT other_id, 1, 0, 0, 0, 0, 1 FROM graph_edges WHERE relation = {FOLLOWING}
UNION ALL SELECT user_id, 0, 0, 0, 0, 1, 1 FROM muted_words"""
