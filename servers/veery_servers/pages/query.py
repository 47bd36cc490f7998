"""One page in the making, and the token that the next is made from."""

import struct
from itertools import chain

from veery.api.types.v1.types_pb2 import Page
from veery_mesh import InvalidArgument
from veery_servers.inputs import limits, tokens

REPEAT_WINDOW = 50


class Query:
    __slots__ = (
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
        self, product: str, viewer_id: int, subject_id: int, page_size: int, page_token: str
    ) -> None:
        """`subject_id` is the account or conversation that the product is of."""
        self._name = f"{product} {viewer_id} {subject_id}"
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
            content = tokens.unseal(self._name, page_token, "page_token")
            if len(content) % 9 != 8:
                raise InvalidArgument("page_token is damaged", "BAD_TOKEN")
            self.cursor = int.from_bytes(content[:8], signed=True)
            self.retweeted = dict(struct.iter_unpack(">qb", content[8:]))

    def page(self, *, degraded: bool = False, poll_token: str = "") -> bytes:
        """A serialised `Page`."""
        rest = Page(next_page_token=self.next_page_token(), poll_token=poll_token, degraded=degraded)
        return b"".join([*self.items, rest.SerializeToString()])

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
        return tokens.seal(self._name, content)
