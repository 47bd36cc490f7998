"""Whom each author's entries are pushed to."""

import numpy as np

from veery.api.events.v1.events_pb2 import KIND_FOLLOWERS_CHANGED
from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery_servers.events.cache import LeasedCache
from veery_servers.node import Node


class Audience:
    """The author and their followers, or nobody if the author is pulled."""

    __slots__ = ("user_ids", "versions", "weight")

    def __init__(self, author_id: int, stored: pb.Audience) -> None:
        self.user_ids = np.array([] if stored.pulled else [author_id, *stored.followers], np.int64)
        self.versions = (stored.version,)
        self.weight = 300 + self.user_ids.nbytes


def audience_cache(node: Node) -> LeasedCache[Audience]:
    socialgraph, limit = node.peers.socialgraph, node.settings.fanout_limit

    async def load(authors: list[int]) -> list[Audience]:
        request = pb.LoadAudiencesRequest(author_ids=authors, fanout_limit=limit)
        stored = (await socialgraph.LoadAudiences(request)).audiences
        if pulled := [author for author, audience in zip(authors, stored, strict=True) if audience.pulled]:
            # Nothing is skipped before this returns, and by then every reader pulls them.
            await socialgraph.MarkPulled(pb.MarkPulledRequest(author_ids=pulled))
        return list(map(Audience, authors, stored))

    cache = LeasedCache(
        "audiences", node.follower, load, capacity=node.settings.cache_bytes(0.09), fill_size=100
    )
    node.follower.on_event(
        lambda event: cache.invalidate(event.user_id, event.version), KIND_FOLLOWERS_CHANGED
    )
    return cache
