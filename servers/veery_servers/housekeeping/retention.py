"""The chores of the tables that all writers share: the event log, and the receipts of request ids."""

from functools import partial

from veery_servers.housekeeping.rounds import Chore
from veery_servers.node import Node

NOW_MS = "(extract(epoch FROM now()) * 1000)::bigint"

_RECORDS_AT_ONCE = 1_000
_RECEIPTS_AT_ONCE = 10_000
_BATCH_SECONDS = 20.0
# A receipt has its writer's time, and that clock may be slow.
_SLACK_MS = 600_000
# A token of a forgotten epoch is told that the database was restored, which is not quite why it is refused.
_EPOCH_SLACK_HOURS = 90 * 24

# Only ever a partition's beginning, so that what is left has no gap.
_TRIM_LOG = f"""
DELETE FROM log_records WHERE partition = $1 AND last_offset <= (
    SELECT max(last_offset) FROM (
        SELECT last_offset, appended_at FROM log_records WHERE partition = $1
        ORDER BY last_offset LIMIT {_RECORDS_AT_ONCE}
    ) oldest WHERE appended_at < now() - make_interval(hours => $2)
) RETURNING 1"""

_FORGET_EPOCHS = "DELETE FROM log_epochs WHERE ended_at < now() - make_interval(hours => $1) RETURNING 1"

# By age and not by key: an id that has just expired may be in use again.
_EXPIRE_RECEIPTS = f"""
DELETE FROM receipts WHERE created_ms <= (
    SELECT max(created_ms) FROM (
        SELECT created_ms FROM receipts WHERE created_ms < {NOW_MS} - $1
        ORDER BY created_ms LIMIT {_RECEIPTS_AT_ONCE}
    ) oldest
) RETURNING 1"""


def chores(node: Node) -> dict[str, Chore]:
    hours = node.settings.log_retention_hours

    async def delete(statement: str, *args: int) -> int:
        return len(await node.db.fetch(statement, *args, timeout=_BATCH_SECONDS))

    async def trim_log() -> int:
        partitions = range(len(node.follower.position.offsets))
        return sum([await delete(_TRIM_LOG, partition, hours) for partition in partitions])

    return {
        "log_records": trim_log,
        "log_epochs": partial(delete, _FORGET_EPOCHS, hours + _EPOCH_SLACK_HOURS),
        "request_ids": partial(
            delete, _EXPIRE_RECEIPTS, node.settings.request_id_hours * 3_600_000 + _SLACK_MS
        ),
    }
