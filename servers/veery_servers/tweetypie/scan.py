"""Reads tweets in bulk, as columns: a message for each would cost more than indexing it does."""

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery_servers.inputs import limits
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import NEWEST
from veery_servers.tweetypie.tables import LIVE, WITH_COUNTS, WITH_EXTRAS, joining

_MOST_TEXT_BYTES = 1_000_000

_CONTENT = f"$3 AND t.state = {LIVE}"
_COLUMNS = {
    "ids": "t.id",
    "author_ids": "t.author_id",
    "created_ms": "t.created_ms",
    "deleted": f"t.state <> {LIVE}",
    "retweet_of_ids": "t.retweet_of_id",
    "reply_to_ids": "t.reply_to_id",
    "reply_to_author_ids": "t.reply_to_author_id",
    "conversation_ids": "t.conversation_id",
    "quoted_ids": "t.quoted_id",
    "revisions": "t.revision",
    "likes": "coalesce(c.likes, 0)",
    "counts_versions": "coalesce(c.version, 0)",
    "texts": f"CASE WHEN {_CONTENT} THEN t.text ELSE '' END",
    "extras": f"coalesce(CASE WHEN {_CONTENT} THEN e.fields END, '')",
}


def _statement(condition: str) -> str:
    return f"""
WITH found AS (
    SELECT {", ".join(f"{value} AS {name}" for name, value in _COLUMNS.items())}
    FROM tweets t {WITH_COUNTS} {WITH_EXTRAS}
    WHERE t.id < $1 {condition} ORDER BY t.id DESC LIMIT $2
), weighed AS (SELECT *, sum(octet_length(texts) + octet_length(extras)) OVER (ORDER BY ids DESC) FROM found)
SELECT max(sum) >= {_MOST_TEXT_BYTES}, {", ".join(f"array_agg({name})" for name in _COLUMNS)}
FROM weighed WHERE sum - octet_length(texts) - octet_length(extras) < {_MOST_TEXT_BYTES}"""


_BY_RANGE, _BY_IDS = joining(_statement("")), joining(_statement("AND t.id = ANY($4)"))


async def scan(db: Database, request: pb.ScanTweetsRequest) -> pb.ScanTweetsResponse:
    arguments = request.before_id or NEWEST, limits.row_limit(request.limit), request.with_content
    ((is_heavy, *columns),) = await (
        db.fetch(_BY_IDS[db.sharded], *arguments, request.ids[:])
        if request.ids
        else db.fetch(_BY_RANGE[db.sharded], *arguments)
    )
    response = pb.ScanTweetsResponse(**dict(zip(_COLUMNS, columns, strict=True)))
    if is_heavy or len(response.ids) == request.limit:
        response.next_before_id = response.ids[-1]
    return response
