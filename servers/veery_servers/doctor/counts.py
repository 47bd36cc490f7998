"""Stored counts against the rows that they count.

One statement reads both, so what it finds is no write that is under way. A write changes both alike, so
the difference is still the same when the repair adds it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from veery.api.events.v1.events_pb2 import KIND_TWEET_COUNTS_CHANGED, Event
from veery_servers.doctor.graph import revise_node
from veery_servers.doctor.visit import Visit, lasting
from veery_servers.socialgraph import recount as graph
from veery_servers.socialgraph.tables import NODES
from veery_servers.storage.rows import Rows
from veery_servers.storage.table import Table
from veery_servers.storage.transaction import Transaction
from veery_servers.tweetypie import recount as tweets
from veery_servers.tweetypie.tables import COUNTS, CountsRow

_FOUND_AT_ONCE = 200_000
_MENDED_AT_ONCE = 500


@dataclass(frozen=True)
class _Counts:
    noun: str
    table: Table[Any]
    columns: Sequence[str]
    counted: str
    # A table, with its key as `id`.
    stored: str
    revise: Callable[[Any], list[Event]]

    @property
    def differences(self) -> str:
        sums = [f"sum({column})::bigint" for column in self.columns]
        return f"""
SELECT id, {", ".join(sums)} FROM (
    SELECT id, {", ".join(self.columns)} FROM ({self.counted}) counted
    UNION ALL SELECT id, {", ".join(f"-{column}" for column in self.columns)} FROM {self.stored}
) both_sides WHERE id > $1 GROUP BY id HAVING {" OR ".join(f"{each} <> 0" for each in sums)}
ORDER BY id LIMIT {_FOUND_AT_ONCE}"""

    async def add(self, faults: list[Any], transaction: Transaction) -> list[Event]:
        rows, events = Rows(transaction, self.table), []
        await rows.load([fault[0] for fault in faults], lock=True)
        for key, *lacking in faults:
            row = rows.edit(key)
            for column, more in zip(self.columns, lacking, strict=True):
                setattr(row, column, getattr(row, column) + more)
            events += self.revise(row)
        await rows.save()
        return events


async def check_accounts(visit: Visit) -> int:
    return await _check(
        visit, _Counts("user", NODES, graph.COLUMNS, graph.COUNTED, "graph_nodes", revise_node)
    )


async def check_tweets(visit: Visit) -> int:
    stored = "(SELECT tweet_id id, * FROM tweet_counts) stored"
    return await _check(
        visit, _Counts("tweet", COUNTS, tweets.COLUMNS, tweets.COUNTED, stored, _revise_counts)
    )


async def _check(visit: Visit, counts: _Counts) -> int:
    count, after = 0, 0
    while True:
        look = partial(visit.scan, counts.differences, after)
        found = await look()
        # Shards have no snapshot in common.
        faults = await lasting(found, look) if visit.db.sharded else found
        for key, *lacking in faults:
            wrong = (f"{name} {-more:+,}" for name, more in zip(counts.columns, lacking, strict=True) if more)
            visit.tell(f"{counts.noun} {key} is off by {', '.join(wrong)}")
        for at in range(0, len(faults) if visit.repairs else 0, _MENDED_AT_ONCE):
            await visit.mend(partial(counts.add, faults[at : at + _MENDED_AT_ONCE]))
        count += len(faults)
        if len(found) < _FOUND_AT_ONCE:
            return count
        after = found[-1][0]


def _revise_counts(row: CountsRow) -> list[Event]:
    row.version += 1
    return [Event(kind=KIND_TWEET_COUNTS_CHANGED, tweet_id=row.tweet_id, version=row.version)]
