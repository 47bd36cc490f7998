"""The client's methods for tokens."""

from veery._blocking import Blocking, blocking
from veery._connection import Connection, request, write
from veery.api.gizmoduck.v1 import tokens_pb2 as pb
from veery_mesh import InvalidArgument

_DAY = 86_400


class Tokens(Connection):
    async def create_token(self, user: int, *, lifetime: int = _DAY) -> str:
        """Creates a token that acts only as this user, for `lifetime` seconds."""
        sent = request(pb.CreateTokenRequest, user_id=user, lifetime_seconds=_given(lifetime))
        return (await self._tokens.CreateToken(sent)).token

    async def create_service_token(self, *, lifetime: int = 90 * _DAY) -> str:
        """Creates a token that acts for any user. It takes the root token."""
        sent = request(pb.CreateTokenRequest, service=True, lifetime_seconds=_given(lifetime))
        return (await self._tokens.CreateToken(sent)).token

    async def revoke_tokens(
        self, user: int, token: str | None = None, *, request_id: str | None = None
    ) -> None:
        """Revokes one of a user's tokens, or all that they have so far."""
        await self._tokens.RevokeTokens(
            write(pb.RevokeTokensRequest, request_id, user_id=user, token=_one(token))
        )

    async def revoke_service_tokens(self, token: str | None = None, *, request_id: str | None = None) -> None:
        """Revokes one service token, or all so far. It takes the root token."""
        await self._tokens.RevokeTokens(
            write(pb.RevokeTokensRequest, request_id, service=True, token=_one(token))
        )

    async def rotate_signing_key(
        self, *, retire_earlier: bool = False, request_id: str | None = None
    ) -> None:
        """Signs tokens with a new key, and with `retire_earlier` ends all others. It takes the root token."""
        await self._tokens.RotateSigningKey(
            write(pb.RotateSigningKeyRequest, request_id, retire_earlier=retire_earlier)
        )


def _given(lifetime: int) -> int:
    """The server would take 0 for a field that was left out, and give a whole day."""
    if not lifetime:
        raise InvalidArgument("lifetime must be positive", "BAD_FIELD")
    return lifetime


def _one(token: str | None) -> str | None:
    if token == "":
        raise InvalidArgument("token is empty; leave it out to revoke all", "BAD_FIELD")
    return token


class BlockingTokens(Blocking):
    create_token = blocking(Tokens.create_token)
    create_service_token = blocking(Tokens.create_service_token)
    revoke_tokens = blocking(Tokens.revoke_tokens)
    revoke_service_tokens = blocking(Tokens.revoke_service_tokens)
    rotate_signing_key = blocking(Tokens.rotate_signing_key)
