"""Erases a deleted account's edges and muted words."""

from contextlib import suppress

from veery.api.socialgraph.v1 import erasure_pb2 as pb
from veery_mesh import Unavailable
from veery_servers.events.writer import Writer
from veery_servers.node import Node
from veery_servers.socialgraph import queries
from veery_servers.socialgraph.draft import GraphChange, GraphDraft
from veery_servers.socialgraph.tables import BLOCKING, EDGES, FOLLOWED_BY, MUTING, RETWEETS_OFF

# The accounts at their other ends cannot change their relations until the batch commits.
_EDGES_AT_ONCE = 250

_OWN = f"SELECT user_id, relation, other_id FROM graph_edges WHERE user_id = $1 LIMIT {_EDGES_AT_ONCE}"
_UNMIRRORED = f"""
SELECT user_id, relation, other_id FROM graph_edges
WHERE other_id = $1 AND relation IN ({MUTING}, {RETWEETS_OFF}) LIMIT {_EDGES_AT_ONCE}"""


class RelationErasure:
    descriptor = pb.DESCRIPTOR.services_by_name["SocialGraphErasureInternalService"]

    def __init__(self, node: Node, writer: Writer[GraphChange]) -> None:
        self._node = node
        self._writer = writer

    async def erase_relations(self, request: pb.EraseRelationsRequest) -> pb.EraseRelationsResponse:
        user, db = request.user_id, self._node.db
        await self._node.caches.check_deleted(user)
        await self._writer.write_bulk(GraphChange(lambda draft: draft.mark_erased(user), [(user, user)]))
        edges = list(map(tuple, await db.fetch(_OWN, user) or await db.fetch(_UNMIRRORED, user)))
        words = await queries.muted_words(db, user)
        others = {holder if other == user else other for holder, _, other in edges}

        def apply(draft: GraphDraft) -> None:
            for word in words:
                draft.set_word(user, word, False)
            for one, other in [*((user, each) for each in others), *((each, user) for each in others)]:
                draft.unfollow(one, other)
                for relation in (BLOCKING, MUTING, RETWEETS_OFF):
                    draft.set(one, relation, other, False)

        pairs = [(user, other) for other in (user, *others)]
        await self._writer.write_bulk(GraphChange(apply, pairs, [(user, word) for word in words]))
        # A mirror that damage had left without its edge would otherwise be found for ever.
        await EDGES.delete(db, edges)
        # Timelines hold only ids, and reads pass over these, so the tweets' text does not wait for Redis.
        with suppress(Unavailable):
            followers = [other for _, relation, other in edges if relation == FOLLOWED_BY]
            await self._node.checkpoints.remove_author(followers, user)
        return pb.EraseRelationsResponse(erased=len(edges) + len(words))
