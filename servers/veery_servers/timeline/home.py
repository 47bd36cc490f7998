"""Reads home timelines: a checkpoint from Redis, plus the tail and the authors who are pulled.

Without a checkpoint that can be trusted, and below a checkpoint's floor, every followed author is
pulled instead. That gives the same entries and only costs more.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any

from veery_mesh import Unavailable
from veery_servers.checkpoints.store import WHOLE, Checkpoint
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.hydration.viewer import Relations
from veery_servers.node import Node
from veery_servers.ordered import newest
from veery_servers.storage.snowflake import NEWEST
from veery_servers.telemetry.stats import PULLS
from veery_servers.timeline.pulled import PulledAuthors
from veery_servers.timeline.rebuild import Rebuilder
from veery_servers.timeline.tail import AUTHOR, ID, Tail
from veery_servers.timeline.thunder import Thunder

# Ids, highest first, and whether the timeline ends with them.
Found = tuple[list[int], bool]


class HomeTimelines:
    def __init__(self, node: Node, thunder: Thunder, tail: Tail) -> None:
        self._node = node
        self._follower = node.follower
        self._thunder = thunder
        self._tail = tail
        self._pulled = PulledAuthors(node)
        self._rebuilder = Rebuilder(node)

    async def read(self, ranges: list[tuple[int, int, int]]) -> list[Found]:
        """Each range is a user, an id to stay below or 0, and a limit."""
        wanted = [(user_id, before or NEWEST, limit) for user_id, before, limit in ranges]
        checkpoints = await self._checkpoints(wanted)
        # After Redis: Fanout may have skipped an author who was marked as pulled only just now.
        await self._follower.confirm_or_degrade()
        await self._pulled.ready()
        relations = await self._node.caches.relations.get_many([user_id for user_id, _, _ in wanted])
        if checkpoints is None:
            pulls = (
                self._pull_all(related, *asked[1:]) for asked, related in zip(wanted, relations, strict=True)
            )
            return await asyncio.gather(*pulls)

        found: list[Found] = []
        unfinished: dict[int, Coroutine[Any, Any, Found]] = {}
        for index, (asked, related, checkpoint) in enumerate(
            zip(wanted, relations, checkpoints, strict=True)
        ):
            result = (
                self._merge(related, checkpoint, *asked) if checkpoint else self._rebuild(related, *asked)
            )
            if isinstance(result, tuple):
                found.append(result)
            else:
                found.append(([], False))
                unfinished[index] = result
        if unfinished:
            for index, result in zip(unfinished, await asyncio.gather(*unfinished.values()), strict=True):
                found[index] = result
        return found

    async def _checkpoints(self, wanted: list[tuple[int, int, int]]) -> list[Checkpoint | None] | None:
        """None if Redis is of no use."""
        if not (self._node.settings.fanout_limit and wanted):
            return None
        counts = [limit if before == NEWEST else WHOLE for _, before, limit in wanted]
        try:
            checkpoints = await self._node.checkpoints.read(
                [each[0] for each in wanted], counts, self._follower.position
            )
        except Unavailable:
            return None
        for position in map(Position.unpack, {each.position for each in checkpoints if each}):
            if not await self._follower.reach(position):
                # Redis has seen events that the log lacks: Postgres was restored from a copy.
                await log.end_epoch(self._node.db, position.epoch)
                return None
        return checkpoints

    def _merge(
        self, relations: Relations, checkpoint: Checkpoint, user_id: int, before: int, limit: int
    ) -> Found | Coroutine[Any, Any, Found]:
        """Gives the result if the checkpoint and the tail settle it, or else the work that remains."""
        undelivered = self._tail.undelivered(checkpoint.position)
        if undelivered is None:
            return self._pull_all(relations, before, limit)

        _, floor, follow_version, entries = checkpoint
        if before != NEWEST:
            entries = entries[: 2 * entries[::2].searchsorted(before)]
        entries = entries[-2 * limit :]
        if len(entries) == 2 * limit:
            floor = int(entries[0]) - 1
        # Even at the timeline's own version: a delivery can outlast the unfollow and the rebuild.
        stored = entries[-2::-2][relations.includes_each(entries[::-2].astype("i8"))]
        pulled, outdated = self._pulled.among(relations), 2 * len(stored) < len(entries)
        if follow_version != relations.versions[0]:
            newly_followed = relations.authors[relations.followed_at > follow_version].tolist()
            pulled = list({*pulled, *newly_followed})
            outdated |= bool(newly_followed)
        if outdated:
            self._rebuilder.start(user_id, relations)

        ids: list[int] = stored.tolist()
        if undelivered.size:
            news = undelivered[ID][relations.includes_each(undelivered[AUTHOR])].tolist()
            if news := [each for each in news if floor < each < before]:
                ids = newest(ids, news, limit)
        if pulled or (floor and not ids):
            return self._add_pulled(relations, ids, pulled, before, limit, floor)
        return ids, not floor and len(ids) < limit

    async def _add_pulled(
        self, relations: Relations, ids: list[int], pulled: list[int], before: int, limit: int, floor: int
    ) -> Found:
        if pulled and floor < before:
            ids = newest(ids, await self._thunder.pull(pulled, before, limit, floor), limit)
        if floor and not ids:
            return await self._pull_all(relations, before, limit)
        return ids, not floor and len(ids) < limit

    async def _rebuild(self, relations: Relations, user_id: int, before: int, limit: int) -> Found:
        rebuild = self._rebuilder.start(user_id, relations)
        if rebuild and (checkpoint := await asyncio.shield(rebuild)):
            result = self._merge(relations, checkpoint, user_id, before, limit)
            return result if isinstance(result, tuple) else await result
        return await self._pull_all(relations, before, limit)

    async def _pull_all(self, relations: Relations, before: int, limit: int) -> Found:
        PULLS.of().value += 1
        ids = await self._thunder.pull(relations.authors.tolist(), before, limit)
        return ids, len(ids) < limit
