"""What a token says, and its form as a JWT."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from veery.api.gizmoduck.v1.tokens_pb2 import SigningKey
from veery_mesh import Unauthenticated

# The user id of a service token.
SERVICE = 0

_ALGORITHM = "EdDSA"
_AUDIENCE = "veery"
# Checked tokens are remembered, and base64 would let one be spelled at any length.
_SHAPE = re.compile(r"[\w-]{1,200}\.[\w-]{1,400}\.[\w-]{86}", re.ASCII)


class Claims(NamedTuple):
    user_id: int
    token_id: str
    generation: int
    expires_at: int


def sign(claims: Claims, key: SigningKey) -> str:
    payload = {
        "aud": _AUDIENCE,
        "sub": str(claims.user_id or "service"),
        "jti": claims.token_id,
        "gen": claims.generation,
        "exp": claims.expires_at,
    }
    return jwt.encode(
        payload, Ed25519PrivateKey.from_private_bytes(key.private_key), _ALGORITHM, {"kid": key.id}
    )


def verify(token: str, keys: Iterable[SigningKey]) -> Claims:
    """Checks the signature. Expiry and revocation change with time, and are the caller's to check."""
    try:
        key_id = jwt.get_unverified_header(token).get("kid") if _SHAPE.fullmatch(token) else None
        for key in keys:
            if key.id == key_id:
                public_key = Ed25519PublicKey.from_public_bytes(key.public_key)
                said = jwt.decode(token, public_key, [_ALGORITHM], {"verify_exp": False}, audience=_AUDIENCE)
                user_id = SERVICE if said["sub"] == "service" else int(said["sub"])
                return Claims(user_id, said["jti"], said["gen"], said["exp"])
    except jwt.InvalidTokenError:
        pass
    raise Unauthenticated("the token is not this instance's, or its signing key was retired", "WRONG_TOKEN")
