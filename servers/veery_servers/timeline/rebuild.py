"""Rebuilds cached timelines from Postgres: once however many ask, and at a bounded rate."""

import asyncio
from time import monotonic

import numpy as np

from veery.api.tweetypie.v1.tweetypie_pb2 import ListEntriesRequest
from veery_mesh import Unavailable, detach, span
from veery_servers.checkpoints.store import STORED, Checkpoint
from veery_servers.hydration.viewer import Relations
from veery_servers.node import Node
from veery_servers.telemetry.stats import REBUILDS

# A read that would wait longer for its turn is pulled instead, and a later one rebuilds.
_LONGEST_WAIT_SECONDS = 0.1
_AT_ONCE = 4
_MOST_WAITING = 64


class Rebuilder:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._store = node.checkpoints
        self._running: dict[int, asyncio.Task[Checkpoint | None]] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._next_turn = 0.0

    def start(self, user_id: int, relations: Relations) -> asyncio.Task[Checkpoint | None] | None:
        """Gives the user's rebuild, or None if there is no room for one now."""
        if user_id not in self._running:
            wait = max(0.0, self._next_turn - monotonic())
            if wait > _LONGEST_WAIT_SECONDS or len(self._running) >= _MOST_WAITING:
                REBUILDS.of("put_off").value += 1
                return None
            self._next_turn = monotonic() + wait + 1 / self._node.settings.rebuild_rate
            self._running[user_id] = detach(self._run(user_id, relations, wait))
        return self._running[user_id]

    async def _run(self, user_id: int, relations: Relations, wait: float) -> Checkpoint | None:
        try:
            with span("rebuild"):
                await asyncio.sleep(wait)
                async with self._turns:
                    return await self._rebuild(user_id, relations)
        except Unavailable:
            return None
        finally:
            del self._running[user_id]

    async def _rebuild(self, user_id: int, relations: Relations) -> Checkpoint | None:
        position, length = self._node.follower.position, self._store.length
        # The placeholder comes first, to catch what is posted after Postgres is read.
        nonce = await self._store.begin_rebuild(user_id, position)
        if nonce is None:
            return None
        request = ListEntriesRequest(author_ids=relations.authors.tolist(), limit=length + 1)
        found = await self._node.peers.tweetypie.ListEntries(request)
        floor = found.ids[length] if len(found.ids) > length else 0
        entries = np.array([found.ids[:length], found.author_ids[:length]], STORED).T[::-1].ravel()
        built = Checkpoint(position.packed, floor, relations.versions[0], entries)
        await self._store.finish_rebuild(user_id, nonce, built)
        REBUILDS.of("done").value += 1
        return built
