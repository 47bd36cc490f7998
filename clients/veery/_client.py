"""The two clients."""

from collections.abc import AsyncGenerator, AsyncIterable
from typing import Self

from veery._blocking import blocking, iterating
from veery._connection import request
from veery._feeds import BlockingFeeds, Feeds
from veery._for_you import BlockingForYou, ForYou
from veery._graph import BlockingGraph, Graph
from veery._media import BlockingUploads, Uploads
from veery._search import BlockingSearches, Searches
from veery._tokens import BlockingTokens, Tokens
from veery._tweets import BlockingTweets, Tweets
from veery._users import BlockingUsers, Users
from veery.api.fanout.v1 import fanout_pb2 as pb
from veery_mesh import Tls


class AsyncClient(Users, Graph, Tweets, Feeds, Searches, Tokens, ForYou, Uploads):
    """Calls Veery. The acting user's id comes first, and failures raise `veery.Error`."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def drain(self) -> None:
        """Returns once background consumers have handled all earlier writes. Reads never need it."""
        await self._fanout.Drain(pb.DrainRequest())

    def events(
        self, resume_token: str = "", *, from_start: bool = False
    ) -> AsyncGenerator[pb.StreamEventsResponse, None]:
        """Yields the event log in batches, each with its `events` and a `resume_token`.

        Without a token it starts now, or with `from_start` at the oldest event kept. The first
        batch is empty and marks that place.
        """

        def open_at(token: str) -> AsyncIterable[pb.StreamEventsResponse]:
            sent = request(pb.StreamEventsRequest, resume_token=token, from_start=from_start)
            return self._fanout.StreamEvents(sent)

        return self._resuming(open_at, resume_token, lambda last: last.resume_token)


class _OverBlockingTransport(AsyncClient):
    _blocking = True


class Client(
    BlockingUsers,
    BlockingGraph,
    BlockingTweets,
    BlockingFeeds,
    BlockingSearches,
    BlockingTokens,
    BlockingForYou,
    BlockingUploads,
):
    """`AsyncClient` for code without an event loop. Threads can share one.

    Each call is an RPC of its own, whatever `coalesce` says.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout: float = 30.0,
        coalesce: bool = True,
    ) -> None:
        self._client = _OverBlockingTransport(
            address, token=token, tls=tls, timeout=timeout, coalesce=coalesce
        )
        self.address = self._client.address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    drain = blocking(AsyncClient.drain)
    close = blocking(AsyncClient.close)
    events = iterating(AsyncClient.events)
