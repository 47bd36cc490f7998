"""One replica: a pool of connections, and what its calls have shown of its load and health."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from itertools import cycle
from threading import Lock
from time import monotonic
from typing import Any

import grpc

from veery_mesh._breaker import Breaker
from veery_mesh._connection import Connection, Metadata, unreachable
from veery_mesh._errors import Error
from veery_mesh._ewma import PeakEwma
from veery_mesh._method import Method

# Other codes speak of the request, and show that the server works.
_FAULTS = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.DATA_LOSS,
)
# gRPC is reconnecting meanwhile, so asking again costs the server nothing.
_DISCONNECTED_SECONDS = 0.5
_FAIR_WAIT_SECONDS = 0.5


class Endpoint:
    def __init__(self, address: str, connect: Callable[[str], Connection], pool_size: int) -> None:
        self.address = address
        self.ewma = PeakEwma()
        self.breaker = Breaker()
        #: Its connection failed, and has not been seen to work since.
        self.down = False
        self._connect = connect
        self._pool_size = pool_size
        self._pool: list[Connection] = []
        self._retired: list[Connection] = []
        self._turns: Iterator[Connection] | None = None
        self._closed: Callable[[], Error] | None = None
        # For a blocking cluster's threads.
        self._changing = Lock()
        self._warm = False

    async def call(self, method: Method, request: Any, timeout: float, metadata: Metadata) -> Any:
        ewma, began, warm = self.ewma, monotonic(), self._warm
        self.breaker.admit(began)
        ewma.pending += 1
        try:
            response = await next(self._turns or self._open()).call(method, request, timeout, metadata)
        except Error as error:
            await self._note(error, began)
            raise
        except BaseException:
            # Cancelled, perhaps for being slow: it would have taken at least this long.
            ewma.observe_at_least(monotonic() - began, monotonic())
            raise
        finally:
            ewma.pending -= 1
        now = monotonic()
        self.breaker.succeeded(began, now)
        # The first call's time is mostly that of connecting, and would turn traffic away for long.
        if warm:
            ewma.observe(now - began, now)
        self._warm = True
        return response

    async def stream(self, method: Method, request: Any, metadata: Metadata) -> AsyncGenerator[Any, None]:
        try:
            connection = next(self._turns or self._open())
            async with aclosing(connection.stream(method, request, metadata)) as responses:
                async for response in responses:
                    yield response
        except Error as error:
            self.breaker.cool(monotonic(), _DISCONNECTED_SECONDS)
            if error.disconnected:
                await self._note_disconnection()
            error.method, error.attempts = method.short_name, 1
            raise

    def passes_turn(self, now: float) -> bool:
        """For one that is down: rests it again unless it has reconnected, so no call is spent to ask."""
        if self.breaker.avoid_until > now:
            # It was picked for want of a better one.
            return False
        self.down = False in [connection.is_connected() for connection in self._pool]
        if self.down:
            self.breaker.cool(now, _DISCONNECTED_SECONDS)
        return self.down

    async def close(self, why: Callable[[], Error]) -> None:
        with self._changing:
            self._closed, self._turns = why, None
        for connection in self._pool + self._retired:
            await connection.close(why)

    def left(self) -> Error:
        """What ends the calls on a connection that is given up while its client lives on."""
        return unreachable(f"the connection to {self.address} was given up")

    def _open(self) -> Iterator[Connection]:
        with self._changing:
            if self._closed:
                raise self._closed()
            if not self._turns:
                self._pool = [self._connect(self.address) for _ in range(self._pool_size)]
                self._turns = cycle(self._pool)
            return self._turns

    async def _note_disconnection(self) -> None:
        self._warm, self.down = False, True
        self.breaker.cool(monotonic(), _DISCONNECTED_SECONDS)
        with self._changing:
            if not (self._pool and self._pool[0].is_outdated()):
                return
            # Calls may be in flight on this pool, so it is closed only at the next renewal.
            unused, self._retired, self._pool, self._turns = self._retired, self._pool, [], None
        for connection in unused:
            await connection.close(self.left)

    async def _note(self, error: Error, began: float) -> None:
        now = monotonic()
        if error.disconnected:
            await self._note_disconnection()
        elif error.code == grpc.StatusCode.DEADLINE_EXCEEDED and now - began < _FAIR_WAIT_SECONDS:
            # One caller's haste must not rest a replica for all of them.
            self.breaker.cool(now)
            self.ewma.observe_at_least(now - began, now)
        elif error.code in _FAULTS:
            self.breaker.failed(began, now)
            # A quick failure must not look like a quick answer.
            self.ewma.observe_at_least(now - began, now)
        elif error.reason == "OVERLOADED":
            self.breaker.cool(now)
        else:
            self.breaker.succeeded(began, now)
            if self._warm:
                self.ewma.observe_at_least(now - began, now)
            self._warm = True
