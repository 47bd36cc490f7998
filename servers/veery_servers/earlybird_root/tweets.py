"""Searches for tweets: the partitions are the source of an ordinary page pipeline."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from veery.api.gizmoduck.v1.gizmoduck_pb2 import ResolveHandlesRequest
from veery.api.timeline.v1.timeline_pb2 import Slice
from veery_servers.earlybird_root import relevance
from veery_servers.earlybird_root.merging import Merged, look_up
from veery_servers.earlybird_root.scatter import Partitions
from veery_servers.earlybird_root.walk import Walk
from veery_servers.hydration.visibility import muted, unseen
from veery_servers.node import Node
from veery_servers.pages import pipeline
from veery_servers.pages.query import Query
from veery_servers.pages.selectors import in_order
from veery_servers.searching.operators import number

_MOST_ROUNDS = 25
# A round that ran out of time with nothing to show uses this much of its page's scan budget.
_EMPTY_ROUND = pipeline.SCAN_BUDGET // _MOST_ROUNDS


class TweetSearch:
    def __init__(self, node: Node, partitions: Partitions) -> None:
        self._node = node
        self._partitions = partitions
        self._product = pipeline.Product(
            "search", self._matches, {"visibility": unseen, "mutes": muted}, in_order
        )

    async def fill(self, walks: list[Walk]) -> None:
        if naming := [walk for walk in walks if walk.handles]:
            await self._resolve(naming)
        if ranked := [walk for walk in walks if walk.needs_ranking]:
            await self._rank(ranked)
        await pipeline.run(self._product, self._node.hydrator, list(walks))

    async def _resolve(self, walks: list[Walk]) -> None:
        """Digits that are no account's handle are an id."""
        handles = {handle for walk in walks for handle in walk.handles}
        ids = dict(
            (await self._node.peers.gizmoduck.ResolveHandles(ResolveHandlesRequest(handles=handles))).ids
        )
        for handle in handles - ids.keys():
            with suppress(ValueError):
                ids[handle] = number(handle)
        for walk in walks:
            walk.handles = {handle: ids.get(handle, 0) for handle in walk.handles}

    async def _rank(self, walks: list[Walk]) -> None:
        found = await asyncio.gather(*map(self._considered, walks))
        best = list(map(relevance.best, found))
        hydrated = await self._node.hydrator.hydrate([walk.viewer_id for walk in walks], best)
        for walk, merged, (viewer, candidates) in zip(walks, found, hydrated, strict=True):
            # Tokens carry them, so they are only what the viewer can see.
            walk.best = [each.entry.id for each in self._product.filter(viewer, candidates)]
            walk.needs_ranking, walk.degraded = False, merged.degraded

    async def _considered(self, walk: Walk) -> Merged:
        """The newest matches, over as many rounds as partitions that run out of time make it take."""
        found = Merged([], 0, False, [])
        for _ in range(_MOST_ROUNDS):
            lookup = walk.lookup(relevance.CONSIDERED - len(found.ids))
            lookup.before_id = found.floor
            (more,) = await look_up(self._partitions, [lookup])
            found = Merged(
                found.ids + more.ids, more.floor, found.degraded or more.degraded, found.runs + more.runs
            )
            if not found.floor or len(found.ids) == relevance.CONSIDERED:
                break
        return found

    async def _matches(self, wanted: list[tuple[Query, int]]) -> Sequence[Slice]:
        walks = cast("list[tuple[Walk, int]]", wanted)
        slices = [Slice(ids=walk.best_left()) for walk, _ in walks]
        asking = [
            (walk, limit, piece) for (walk, limit), piece in zip(walks, slices, strict=True) if not piece.ids
        ]
        lookups = [walk.lookup(limit + len(walk.best)) for walk, limit, _ in asking]
        found = await look_up(self._partitions, lookups) if lookups else []
        for (walk, _, piece), merged in zip(asking, found, strict=True):
            piece.ids.extend([id_ for id_ in merged.ids if id_ not in walk.best] if walk.best else merged.ids)
            piece.ended = not merged.floor
            walk.degraded |= merged.degraded
            if not piece.ids:
                walk.cursor, walk.scanned = -merged.floor, walk.scanned + _EMPTY_ROUND
        return slices
