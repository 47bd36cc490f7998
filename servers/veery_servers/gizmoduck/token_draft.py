"""The changes that a transaction makes to signing keys and revocations."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from veery.api.events.v1.events_pb2 import KIND_SIGNING_KEYS_CHANGED, KIND_TOKENS_REVOKED, Event
from veery.api.gizmoduck.v1.tokens_pb2 import Keyring, Revocations
from veery_mesh import FailedPrecondition
from veery_servers.auth.claims import Claims
from veery_servers.storage.rows import Rows
from veery_servers.storage.table import Table
from veery_servers.storage.transaction import Transaction

LONGEST_LIFETIME_SECONDS = 366 * 86_400
_MOST_SINGLE_REVOCATIONS = 1_000


@dataclass(slots=True)
class KeyringRow:
    id: int
    keys: bytes = b""


@dataclass(slots=True)
class RevocationsRow:
    user_id: int
    revocations: bytes = b""


KEYRING = Table("keyring", KeyringRow)
REVOCATIONS = Table("revocations", RevocationsRow)


@dataclass(frozen=True)
class TokenChange:
    apply: Callable[["TokenDraft"], None]
    # Whose revocations it changes; None if it changes the keys.
    user_id: int | None = None


class TokenDraft:
    def __init__(self, transaction: Transaction) -> None:
        self._keyring = Rows(transaction, KEYRING)
        self._revocations = Rows(transaction, REVOCATIONS)
        self._events: list[Event] = []

    @staticmethod
    async def load(transaction: Transaction, changes: list[TokenChange]) -> "TokenDraft":
        draft = TokenDraft(transaction)
        await draft._keyring.load({0 for change in changes if change.user_id is None}, lock=True)
        await draft.lock_revocations({change.user_id for change in changes if change.user_id is not None})
        return draft

    async def lock_revocations(self, user_ids: set[int]) -> None:
        await self._revocations.load(user_ids, lock=True)

    async def save(self) -> list[Event]:
        await self._keyring.save()
        await self._revocations.save()
        return self._events

    def ensure_key(self) -> None:
        if 0 not in self._keyring:
            self.rotate(retire_earlier=False)

    def rotate(self, *, retire_earlier: bool) -> None:
        row, now = self._keyring.edit(0), int(time.time())
        earlier = Keyring.FromString(row.keys)
        keyring = Keyring(version=earlier.version + 1)
        for key in () if retire_earlier else earlier.keys:
            key.private_key, key.replaced_at = b"", key.replaced_at or now
            if now <= key.replaced_at + LONGEST_LIFETIME_SECONDS:
                keyring.keys.append(key)
        private = Ed25519PrivateKey.generate()
        keyring.keys.add(
            id=secrets.token_hex(4),
            private_key=private.private_bytes_raw(),
            public_key=private.public_key().public_bytes_raw(),
        )
        row.keys = keyring.SerializeToString()
        self._events.append(Event(kind=KIND_SIGNING_KEYS_CHANGED, version=keyring.version))

    def revoke(self, user_id: int, only: Claims | None) -> None:
        row = self._revocations.get(user_id) or RevocationsRow(user_id)
        earlier, now = Revocations.FromString(row.revocations), time.time()
        revocations = Revocations(version=earlier.version + 1, generation=earlier.generation + (only is None))
        if only:
            listed = {**earlier.tokens, only.token_id: only.expires_at}
            revocations.tokens.update(
                {key: expires_at for key, expires_at in listed.items() if expires_at > now}
            )
        if len(revocations.tokens) > _MOST_SINGLE_REVOCATIONS:
            message = f"the limit of {_MOST_SINGLE_REVOCATIONS:,} single revocations is reached: revoke all"
            raise FailedPrecondition(message, "REVOCATION_LIMIT")
        self._revocations.edit(user_id).revocations = revocations.SerializeToString()
        self._events.append(Event(kind=KIND_TOKENS_REVOKED, user_id=user_id, version=revocations.version))
