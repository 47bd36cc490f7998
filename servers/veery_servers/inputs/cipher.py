"""Encrypts the tokens of pages that were cut short, which may stop at a tweet that the viewer cannot see."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from veery_mesh import InvalidArgument
from veery_servers.inputs import tokens

_PURPOSE = "page token"


class TokenCipher:
    """Its keys come from the root tokens, which every replica has. The first encrypts, and any decrypts."""

    def __init__(self, root_tokens: Sequence[str]) -> None:
        self._root_tokens = root_tokens

    def encrypt(self, content: bytes) -> str:
        return tokens.seal(_PURPOSE, self._keys[0].encrypt(content, None))

    def decrypt(self, token: str) -> bytes:
        encrypted = tokens.unseal(_PURPOSE, token, "page_token")
        for key in self._keys:
            with suppress(InvalidTag):
                return key.decrypt(encrypted, None)
        raise InvalidArgument("page_token is damaged, or is from before the root token changed", "BAD_TOKEN")

    @cached_property
    def _keys(self) -> list[AESSIV]:
        # A slow hash, as anyone with a page token can test guesses at a root token against it.
        return [
            AESSIV(hashlib.scrypt(each.encode(), salt=_PURPOSE.encode(), n=2**13, r=8, p=1))
            for each in self._root_tokens
        ]
