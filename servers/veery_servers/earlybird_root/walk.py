"""One page of a search in the making.

By relevance, a walk is the best matches, fixed when it starts and carried in its tokens, and then all
the others, newest first. So likes that come meanwhile cause no gap and no repeat.
"""

import struct

from veery.api.earlybird.v1.earlybird_pb2 import Lookup
from veery.api.earlybird_root.v1 import earlybird_root_pb2 as pb
from veery_mesh import InvalidArgument
from veery_servers.earlybird_root.relevance import BEST
from veery_servers.inputs import tokens
from veery_servers.inputs.cipher import TokenCipher
from veery_servers.pages.query import Query
from veery_servers.searching.operators import Accounts
from veery_servers.searching.parser import parse


class Walk(Query):
    """Its `cursor` is negated where that is a partition's floor, and not a match."""

    __slots__ = ("best", "degraded", "handles", "needs_ranking", "text")

    def __init__(self, request: pb.SearchRequest, cipher: TokenCipher) -> None:
        if request.order not in pb.Order.values():
            raise InvalidArgument("order is not one of the API's", "BAD_FIELD")
        self.text = request.query
        #: The accounts that the query names. Their ids are 0 until they are looked up.
        self.handles: dict[str, int] = {}
        parse(self.text, Accounts(lambda handle: self.handles.setdefault(handle, 0)))
        by_relevance = request.order == pb.ORDER_RELEVANCE
        token, dot, best = request.page_token.partition(".")
        name = f"search {by_relevance} {self.text}"
        super().__init__(name, request.viewer_id, 0, request.page_size, token, cipher)
        self.degraded = False
        self.needs_ranking = by_relevance and not token
        content = tokens.unseal(token, best, "page_token") if dot else b""
        if len(content) % 8 or len(content) > 8 * BEST:
            raise InvalidArgument("page_token is damaged", "BAD_TOKEN")
        self.best: list[int] = list(struct.unpack(f">{len(content) // 8}q", content))

    def best_left(self) -> list[int]:
        if not self.cursor:
            return self.best
        return self.best[self.best.index(self.cursor) + 1 :] if self.cursor in self.best else []

    def lookup(self, limit: int) -> Lookup:
        return Lookup(
            viewer_id=self.viewer_id,
            query=self.text,
            account_ids=self.handles,
            before_id=0 if self.cursor in self.best else min(abs(self.cursor), 2**63 - 1),
            limit=limit,
            with_details=self.needs_ranking,
        )

    def next_page_token(self) -> str:
        token = super().next_page_token()
        best = (
            self.best
            if self.cursor in self.best or not self.cursor
            else [each for each in self.best if each < abs(self.cursor)]
        )
        if token and best:
            return f"{token}.{tokens.seal(token, struct.pack(f'>{len(best)}q', *best))}"
        return token
