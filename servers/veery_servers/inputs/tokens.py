"""Page, poll and resume tokens.

A token ends in a checksum over its content and the query it was made for, so it works for no other.
It needs no signature: it names a place and grants nothing, as every read decides visibility anew.
"""

import base64
import zlib

from veery_mesh import InvalidArgument

_LONGEST = 4096


def seal(query: str, content: bytes) -> str:
    return base64.urlsafe_b64encode(content + _checksum(query, content)).rstrip(b"=").decode()


def unseal(query: str, token: str, field: str) -> bytes:
    try:
        content = base64.urlsafe_b64decode(token[:_LONGEST] + "==")[:-4]
    except ValueError:
        content = b""
    if not content or seal(query, content) != token:
        raise InvalidArgument(f"{field} is damaged, or was made for another viewer or query", "BAD_TOKEN")
    return content


def _checksum(query: str, content: bytes) -> bytes:
    return zlib.crc32(query.encode() + content).to_bytes(4)
