"""One page in the making, and the token that the next is made from."""

import struct
from itertools import chain
from typing import TypeVar

from google.protobuf.message import Message

from veery.api.types.v1.types_pb2 import Page
from veery_mesh import InvalidArgument, embedded, serialised
from veery_servers.inputs import limits, tokens
from veery_servers.inputs.cipher import TokenCipher

Response = TypeVar("Response", bound=Message)

REPEAT_WINDOW = 50
# Begins an encrypted token. It is not in base64.
_ENCRYPTED = "~"


class Query:
    __slots__ = (
        "_cipher",
        "_name",
        "cursor",
        "ended",
        "items",
        "pending",
        "retweeted",
        "scanned",
        "size",
        "subject_id",
        "viewer_id",
    )

    def __init__(
        self,
        product: str,
        viewer_id: int,
        subject_id: int,
        page_size: int,
        page_token: str,
        cipher: TokenCipher,
    ) -> None:
        """`subject_id` is the account or conversation that the product is of."""
        self._name = f"{product} {viewer_id} {subject_id}"
        self._cipher = cipher
        self.viewer_id = viewer_id
        self.subject_id = subject_id
        self.size = limits.page_size(page_size)
        #: The last entry that the walk has dealt with, or 0 at its start.
        self.cursor = 0
        #: Entries from the source that follow the cursor, and whether it has no more.
        self.pending: list[int] = []
        self.ended = False
        self.scanned = 0
        #: Serialised, each as a field of the page.
        self.items: list[bytes] = []
        #: Where the walk last showed each retweeted tweet, as an index that is negative on earlier pages.
        self.retweeted: dict[int, int] = {}
        if page_token:
            if page_token.startswith(_ENCRYPTED):
                page_token = cipher.decrypt(page_token[1:]).decode()
            content = tokens.unseal(self._name, page_token, "page_token")
            if len(content) % 9 != 8:
                raise InvalidArgument("page_token is damaged", "BAD_TOKEN")
            self.cursor = int.from_bytes(content[:8], signed=True)
            self.retweeted = dict(struct.iter_unpack(">qb", content[8:]))

    def response(self, kind: type[Response], *, degraded: bool = False, poll_token: str = "") -> Response:
        """`kind` has the page as its first field."""
        rest = Page(next_page_token=self.next_page_token(), poll_token=poll_token, degraded=degraded)
        return serialised(kind, embedded(1, b"".join([*self.items, rest.SerializeToString()])))

    def next_page_token(self) -> str:
        if self.ended and not self.pending:
            return ""
        content = self.cursor.to_bytes(8, signed=True)
        if self.retweeted:
            shown = len(self.items)
            recent = [
                (tweet, at - shown) for tweet, at in self.retweeted.items() if shown - at <= REPEAT_WINDOW
            ]
            content += struct.pack(">" + "qb" * len(recent), *chain.from_iterable(recent))
        token = tokens.seal(self._name, content)
        # A full page's cursor is its own last item.
        return token if len(self.items) == self.size else _ENCRYPTED + self._cipher.encrypt(token.encode())
