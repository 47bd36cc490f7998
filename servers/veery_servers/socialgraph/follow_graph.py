"""Lists the whole follow graph."""

from veery.api.socialgraph.v1 import follow_graph_pb2 as pb
from veery_servers.inputs.limits import row_limit
from veery_servers.socialgraph.tables import FOLLOWING
from veery_servers.storage.database import Database

_EDGES = f"""
SELECT array_agg(user_id), array_agg(other_id) FROM (
    SELECT user_id, other_id FROM graph_edges
    WHERE (user_id, relation, other_id) > ($1, {FOLLOWING}, $2) AND relation = {FOLLOWING}
    ORDER BY user_id, relation, other_id LIMIT $3
) e"""


class FollowGraph:
    descriptor = pb.DESCRIPTOR.services_by_name["FollowGraphInternalService"]

    def __init__(self, db: Database) -> None:
        self._db = db

    async def list_follow_edges(self, request: pb.ListFollowEdgesRequest) -> pb.ListFollowEdgesResponse:
        ((followers, followees),) = await self._db.fetch(
            _EDGES, request.after_follower, request.after_followee, row_limit(request.limit)
        )
        return pb.ListFollowEdgesResponse(followers=followers, followees=followees)
