"""The client's methods for accounts."""

from veery._blocking import Blocking, blocking
from veery._connection import Connection, request, write
from veery.api.gizmoduck.v1 import gizmoduck_pb2 as pb
from veery.api.gizmoduck.v1.erasure_pb2 import DeleteUserRequest, Erasure, GetErasureRequest
from veery.api.gizmoduck.v1.erasure_pb2_grpc import ErasureServiceStub
from veery.api.types.v1.types_pb2 import User
from veery_mesh import InvalidArgument


class Users(Connection):
    async def create_user(
        self,
        handle: str,
        *,
        id: int | None = None,
        external_id: str | None = None,
        display_name: str = "",
        protected: bool = False,
        request_id: str | None = None,
    ) -> User:
        """Creates an account with your own positive `id`, else with a Snowflake id."""
        if id == 0:
            # On the wire 0 asks for a Snowflake id.
            raise InvalidArgument("id must be positive", "BAD_FIELD")
        sent = write(
            pb.CreateUserRequest,
            request_id,
            handle=handle,
            id=id,
            external_id=external_id,
            display_name=display_name,
            protected=protected,
        )
        return (await self._gizmoduck.CreateUser(sent)).user

    async def get_user(
        self, id: int | None = None, *, handle: str | None = None, external_id: str | None = None
    ) -> User:
        """Finds an account by one of its keys. A handle matches in any letter case."""
        if (id, handle, external_id).count(None) != 2:
            raise InvalidArgument("give exactly one of id, handle and external_id", "BAD_FIELD")
        sent = request(pb.GetUserRequest, id=id, handle=handle, external_id=external_id)
        return (await self._gizmoduck.GetUser(sent)).user

    async def update_user(
        self,
        id: int,
        *,
        handle: str | None = None,
        display_name: str | None = None,
        protected: bool | None = None,
        request_id: str | None = None,
    ) -> User:
        """Changes the fields given. Turning public approves the follow requests that are waiting."""
        sent = write(
            pb.UpdateUserRequest,
            request_id,
            user_id=id,
            handle=handle,
            display_name=display_name,
            protected=protected,
        )
        return (await self._gizmoduck.UpdateUser(sent)).user

    async def suspend(self, id: int, suspended: bool = True, *, request_id: str | None = None) -> User:
        """Hides an account's tweets from everyone else, and stops it from posting."""
        sent = write(pb.SetSuspendedRequest, request_id, user_id=id, suspended=suspended)
        return (await self._gizmoduck.SetSuspended(sent)).user

    async def unsuspend(self, id: int, *, request_id: str | None = None) -> User:
        """Lifts a suspension."""
        return await self.suspend(id, False, request_id=request_id)

    async def delete_user(self, id: int, *, request_id: str | None = None) -> Erasure:
        """Hides an account and all that it posted, for good. Its data is then erased in the background."""
        sent = write(DeleteUserRequest, request_id, user_id=id)
        return (await ErasureServiceStub(self.channel).DeleteUser(sent)).erasure

    async def erasure(self, id: int) -> Erasure:
        """How far the erasure of a deleted account has come."""
        sent = request(GetErasureRequest, user_id=id)
        return (await ErasureServiceStub(self.channel).GetErasure(sent)).erasure


class BlockingUsers(Blocking):
    create_user = blocking(Users.create_user)
    get_user = blocking(Users.get_user)
    update_user = blocking(Users.update_user)
    suspend = blocking(Users.suspend)
    unsuspend = blocking(Users.unsuspend)
    delete_user = blocking(Users.delete_user)
    erasure = blocking(Users.erasure)
