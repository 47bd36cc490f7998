"""Gizmoduck's public RPCs."""

from typing import Any

from veery.api.gizmoduck.v1 import gizmoduck_pb2 as pb
from veery.api.socialgraph.v1.socialgraph_pb2 import SettleRequestsRequest
from veery.api.types.v1.types_pb2 import User
from veery_mesh import Error, InvalidArgument, NotFound, batch_response
from veery_servers.events.writer import Writer
from veery_servers.gizmoduck import tables
from veery_servers.gizmoduck.draft import LONGEST_DISPLAY_NAME, UserChange, UserDraft
from veery_servers.hydration.caches import no_such_user
from veery_servers.hydration.records import UserRecord
from veery_servers.inputs import limits
from veery_servers.node import Node


class Gizmoduck:
    descriptor = pb.DESCRIPTOR.services_by_name["GizmoduckService"]

    def __init__(self, node: Node, writer: Writer[UserChange]) -> None:
        self._node = node
        self._writer = writer

    async def create_user(self, request: pb.CreateUserRequest) -> pb.CreateUserResponse:
        async def prepare() -> UserChange:
            if request.id < 0:
                raise InvalidArgument("id must be positive", "BAD_FIELD")
            limits.check_string("display_name", request.display_name, LONGEST_DISPLAY_NAME)
            limits.check_string("external_id", request.external_id, tables.LONGEST_EXTERNAL_ID)
            row = tables.UserRow(
                request.id, request.handle, request.display_name, request.external_id, request.protected
            )
            names = tables.handle_name(row.handle), tables.external_name(row.external_id)
            return UserChange(lambda draft: draft.create(row).message().SerializeToString(), [row.id], names)

        return pb.CreateUserResponse(user=User.FromString(await self._writer.write(0, request, prepare())))

    async def update_user(self, request: pb.UpdateUserRequest) -> pb.UpdateUserResponse:
        given = ("handle", "display_name", "protected")
        fields = {field.name: value for field, value in request.ListFields() if field.name in given}
        user = await self._update(request, fields)
        if fields.get("protected") is False:
            await self._node.peers.socialgraph.SettleRequests(SettleRequestsRequest(user_id=user.id))
        return pb.UpdateUserResponse(user=user)

    async def set_suspended(self, request: pb.SetSuspendedRequest) -> pb.SetSuspendedResponse:
        return pb.SetSuspendedResponse(user=await self._update(request, {"suspended": request.suspended}))

    async def batch_get_user(self, batch: pb.BatchGetUserRequest) -> pb.BatchGetUserResponse:
        limits.check_count("requests", batch.requests, limits.MAX_IDS)
        names = list(map(_name_in, batch.requests))
        named = await tables.resolve(self._node.db, filter(None, names))
        ids = [request.id or named.get(name, 0) for request, name in zip(batch.requests, names, strict=True)]
        await self._node.follower.confirm()
        users = await self._node.caches.users.get_many(ids)
        return batch_response(pb.BatchGetUserResponse, map(_found, batch.requests, users))

    async def _update(self, request: Any, fields: dict[str, Any]) -> User:
        user_id = request.user_id

        async def prepare() -> UserChange:
            limits.check_string("display_name", fields.get("display_name", ""), LONGEST_DISPLAY_NAME)
            await self._node.caches.user("user_id", user_id)
            before = (await self._node.caches.users.get(user_id)).message()

            def apply(draft: UserDraft) -> bytes:
                user = draft.update(user_id, **fields).message()
                user.follower_count, user.following_count = before.follower_count, before.following_count
                return user.SerializeToString()

            return UserChange(apply, [user_id], [tables.handle_name(fields.get("handle", ""))])

        return User.FromString(await self._writer.write(user_id, request, prepare()))


def _name_in(request: pb.GetUserRequest) -> str:
    if request.external_id:
        return tables.external_name(request.external_id)
    return tables.handle_name(request.handle) if request.handle else ""


def _found(request: pb.GetUserRequest, record: UserRecord) -> pb.GetUserResponse | Error:
    if record.id:
        response = pb.GetUserResponse(user=record.message())
        response.user.external_id = record.external_id
        return response
    key = request.WhichOneof("key")
    if key is None:
        return InvalidArgument("give one of id, handle and external_id", "BAD_FIELD")
    if key == "id":
        return no_such_user("id", request.id)
    if "\0" in getattr(request, key):
        return InvalidArgument(f"{key} contains a NUL", "BAD_FIELD")
    return NotFound(f"{key}: there is no user {getattr(request, key)[:40]!r}", "USER_NOT_FOUND")
