"""Which of the accounts that a user follows are pulled: Fanout delivers nothing of theirs."""

import numpy as np
from numpy.typing import NDArray

from veery.api.events.v1.events_pb2 import KIND_AUTHOR_PULLED
from veery.api.socialgraph.v1.socialgraph_pb2 import ListPulledRequest
from veery_mesh import Batcher
from veery_servers.hydration.viewer import Relations
from veery_servers.node import Node
from veery_servers.ordered import among

_LISTED_AT_ONCE = 50_000


class PulledAuthors:
    """The mark is never cleared, so a listing and the log's events can be joined in any order."""

    def __init__(self, node: Node) -> None:
        self._socialgraph = node.peers.socialgraph
        self._loads = Batcher(self._load, max_size=10_000)
        self._resets = 0
        self._reset()
        node.follower.on_reset(self._reset)
        node.follower.on_event(lambda event: self._add([event.user_id]), KIND_AUTHOR_PULLED)

    async def ready(self) -> None:
        while not self._loaded:
            await self._loads.submit(None)

    def among(self, relations: Relations) -> list[int]:
        pulled, followed = self._ids, relations.authors
        if not len(pulled):
            return []
        few, many = (pulled, followed) if len(pulled) < len(followed) else (followed, pulled)
        return few[among(many, few)].tolist()  # type: ignore[no-any-return]

    def _reset(self) -> None:
        self._ids: NDArray[np.int64] = np.empty(0, np.int64)
        self._loaded = False
        self._resets += 1

    def _add(self, authors: list[int]) -> None:
        self._ids = np.union1d(self._ids, np.array(authors, np.int64))

    async def _load(self, waiting: list[None]) -> list[None]:
        resets, listed = self._resets, [0]
        while listed and not self._loaded:
            request = ListPulledRequest(after_id=listed[-1], limit=_LISTED_AT_ONCE)
            listed = list((await self._socialgraph.ListPulled(request)).author_ids)
            self._add(listed)
        self._loaded = resets == self._resets
        return waiting
