"""Ranker's reads of its own tables, and the parts of uploaded models."""

from collections.abc import Sequence
from typing import Any

from veery.api.ranker.v1 import ranker_pb2 as pb
from veery_servers.ranker.draft import current_promotions
from veery_servers.ranker.tables import MODELS, ONLY, PROMOTIONS
from veery_servers.storage.database import Database

_MOST_SEEN, _MOST_DISLIKED = 20_000, 1_000
_MODEL_SECONDS = 30.0

# One statement, so that the version and the rows come from one snapshot.
_FEEDBACK = f"""
SELECT version, ARRAY(
    SELECT DISTINCT tweet_id FROM signals WHERE user_id = $1 ORDER BY tweet_id DESC LIMIT {_MOST_SEEN}
), ARRAY(
    SELECT ARRAY[author_id, at_ms] FROM signals
    WHERE user_id = $1 AND kind IN ({pb.SIGNAL_KIND_SHOW_LESS}, {pb.SIGNAL_KIND_REPORT})
    ORDER BY at_ms DESC LIMIT {_MOST_DISLIKED}
)
FROM signallers WHERE id = $1"""

_SIGNALS = """
SELECT array_agg(tweet_id), array_agg(user_id), array_agg(kind), array_agg(author_id), array_agg(at_ms),
       array_agg(dwell_ms)
FROM ({}) s"""
_LIST_SIGNALS = _SIGNALS.format(
    "SELECT * FROM signals WHERE (tweet_id, user_id, kind) < ($1, $2, $3) AND tweet_id > $4 "
    "ORDER BY tweet_id DESC, user_id DESC, kind DESC LIMIT $5"
)
_PAIRS = "unnest($1::bigint[], $2::bigint[])"
# Planned while the table was small, `IN` would read all of it. OFFSET keeps this from becoming such a join.
_LOAD_SIGNALS = _SIGNALS.format(f"""
SELECT found.* FROM (SELECT DISTINCT * FROM {_PAIRS} k (user_id, tweet_id)) k,
LATERAL (SELECT * FROM signals WHERE (user_id, tweet_id) = (k.user_id, k.tweet_id) OFFSET 0) found""")
_LOAD_SIGNALS_SHARDED = _SIGNALS.format(
    f"SELECT * FROM signals WHERE (user_id, tweet_id) IN (SELECT * FROM {_PAIRS})"
)

_PARTS = "SELECT content FROM model_parts WHERE upload_id = $1 ORDER BY part"
_ADD_PART = "INSERT INTO model_parts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"


async def feedback(db: Database, user_id: int) -> pb.LoadFeedbackResponse:
    found = await db.fetch(_FEEDBACK, user_id)
    version, seen, disliked = found[0] if found else (0, [], [])
    return pb.LoadFeedbackResponse(version=version, seen_ids=seen, disliked_ms=dict(reversed(disliked)))


async def list_signals(db: Database, before: Sequence[int], above_id: int, limit: int) -> list[Any]:
    """Columns of tweet, user, kind, author, time and dwell, falling by the first three."""
    return [column or [] for column in (await db.fetch(_LIST_SIGNALS, *before, above_id, limit))[0]]


async def load_signals(db: Database, user_ids: Sequence[int], tweet_ids: Sequence[int]) -> list[Any]:
    query = _LOAD_SIGNALS_SHARDED if db.sharded else _LOAD_SIGNALS
    return [column or [] for column in (await db.fetch(query, user_ids, tweet_ids))[0]]


async def promotions(db: Database) -> pb.ListPromotionsResponse:
    rows = await PROMOTIONS.select(db, [ONLY])
    return current_promotions(rows[0].listed if rows else b"")


async def serving_models(db: Database) -> tuple[int, bytes]:
    """Their version and bytes, or 0 and none."""
    for row in await MODELS.select(db, [ONLY]):
        return row.version, await upload(db, row.upload_id)
    return 0, b""


async def upload(db: Database, upload_id: int) -> bytes:
    return b"".join([content for (content,) in await db.fetch(_PARTS, upload_id, timeout=_MODEL_SECONDS)])


async def add_part(db: Database, upload_id: int, part: int, content: bytes) -> None:
    await db.fetch(_ADD_PART, upload_id, part, content, timeout=_MODEL_SECONDS)
