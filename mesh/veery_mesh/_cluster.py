"""The replicas of a service, as one destination."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from threading import Lock
from time import monotonic
from typing import Any

from veery_mesh._balancer import Balancer, new_seed
from veery_mesh._budget import Budget
from veery_mesh._connection import (
    AsyncConnection,
    BlockingConnection,
    Connection,
    Metadata,
    closed_error,
    unreachable,
)
from veery_mesh._deadline import time_left
from veery_mesh._discovery import Discovery, Lookup, system_lookup
from veery_mesh._endpoint import Endpoint
from veery_mesh._method import Method
from veery_mesh._tls import Tls
from veery_mesh._tracing import trace_metadata

# Calls in flight on an endpoint that has left the target get this long before it is closed.
_PARTING_SECONDS = 60.0
_LONGEST_LOOKUP_SECONDS = 30.0


class Cluster:
    def __init__(
        self,
        target: str,
        *,
        token: str = "",
        tls: Tls | None = None,
        blocking: bool = False,
        connections: int = 1,
        subset: int = 12,
        retry_share: float = 0.2,
        retry_reserve: float = 10.0,
        lookup: Lookup = system_lookup,
        refresh_seconds: float = 5.0,
    ) -> None:
        """`target` lists `HOST:PORT` and `dns:///NAME:PORT` entries, with commas between.

        It opens `connections` to each endpoint that it uses, and balances over at most `subset`.
        All its calls share one retry budget: `retry_share` of them, and `retry_reserve` a second.
        A `blocking` cluster needs no event loop, and cannot merge or back up calls.
        """
        if not (1 <= connections <= 64 and subset >= 1 and retry_share >= 0 and retry_reserve >= 0):
            raise ValueError("connections must be 1 to 64, subset positive, and the budget not negative")
        self.target = target
        self.blocking = blocking
        self.budget = Budget(retry_share, retry_reserve)
        self.credentials: Metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._kind: type[Connection] = BlockingConnection if blocking else AsyncConnection
        self.sleep = self._kind.sleep
        self._tls = tls
        self._connections = connections
        self._subset = subset
        self._seed = new_seed()
        self._discovery = Discovery(target, lookup, refresh_seconds)
        self._addresses: dict[str, str] = {}
        self._endpoints: dict[str, Endpoint] = {}
        self._parted: list[tuple[float, Endpoint]] = []
        self._balancer: Balancer | None = None
        self._closed = False
        # For a blocking cluster's threads.
        self._changing = Lock()

    def __len__(self) -> int:
        return len(self._endpoints)

    def balancer(self, now: float) -> Balancer | None:
        """None if `discover` has to be awaited first."""
        discovery = self._discovery
        return self._balancer if now < discovery.due_at and self._addresses is discovery.addresses else None

    async def discover(self) -> Balancer:
        if self._closed:
            raise closed_error()
        discovery, now = self._discovery, monotonic()
        if now >= discovery.due_at or not discovery.addresses:
            looked_up = discovery.refresh()
            if not discovery.addresses:
                with suppress(TimeoutError):
                    await self._kind.wait(looked_up, min(time_left(), _LONGEST_LOOKUP_SECONDS))
        with self._changing:
            if self._closed:
                raise closed_error()
            if self._addresses is not discovery.addresses:
                self._adopt(discovery.addresses, now)
            balancer = self._balancer
            gone = [endpoint for due, endpoint in self._parted if due <= now]
            del self._parted[: len(gone)]
        for endpoint in gone:
            await endpoint.close(endpoint.left)
        if not balancer:
            raise unreachable(f"{self.target!r} resolves to no address")
        return balancer

    async def stream(self, method: Method, request: Any) -> AsyncGenerator[Any, None]:
        endpoint = (await self.discover()).pick(monotonic())
        async with aclosing(
            endpoint.stream(method, request, self.credentials + trace_metadata())
        ) as responses:
            async for response in responses:
                yield response

    async def close(self) -> None:
        with self._changing:
            self._closed, self._balancer = True, None
        for endpoint in [*self._endpoints.values(), *(endpoint for _, endpoint in self._parted)]:
            await endpoint.close(closed_error)

    def _adopt(self, addresses: dict[str, str], now: float) -> None:
        known, self._addresses = self._endpoints, addresses
        self._endpoints = {
            address: known.get(address) or Endpoint(address, self._connect, self._connections)
            for address in addresses
        }
        self._parted += [(now + _PARTING_SECONDS, known[gone]) for gone in known.keys() - addresses.keys()]
        if addresses:
            self._balancer = Balancer(list(self._endpoints.values()), self._subset, self._seed)

    def _connect(self, address: str) -> Connection:
        name = (self._tls and self._tls.server_name) or self._addresses.get(address, "")
        return self._kind(address, self._tls, name, replicated=self._discovery.replicated)
