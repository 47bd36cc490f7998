"""Where walks are kept.

The pages that were served are in Postgres, and they alone keep a walk from repeating itself. A ranking
is in Redis only to save making it again.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from veery.api.home_mixer.v1.walks_pb2 import ServedPage, Snapshot, StoredPicks
from veery_mesh import Unavailable
from veery_servers.home_mixer.for_you.context import Pick
from veery_servers.home_mixer.for_you.place import LONGEST_WALK, WALK_MS, Place
from veery_servers.node import Node
from veery_servers.storage import snowflake

_SNAPSHOT_SECONDS = 30 * 60
_ID = np.dtype("<i8")
# Of other walks, no more than this is read back.
_MOST_PAGES, _MOST_TWEETS = 2_000, 20_000

_READ = f"""
SELECT (SELECT page FROM served_pages WHERE user_id = $1 AND walk_id = $2 AND shown = $3 AND size = $4),
       (SELECT string_agg(tweet_ids, '') FROM (
            SELECT tweet_ids FROM served_pages WHERE user_id = $1 AND walk_id = $2 LIMIT {LONGEST_WALK}
       ) own),
       (SELECT string_agg(tweet_ids, '') FROM (
            SELECT tweet_ids, sum(length(tweet_ids)) OVER (ORDER BY served_ms DESC ROWS UNBOUNDED PRECEDING)
            FROM served_pages WHERE user_id = $1 AND served_ms > $5
            ORDER BY served_ms DESC LIMIT {_MOST_PAGES}
       ) recent WHERE sum <= {_MOST_TWEETS * _ID.itemsize})"""

# A retry that races its first attempt is given the page that was stored first.
_WRITE = """
INSERT INTO served_pages AS stored VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (user_id, walk_id, shown, size) DO UPDATE SET served_ms = stored.served_ms RETURNING page"""

_FORGET = """
DELETE FROM served_pages WHERE served_ms <= (
    SELECT max(served_ms) FROM (
        SELECT served_ms FROM served_pages WHERE served_ms < $1 ORDER BY served_ms LIMIT 5000
    ) oldest
) RETURNING 1"""


def packed(picks: Sequence[Pick]) -> StoredPicks:
    numbers: dict[str, int] = {}
    sources = [numbers.setdefault(pick.source, len(numbers)) for pick in picks]
    return StoredPicks(ids=[pick.tweet_id for pick in picks], sources=sources, source_names=numbers)


def unpacked(picks: StoredPicks, part: slice = slice(None)) -> list[Pick]:
    return list(map(Pick, picks.ids[part], map(picks.source_names.__getitem__, picks.sources[part])))


class ServedPages:
    def __init__(self, node: Node) -> None:
        self._db = node.db
        self._counts_for_ms = round(node.settings.served_hours * 3_600_000)

    async def read(
        self, viewer_id: int, place: Place, size: int, now_ms: int
    ) -> tuple[ServedPage | None, set[int]]:
        """The page at this place, if it has been served, and the tweets that have been."""
        key = viewer_id, place.walk_id, place.shown, size
        ((page, own, recent),) = await self._db.fetch(_READ, *key, now_ms - self._counts_for_ms)
        served = np.frombuffer((own or b"") + (recent or b""), _ID)
        return ServedPage.FromString(page) if page else None, set(served.tolist())

    async def write(
        self, viewer_id: int, place: Place, size: int, now_ms: int, page: ServedPage
    ) -> ServedPage:
        key = viewer_id, place.walk_id, place.shown, size
        ids = np.array(page.picks.ids[:], _ID).tobytes()
        ((stored,),) = await self._db.fetch(_WRITE, *key, now_ms, ids, page.SerializeToString())
        return ServedPage.FromString(stored)

    async def forget_some(self) -> int:
        return len(await self._db.fetch(_FORGET, snowflake.now_ms() - max(self._counts_for_ms, WALK_MS)))


class Snapshots:
    """One for each viewer, so that Redis holds no more however often they start again."""

    def __init__(self, node: Node) -> None:
        self._run = node.checkpoints.scripts.run

    async def read(self, viewer_id: int, snapshot_id: int) -> Snapshot | None:
        if not snapshot_id:
            return None
        with suppress(Unavailable):
            snapshot = Snapshot.FromString(await self._run("get", [_key(viewer_id)]) or b"")
            if snapshot.id == snapshot_id:
                return snapshot
        return None

    async def write(self, viewer_id: int, snapshot: Snapshot) -> None:
        with suppress(Unavailable):
            await self._run("put", [_key(viewer_id)], [snapshot.SerializeToString(), _SNAPSHOT_SECONDS])

    async def forget(self, viewer_id: int) -> None:
        await self._run("delete", [_key(viewer_id)])


def _key(viewer_id: int) -> bytes:
    return b"veery:for_you:%d" % viewer_id
