"""Gizmoduck's RPCs for tokens."""

import secrets
import time
from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from veery.api.gizmoduck.v1 import tokens_pb2 as pb
from veery_mesh import InvalidArgument, Unauthenticated
from veery_servers.auth import claims
from veery_servers.events.writer import Writer
from veery_servers.gizmoduck.token_draft import (
    KEYRING,
    LONGEST_LIFETIME_SECONDS,
    REVOCATIONS,
    TokenChange,
    TokenDraft,
)
from veery_servers.node import Node
from veery_servers.storage.database import Database

_USUAL_LIFETIME_SECONDS = 86_400


class Tokens:
    descriptor = pb.DESCRIPTOR.services_by_name["TokenService"]

    def __init__(self, node: Node) -> None:
        self._node = node
        self._writer = Writer(node.db, node.follower, TokenDraft.load)

    async def create_token(self, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
        if not 0 <= request.lifetime_seconds <= LONGEST_LIFETIME_SECONDS:
            raise InvalidArgument("lifetime_seconds must be positive, and at most 366 days", "BAD_FIELD")
        user_id, db = await self._subject(request), self._node.db
        while not (keyring := await _keyring(db)).keys:
            await self._writer.write_bulk(TokenChange(TokenDraft.ensure_key))
        (revocations,) = await _revocations(db, [user_id])
        expires_at = int(time.time()) + (request.lifetime_seconds or _USUAL_LIFETIME_SECONDS) + 1
        said = claims.Claims(user_id, secrets.token_urlsafe(12), revocations.generation, expires_at)
        # The key may be newer than the lease, and then some replicas would not know it yet.
        await self._node.follower.wait_out_lease(time.monotonic())
        # The generation may be the one that the account's deletion began.
        await self._subject(request)
        return pb.CreateTokenResponse(
            token=claims.sign(said, keyring.keys[-1]), expires_at=Timestamp(seconds=expires_at)
        )

    async def revoke_tokens(self, request: pb.RevokeTokensRequest) -> pb.RevokeTokensResponse:
        async def prepare() -> TokenChange:
            user_id, only = await self._subject(request), None
            if request.token:
                try:
                    only = claims.verify(request.token, (await _keyring(self._node.db)).keys)
                except Unauthenticated as error:
                    raise InvalidArgument(f"token: {error.message}", "BAD_TOKEN") from None
                if only.user_id != user_id:
                    raise InvalidArgument("token: it is someone else's", "BAD_TOKEN")
            return TokenChange(lambda draft: draft.revoke(user_id, only), user_id)

        await self._writer.write(request.user_id, request, prepare())
        return pb.RevokeTokensResponse()

    async def rotate_signing_key(self, request: pb.RotateSigningKeyRequest) -> pb.RotateSigningKeyResponse:
        async def prepare() -> TokenChange:
            return TokenChange(lambda draft: draft.rotate(retire_earlier=request.retire_earlier))

        await self._writer.write(0, request, prepare())
        return pb.RotateSigningKeyResponse()

    async def _subject(self, request: pb.CreateTokenRequest | pb.RevokeTokensRequest) -> int:
        if not request.service:
            return (await self._node.caches.user("user_id", request.user_id)).id
        if request.user_id:
            raise InvalidArgument("give either user_id or service", "BAD_FIELD")
        return claims.SERVICE


class TokensInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["TokenInternalService"]

    def __init__(self, db: Database) -> None:
        self._db = db

    async def load_keyring(self, _: pb.LoadKeyringRequest) -> pb.LoadKeyringResponse:
        keyring = await _keyring(self._db)
        for key in keyring.keys:
            key.ClearField("private_key")
        return pb.LoadKeyringResponse(keyring=keyring)

    async def load_revocations(self, request: pb.LoadRevocationsRequest) -> pb.LoadRevocationsResponse:
        return pb.LoadRevocationsResponse(revocations=await _revocations(self._db, request.user_ids))


async def _keyring(db: Database) -> pb.Keyring:
    return pb.Keyring.FromString(b"".join(row.keys for row in await KEYRING.select(db, [0])))


async def _revocations(db: Database, user_ids: Sequence[int]) -> list[pb.Revocations]:
    found = {row.user_id: row.revocations for row in await REVOCATIONS.select(db, user_ids)}
    return [pb.Revocations.FromString(found.get(user_id, b"")) for user_id in user_ids]
