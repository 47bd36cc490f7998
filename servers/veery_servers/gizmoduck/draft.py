"""The changes that one of Gizmoduck's transactions makes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from veery.api.events.v1.events_pb2 import KIND_USER_CREATED, KIND_USER_UPDATED, Event
from veery_mesh import AlreadyExists, InvalidArgument
from veery_servers.gizmoduck.tables import (
    NAMES,
    USERS,
    NameRow,
    UserRow,
    check_handle,
    external_name,
    handle_name,
)
from veery_servers.storage.database import Queryable
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import Minter, now_ms


@dataclass(frozen=True)
class UserChange:
    apply: Callable[["UserDraft"], bytes]
    ids: Collection[int]
    names: Collection[str]


class UserDraft:
    def __init__(self, minter: Minter, transaction: Queryable) -> None:
        self._minter = minter
        self._users = Rows(transaction, USERS)
        self._names = Rows(transaction, NAMES)
        self._events: list[Event] = []

    @staticmethod
    async def load(minter: Minter, transaction: Queryable, changes: list[UserChange]) -> "UserDraft":
        draft = UserDraft(minter, transaction)
        await minter.tick()
        await draft._users.load({key for change in changes for key in change.ids}, lock=True)
        await draft._names.load({name for change in changes for name in change.names})
        return draft

    async def save(self) -> list[Event]:
        await self._users.save()
        await self._names.save()
        return self._events

    def create(self, user: UserRow, *, imported: bool = False) -> UserRow:
        check_handle(user.handle)
        if user.id in self._users:
            raise AlreadyExists(f"id {user.id} is taken", "ID_TAKEN")
        self._check_free(user.handle)
        if user.external_id and external_name(user.external_id) in self._names:
            raise AlreadyExists("external_id is taken", "EXTERNAL_ID_TAKEN")
        user = self._users.add(replace(user, id=user.id or self._minter.mint(), created_ms=now_ms()))
        self._names.add(NameRow(handle_name(user.handle), user.id))
        if user.external_id:
            self._names.add(NameRow(external_name(user.external_id), user.id))
        self._events.append(Event(kind=KIND_USER_CREATED, user_id=user.id, version=1, imported=imported))
        return user

    def update(self, user_id: int, **fields: Any) -> UserRow:
        user = self._users[user_id]
        if replace(user, **fields) == user:
            return user
        handle = fields.get("handle", user.handle)
        if handle_name(handle) != handle_name(user.handle):
            check_handle(handle)
            self._check_free(handle)
            self._names.remove(handle_name(user.handle))
            self._names.add(NameRow(handle_name(handle), user_id))
        user = self._users.edit(user_id)
        for field, value in fields.items():
            setattr(user, field, value)
        user.version += 1
        self._events.append(Event(kind=KIND_USER_UPDATED, user_id=user_id, version=user.version))
        return user

    def add_imported(self, user_id: int, handle: str) -> bool:
        if user_id <= 0:
            raise InvalidArgument("id must be positive", "BAD_FIELD")
        if existing := self._users.get(user_id):
            if not handle or handle_name(handle) == handle_name(existing.handle):
                return False
            # An account that an import made up a handle for takes its real one.
            if existing.handle in made_up_handles(user_id):
                self.update(user_id, handle=handle)
                return True
            raise AlreadyExists(f"id {user_id} is taken, by @{existing.handle}", "ID_TAKEN")
        if not handle:
            choices = made_up_handles(user_id)
            handle = next((each for each in choices if handle_name(each) not in self._names), choices[0])
        self.create(UserRow(user_id, handle), imported=True)
        return True

    def _check_free(self, handle: str) -> None:
        if handle_name(handle) in self._names:
            raise AlreadyExists(f"handle {handle} is taken", "HANDLE_TAKEN")


def made_up_handles(user_id: int) -> tuple[str, str]:
    return f"user{user_id}", f"imported_{user_id}"
