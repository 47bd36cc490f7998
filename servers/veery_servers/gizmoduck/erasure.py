"""Gizmoduck's RPCs for deleting accounts."""

from veery.api.gizmoduck.v1 import erasure_pb2 as pb
from veery_mesh import NotFound
from veery_servers.events.writer import Writer
from veery_servers.gizmoduck.draft import UserChange
from veery_servers.gizmoduck.eraser import STAGES
from veery_servers.gizmoduck.tables import ERASURES
from veery_servers.node import Node


class Erasures:
    descriptor = pb.DESCRIPTOR.services_by_name["ErasureService"]

    def __init__(self, node: Node, writer: Writer[UserChange]) -> None:
        self._db = node.db
        self._writer = writer

    async def delete_user(self, request: pb.DeleteUserRequest) -> pb.DeleteUserResponse:
        user_id = request.user_id

        async def prepare() -> UserChange:
            return UserChange(lambda draft: draft.delete(user_id), [user_id], (), deletes=True)

        await self._writer.write(user_id, request, prepare())
        return pb.DeleteUserResponse(erasure=await self._status(user_id))

    async def get_erasure(self, request: pb.GetErasureRequest) -> pb.GetErasureResponse:
        return pb.GetErasureResponse(erasure=await self._status(request.user_id))

    async def _status(self, user_id: int) -> pb.Erasure:
        for row in await ERASURES.select(self._db, [user_id]):
            status = pb.Erasure(user_id=user_id, done=bool(row.finished_ms), erased=row.erased)
            status.requested_at.FromMilliseconds(row.requested_ms)
            if status.done:
                status.finished_at.FromMilliseconds(row.finished_ms)
            else:
                status.stage = row.stage or STAGES[0]
            return status
        raise NotFound(f"user_id: there is no deleted user {user_id}", "USER_NOT_FOUND")
