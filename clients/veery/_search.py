"""The client's methods for search and trends."""

from collections.abc import AsyncGenerator
from typing import Literal

from veery._blocking import Blocking, blocking, iterating
from veery._connection import Connection, paged, request, walk, write
from veery.api.earlybird_root.v1 import earlybird_root_pb2 as pb
from veery.api.types.v1.types_pb2 import Item, Page, User
from veery_mesh import InvalidArgument

Order = Literal["latest", "relevance"]

_ORDERS = {"latest": pb.ORDER_LATEST, "relevance": pb.ORDER_RELEVANCE}


class Searches(Connection):
    async def search(
        self, viewer: int, query: str, *, order: Order = "latest", page_size: int = 20, page_token: str = ""
    ) -> Page:
        """Reads a page of the tweets that match a query in X's syntax."""
        if order not in _ORDERS:
            raise InvalidArgument(f"order must be {' or '.join(_ORDERS)}", "BAD_FIELD")
        sent = paged(
            pb.SearchRequest,
            page_size,
            viewer_id=viewer,
            query=query,
            order=_ORDERS[order],
            page_token=page_token,
        )
        return (await self._search.Search(sent)).page

    def iter_search(
        self, viewer: int, query: str, *, order: Order = "latest", page_size: int = 100
    ) -> AsyncGenerator[Item, None]:
        """Walks `search` to its end."""
        return walk(
            lambda token: self.search(viewer, query, order=order, page_size=page_size, page_token=token),
            "items",
        )

    async def search_users(self, viewer: int, prefix: str, *, limit: int = 20) -> list[User]:
        """Finds accounts by the start of their handle, or of a word of their name."""
        sent = request(pb.SearchUsersRequest, viewer_id=viewer, prefix=prefix, limit=limit)
        return list((await self._search.SearchUsers(sent)).users)

    async def trends(self, *, limit: int = 20) -> list[pb.Trend]:
        """Lists the hashtags that are bursting, strongest first."""
        return list((await self._search.GetTrends(request(pb.GetTrendsRequest, limit=limit))).trends)

    async def reindex(self, *, request_id: str | None = None) -> None:
        """Starts to build the search index again. `index_status` tells when that is done."""
        await self._search.Reindex(write(pb.ReindexRequest, request_id))

    async def index_status(self) -> pb.GetIndexStatusResponse:
        """Tells what each partition of the search index holds."""
        return await self._search.GetIndexStatus(pb.GetIndexStatusRequest())


class BlockingSearches(Blocking):
    search = blocking(Searches.search)
    iter_search = iterating(Searches.iter_search)
    search_users = blocking(Searches.search_users)
    trends = blocking(Searches.trends)
    reindex = blocking(Searches.reindex)
    index_status = blocking(Searches.index_status)
