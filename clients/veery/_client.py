"""The async client."""

from collections.abc import AsyncGenerator, AsyncIterable
from typing import Self

from veery._connection import request
from veery._feeds import Feeds
from veery._graph import Graph
from veery._tokens import Tokens
from veery._tweets import Tweets
from veery._users import Users
from veery.api.fanout.v1 import fanout_pb2 as pb


class AsyncClient(Users, Graph, Tweets, Feeds, Tokens):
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
