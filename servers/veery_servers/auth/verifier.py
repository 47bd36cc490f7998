"""Tells whose a token is, if it is still good. Leased caches make a revocation hold on the next call."""

import time
from functools import lru_cache, partial

from veery.api.events.v1.events_pb2 import KIND_SIGNING_KEYS_CHANGED, KIND_TOKENS_REVOKED
from veery.api.gizmoduck.v1 import tokens_pb2 as pb
from veery_mesh import Unauthenticated
from veery_servers.auth import claims
from veery_servers.events.cache import LeasedCache
from veery_servers.node import Node

_REMEMBERED_TOKENS = 20_000


class _Keys:
    weight = 1

    def __init__(self, keyring: pb.Keyring) -> None:
        self.versions = (keyring.version,)
        # Checking a signature costs more than reading a page.
        self.verify = lru_cache(_REMEMBERED_TOKENS)(partial(claims.verify, keys=keyring.keys))


class _Revoked:
    __slots__ = ("generation", "token_ids", "versions", "weight")

    def __init__(self, stored: pb.Revocations) -> None:
        self.generation = stored.generation
        self.token_ids = frozenset(stored.tokens)
        self.versions = (stored.version,)
        self.weight = 400 + 120 * len(self.token_ids)


class Verifier:
    def __init__(self, node: Node) -> None:
        self._follower = follower = node.follower
        self._tokens = node.peers.tokens
        self._keys = LeasedCache("keys", follower, self._load_keys, capacity=10)
        self._revoked = LeasedCache(
            "revocations", follower, self._load_revoked, capacity=node.settings.cache_bytes(0.02)
        )
        follower.on_event(lambda event: self._keys.invalidate(0, event.version), KIND_SIGNING_KEYS_CHANGED)
        follower.on_event(
            lambda event: self._revoked.invalidate(event.user_id, event.version), KIND_TOKENS_REVOKED
        )

    async def user_of(self, token: str) -> int:
        """Gives `claims.SERVICE` for a service token."""
        await self._follower.confirm_or_degrade()
        said = (await self._keys.get(0)).verify(token)
        if said.expires_at <= time.time():
            raise Unauthenticated("the token has expired", "TOKEN_EXPIRED")
        revoked = await self._revoked.get(said.user_id)
        if said.generation < revoked.generation or said.token_id in revoked.token_ids:
            raise Unauthenticated("the token was revoked", "TOKEN_REVOKED")
        return said.user_id

    async def _load_keys(self, _: list[int]) -> list[_Keys]:
        return [_Keys((await self._tokens.LoadKeyring(pb.LoadKeyringRequest())).keyring)]

    async def _load_revoked(self, user_ids: list[int]) -> list[_Revoked]:
        response = await self._tokens.LoadRevocations(pb.LoadRevocationsRequest(user_ids=user_ids))
        return list(map(_Revoked, response.revocations))
