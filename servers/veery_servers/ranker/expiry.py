"""Removes the signals that neither the engine, training nor a filter reads any more."""

from veery.api.ranker.v1.ranker_pb2 import SIGNAL_KIND_REPORT, SIGNAL_KIND_SHOW_LESS
from veery_servers.node import Node
from veery_servers.ranker import queries
from veery_servers.ranker.reader import ROWS_AT_ONCE, history_floor
from veery_servers.ranker.tables import SIGNALS

# A complaint counts against the author long after its tweet, and a promoted tweet has no age limit.
_EXPIRED = f"""
SELECT user_id, tweet_id, kind FROM signals
WHERE tweet_id <= $1 AND tweet_id <> ALL($2) AND kind NOT IN ({SIGNAL_KIND_SHOW_LESS}, {SIGNAL_KIND_REPORT})
ORDER BY tweet_id LIMIT {ROWS_AT_ONCE}"""


async def expire_some(node: Node) -> int:
    promoted = [each.tweet_id for each in (await queries.promotions(node.db)).promotions]
    expired = await node.db.fetch(_EXPIRED, history_floor(node.settings), promoted)
    await SIGNALS.delete(node.db, list(map(tuple, expired)))
    return len(expired)
