"""One replica: a pool of connections, and what its calls have shown of its load and health."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from itertools import cycle
from time import monotonic
from typing import Any

import grpc

from veery_mesh._breaker import Breaker
from veery_mesh._connection import Connection, Metadata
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


class Endpoint:
    def __init__(self, address: str, connect: Callable[[str], Connection], pool_size: int) -> None:
        self.address = address
        self.ewma = PeakEwma()
        self.breaker = Breaker()
        self._connect = connect
        self._pool_size = pool_size
        self._pool: list[Connection] = []
        self._turns: Iterator[Connection] = iter(())
        self._warm = False

    async def call(self, method: Method, request: Any, timeout: float, metadata: Metadata) -> Any:
        ewma, began, warm = self.ewma, monotonic(), self._warm
        self.breaker.admit(began)
        ewma.pending += 1
        try:
            response = await self._connection().call(method, request, timeout, metadata)
        except Error as error:
            self._note(error, began)
            raise
        except BaseException:
            # Cancelled, perhaps for being slow: it would have taken at least this long.
            ewma.observe_at_least(monotonic() - began, monotonic())
            raise
        finally:
            ewma.pending -= 1
        now = monotonic()
        self.breaker.succeeded(now)
        # The first call's time is mostly that of connecting, and would turn traffic away for long.
        if warm:
            ewma.observe(now - began, now)
        self._warm = True
        return response

    async def stream(self, method: Method, request: Any, metadata: Metadata) -> AsyncGenerator[Any, None]:
        try:
            async with aclosing(self._connection().stream(method, request, metadata)) as responses:
                async for response in responses:
                    yield response
        except Error as error:
            self.breaker.cool(monotonic(), _DISCONNECTED_SECONDS)
            error.method, error.attempts = method.short_name, 1
            raise

    async def close(self) -> None:
        for connection in self._pool:
            await connection.close()

    def _connection(self) -> Connection:
        if not self._pool:
            self._pool = [self._connect(self.address) for _ in range(self._pool_size)]
            self._turns = cycle(self._pool)
        return next(self._turns)

    def _note(self, error: Error, began: float) -> None:
        now = monotonic()
        if error.disconnected:
            self._warm = False
            self.breaker.cool(now, _DISCONNECTED_SECONDS)
        elif error.code in _FAULTS:
            self.breaker.failed(began, now)
            # A quick failure must not look like a quick answer.
            self.ewma.observe_at_least(now - began, now)
        elif error.reason == "OVERLOADED":
            self.breaker.cool(now)
        else:
            self.breaker.succeeded(now)
