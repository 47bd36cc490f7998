"""The changes that one of Gizmoduck's transactions makes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from veery.api.events.v1.events_pb2 import (
    KIND_USER_CREATED,
    KIND_USER_DELETED,
    KIND_USER_UPDATED,
    Event,
    Kind,
)
from veery_mesh import AlreadyExists, InvalidArgument
from veery_servers.gizmoduck import prefixes
from veery_servers.gizmoduck.tables import (
    ERASURES,
    LONGEST_EXTERNAL_ID,
    NAMES,
    USERS,
    ErasureRow,
    NameRow,
    UserRow,
    check_handle,
    external_name,
    handle_name,
)
from veery_servers.gizmoduck.token_draft import TokenDraft
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import Minter, now_ms
from veery_servers.storage.transaction import Transaction

LONGEST_DISPLAY_NAME = 100


@dataclass(frozen=True)
class UserChange:
    apply: Callable[["UserDraft"], bytes | None]
    ids: Collection[int]
    names: Collection[str]
    deletes: bool = False


class UserDraft:
    def __init__(self, minter: Minter, transaction: Transaction) -> None:
        self._minter = minter
        self._tokens = TokenDraft(transaction)
        self._erasures = Rows(transaction, ERASURES)
        self._users = Rows(transaction, USERS)
        self._names = Rows(transaction, NAMES)
        self._endings = Rows(transaction, prefixes.ENDINGS)
        self._events: list[Event] = []

    @staticmethod
    async def load(minter: Minter, transaction: Transaction, changes: list[UserChange]) -> "UserDraft":
        draft = UserDraft(minter, transaction)
        await minter.tick()
        await draft._users.load({key for change in changes for key in change.ids}, lock=True)
        await draft._names.load({name for change in changes for name in change.names})
        await draft._tokens.lock_revocations(
            {key for change in changes if change.deletes for key in change.ids}
        )
        return draft

    async def save(self) -> list[Event]:
        await self._users.save()
        await self._names.save()
        await self._endings.save()
        await self._erasures.save()
        return [*self._events, *await self._tokens.save()]

    def create(self, user: UserRow, *, imported: bool = False) -> UserRow:
        check_handle(user.handle)
        self._check_not_deleted(user.id)
        if user.id in self._users:
            raise AlreadyExists(f"id {user.id} is taken", "ID_TAKEN")
        self._check_free(user.handle)
        self._check_external_id_free(user.external_id)
        user = self._users.add(replace(user, id=user.id or self._minter.mint(), created_ms=now_ms()))
        self._names.add(NameRow(handle_name(user.handle), user.id))
        if user.external_id:
            self._names.add(NameRow(external_name(user.external_id), user.id))
        self._rename(user.id, "", user.display_name)
        self._tell(KIND_USER_CREATED, user, imported)
        return user

    def update(self, user_id: int, **fields: Any) -> UserRow:
        user = self._users[user_id]
        if not user.handle:
            raise no_such_user("user_id", user_id)
        if replace(user, **fields) == user:
            return user
        handle = fields.get("handle", user.handle)
        if handle_name(handle) != handle_name(user.handle):
            check_handle(handle)
            self._check_free(handle)
            self._names.remove(handle_name(user.handle))
            self._names.add(NameRow(handle_name(handle), user_id))
        self._rename(user_id, user.display_name, fields.get("display_name", user.display_name))
        user = self._users.edit(user_id)
        for field, value in fields.items():
            setattr(user, field, value)
        user.version += 1
        self._tell(KIND_USER_UPDATED, user)
        return user

    def delete(self, user_id: int) -> None:
        if not (user := self._users.get(user_id)):
            raise no_such_user("user_id", user_id)
        if not user.handle:
            return
        self._names.remove(handle_name(user.handle))
        if user.external_id:
            self._names.remove(external_name(user.external_id))
        self._rename(user_id, user.display_name, "")
        user = self._users.edit(user_id)
        user.handle = user.display_name = user.external_id = ""
        user.protected, user.suspended, user.created_ms = False, True, 0
        user.version += 1
        self._tell(KIND_USER_DELETED, user)
        self._tokens.revoke(user_id, None)
        self._erasures.add(ErasureRow(user_id, now_ms()))

    def add_imported(self, row: UserRow) -> bool:
        """Tells whether anything changed."""
        if row.id <= 0:
            raise InvalidArgument("id must be positive", "BAD_FIELD")
        limits.check_string("display_name", row.display_name, LONGEST_DISPLAY_NAME)
        limits.check_string("external_id", row.external_id, LONGEST_EXTERNAL_ID)
        self._check_not_deleted(row.id)
        if not (existing := self._users.get(row.id)):
            choices = [row.handle] if row.handle else made_up_handles(row.id)
            handle = next((each for each in choices if handle_name(each) not in self._names), choices[0])
            self.create(replace(row, handle=handle), imported=True)
            return True
        same_handle = not row.handle or handle_name(row.handle) == handle_name(existing.handle)
        if existing.handle in made_up_handles(row.id) and (existing.version == 1 or not same_handle):
            return self._complete(existing, row)
        if not same_handle:
            raise AlreadyExists(f"id {row.id} is taken, by @{existing.handle}", "ID_TAKEN")
        if row.protected and not existing.protected:
            message = f"@{existing.handle} is already there and is public; protect it with update_user"
            raise AlreadyExists(message, "ID_TAKEN")
        return False

    def _complete(self, existing: UserRow, row: UserRow) -> bool:
        """An account that an import made up a handle for takes its real one, and what else it lacks."""
        version = existing.version
        external_id = "" if existing.external_id else row.external_id
        self._check_external_id_free(external_id)
        user = self.update(
            row.id,
            handle=row.handle or existing.handle,
            display_name=existing.display_name or row.display_name,
            external_id=existing.external_id or external_id,
            protected=existing.protected or row.protected,
        )
        if external_id:
            self._names.add(NameRow(external_name(external_id), row.id))
        return user.version > version

    def _tell(self, kind: Kind.ValueType, user: UserRow, imported: bool = False) -> None:
        event = Event(kind=kind, user_id=user.id, version=user.version, imported=imported)
        event.protected, event.suspended = user.protected, user.suspended
        self._events.append(event)

    def _rename(self, user_id: int, old: str, new: str) -> None:
        before, after = prefixes.endings(old), prefixes.endings(new)
        for ending in before - after:
            self._endings.remove((ending, user_id))
        for ending in after - before:
            self._endings.add(NameRow(ending, user_id))

    def _check_not_deleted(self, user_id: int) -> None:
        if (user := self._users.get(user_id)) and not user.handle:
            raise AlreadyExists(f"id {user_id} was a deleted account's, and is not used again", "ID_TAKEN")

    def _check_external_id_free(self, external_id: str) -> None:
        if external_id and external_name(external_id) in self._names:
            raise AlreadyExists("external_id is taken", "EXTERNAL_ID_TAKEN")

    def _check_free(self, handle: str) -> None:
        if handle_name(handle) in self._names:
            raise AlreadyExists(f"handle {handle} is taken", "HANDLE_TAKEN")


def made_up_handles(user_id: int) -> tuple[str, str]:
    return f"user{user_id}", f"imported_{user_id}"
