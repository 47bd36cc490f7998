"""What every group of the client's methods shares: the channel, requests, walks and streams."""

import os
import time
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from veery._instance import locate
from veery.api.earlybird_root.v1.earlybird_root_pb2_grpc import SearchServiceStub
from veery.api.fanout.v1.fanout_pb2_grpc import FanoutServiceStub
from veery.api.gizmoduck.v1.gizmoduck_pb2_grpc import GizmoduckServiceStub
from veery.api.gizmoduck.v1.tokens_pb2_grpc import TokenServiceStub
from veery.api.home_mixer.v1.home_mixer_pb2_grpc import HomeMixerServiceStub
from veery.api.socialgraph.v1.socialgraph_pb2_grpc import SocialGraphServiceStub
from veery.api.tweetypie.v1.tweetypie_pb2_grpc import TweetypieServiceStub
from veery_mesh import Channel, Cluster, Error, InvalidArgument, RetryPolicy, Tls

M = TypeVar("M", bound=Message)

_RECONNECT_PAUSE = 0.25
_LARGEST_INT32 = 2**31 - 1


class Connection:
    _blocking = False

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout: float = 30.0,
        coalesce: bool = True,
    ) -> None:
        """Calls `address`, else VEERY_ADDRESS, else the instance in VEERY_HOME.

        The address may list several replicas with commas between, or be `dns:///NAME:PORT`.
        `timeout` covers a call with all its retries. With `coalesce`, concurrent reads share RPCs.
        """
        self.address, token, tls = locate(address, token, tls)
        self._cluster = Cluster(self.address, token=token, tls=tls, blocking=self._blocking)
        self._timeout = timeout
        #: Takes any generated stub, which then has this client's token, deadline and retries.
        self.channel = Channel(self._cluster, timeout=timeout, merge=coalesce)
        self._tokens = TokenServiceStub(self.channel)
        self._gizmoduck = GizmoduckServiceStub(self.channel)
        self._socialgraph = SocialGraphServiceStub(self.channel)
        self._tweetypie = TweetypieServiceStub(self.channel)
        self._home_mixer = HomeMixerServiceStub(self.channel)
        self._search = SearchServiceStub(self.channel)
        self._fanout = FanoutServiceStub(self.channel)

    async def close(self) -> None:
        await self._cluster.close()

    async def _resuming(
        self, open_at: Callable[[str], AsyncIterable[M]], token: str, token_of: Callable[[M], str]
    ) -> AsyncGenerator[M, None]:
        """Reads a stream, and reopens it from the last token until it has been broken for the timeout."""
        give_up_at = None
        while True:
            try:
                async with aclosing(cast("AsyncGenerator[M, None]", open_at(token))) as responses:
                    async for response in responses:
                        give_up_at, token = None, token_of(response)
                        yield response
            except Error as error:
                give_up_at = give_up_at or time.monotonic() + self._timeout
                # Attempts are not counted: nobody waits on a stream to learn of an outage quickly.
                error.retry_after = None
                if not RetryPolicy().allows(error, 1) or time.monotonic() > give_up_at:
                    raise
            await self._cluster.sleep(_RECONNECT_PAUSE)


def request(kind: type[M], /, **fields: Any) -> M:
    """Builds a request, naming the field whose value no message can hold."""
    try:
        return kind(**fields)
    except (TypeError, ValueError, AttributeError):
        for name, value in fields.items():
            try:
                kind(**{name: value})
            except (TypeError, ValueError, AttributeError) as error:
                raise InvalidArgument(f"{name} cannot be sent: {error!s:.120}", "BAD_FIELD") from None
        raise


def write(kind: type[M], request_id: str | None, /, **fields: Any) -> M:
    """Builds a write's request, with the id that makes its retries safe."""
    if request_id in (None, ""):
        request_id = os.urandom(16).hex()
    return request(kind, request_id=request_id, **fields)


def paged(kind: type[M], page_size: int, /, **fields: Any) -> M:
    """Builds a page's request. The server clamps any size, but the field holds only 32 bits."""
    if isinstance(page_size, int):
        page_size = min(page_size, _LARGEST_INT32)
    return request(kind, page_size=page_size, **fields)


def repeatable(values: Iterable[int] | None) -> Iterable[int] | None:
    """`request` reads a bad value twice, which an iterator does not allow."""
    return list(values) if isinstance(values, Iterator) else values


async def walk(read: Callable[[str], Awaitable[Any]], field: str) -> AsyncGenerator[Any, None]:
    token = ""
    while True:
        page = await read(token)
        for element in getattr(page, field):
            yield element
        if not (token := page.next_page_token):
            return
