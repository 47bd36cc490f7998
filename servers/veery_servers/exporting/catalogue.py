"""What becomes of each table in an export. A table that is not named here stops it."""

from typing import Any

from veery_servers.socialgraph import recount as graph
from veery_servers.socialgraph import tables as edges
from veery_servers.tweetypie import recount as tweets

#: Raise it when an earlier Veery would misread an export.
VERSION = 1

_OWN, _OF_OWN_TWEETS = "user_id = {user}", "tweet_id = ANY({tweets})"

#: Each table, and which of its rows a one-user export has. `accounts` are the user and those that the
#: user can list; who has blocked or muted the user is those others' secret.
EXPORTED = {
    "users": "id = ANY({accounts})",
    "user_names": "user_id = ANY({accounts}) AND (user_id = {user} OR name LIKE '@%')",
    "name_endings": "user_id = ANY({accounts})",
    "erasures": "false",
    "graph_edges": f"""
        user_id = {{user}} AND relation <> {edges.BLOCKED_BY}
        OR user_id = ANY({{accounts}}) AND other_id = {{user}}
            AND relation NOT IN ({edges.BLOCKING}, {edges.MUTING}, {edges.RETWEETS_OFF})""",
    "muted_words": _OWN,
    "tweets": "id = ANY({tweets})",
    "tweet_extras": _OF_OWN_TWEETS,
    "tweet_versions": _OF_OWN_TWEETS,
    "tweet_names": _OF_OWN_TWEETS,
    "entries": "author_id = {user}",
    "replies": _OF_OWN_TWEETS,
    "mentions": _OF_OWN_TWEETS,
    "engagements": _OWN,
    "media": _OWN,
    "attachments": _OF_OWN_TWEETS,
    "purged_media": "false",
    "signals": _OWN,
    "served_pages": "false",
    "promotions": "false",
    "models": "false",
    "model_parts": "false",
}

#: What every export keeps to.
ALWAYS = {"media": "description <> ''"}

#: What a one-user export has in place of a column.
WITHHELD = {
    ("users", "external_id"): "CASE id WHEN {user} THEN external_id ELSE '' END",
    ("media", "secret"): "''::bytea",
}


def _sums(columns: tuple[str, ...]) -> str:
    return ", ".join(f"sum({column})" for column in columns)


#: Tables that an import makes from the exported ones, and how.
DERIVED = {
    "graph_nodes": f"""
        (id, {", ".join(graph.COLUMNS)}, pulled, relations_version, followers_version)
        SELECT id, {_sums(graph.COLUMNS)}, false, max(version), 1 FROM ({graph.COUNTED}) c GROUP BY id""",
    "tweet_counts": f"""
        (tweet_id, {", ".join(tweets.COLUMNS)}, version)
        SELECT id, {_sums(tweets.COLUMNS)}, 1 FROM ({tweets.COUNTED}) c GROUP BY id""",
    "authors": """
        (id, entries_version, engagements_version)
        SELECT id, 1, 1 FROM (SELECT author_id id FROM entries UNION SELECT user_id FROM engagements) a""",
    "signallers": "(id, version) SELECT DISTINCT user_id, 1 FROM signals",
}

#: An instance's own workings, which hold nothing that users stored.
LEFT_OUT = {
    *("keyring", "revocations", "receipts", "snowflake_workers", "migrations", "compatible_schemas"),
    *("log_state", "log_heads", "log_records", "log_epochs", "log_relays"),
}

_COLUMNS = """
SELECT relname, attname, atttypid::regtype::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'p')
    AND attnum > 0 AND NOT attisdropped
ORDER BY attnum"""


class Refusal(Exception):
    """Its message is one line, with the fix."""


async def columns_of(connection: Any) -> dict[str, dict[str, str]]:
    """Each table's columns, with their types."""
    found: dict[str, dict[str, str]] = {}
    for table, column, kind in await connection.fetch(_COLUMNS):
        found.setdefault(table, {})[column] = kind
    if not found:
        raise Refusal("the database has no Veery in it: check VEERY_POSTGRES_URL")
    if differing := found.keys() ^ {*EXPORTED, *DERIVED, *LEFT_OUT}:
        raise Refusal(
            f"the database and this Veery differ in table {min(differing)}: use the servers' release"
        )
    return found
