"""The gate that every call passes."""

from collections.abc import Awaitable
from typing import Any

from veery_mesh import Caller, Method, PermissionDenied, ResourceExhausted, Service, TokenGate
from veery_servers.auth import policy
from veery_servers.auth.claims import SERVICE
from veery_servers.auth.rate_limit import RateLimit
from veery_servers.auth.verifier import Verifier
from veery_servers.inputs import limits
from veery_servers.node import Node

_MOST_STREAMS = 20


class Gatekeeper:
    def __init__(self, node: Node) -> None:
        self._root = TokenGate(*node.settings.root_tokens())
        self._mutual_tls = bool(node.settings.peer_port)
        self._verifier = Verifier(node)
        self.writes = RateLimit(node.settings.user_write_rate)

    def __call__(
        self, caller: Caller, method: Method | None, request: Any, proceed: Service
    ) -> Awaitable[Any]:
        if self._is_jwt(caller.token):
            return self._with_jwt(caller, method, request, proceed)
        return self._root(caller, method, request, self._between_servers(caller, method, proceed))

    async def user_of(self, token: str) -> int:
        """Gives `SERVICE` for a token that may act for anyone."""
        if self._is_jwt(token):
            return await self._verifier.user_of(token)
        self._root.check(token)
        return SERVICE

    def _is_jwt(self, token: str) -> bool:
        """Whatever is not shaped like one is settled without the database."""
        return token.count(".") == 2 and not self._root.knows(token)

    async def _with_jwt(self, caller: Caller, method: Method | None, request: Any, proceed: Service) -> Any:
        user_id = await self._verifier.user_of(caller.token)
        if policy.needs_root(request):
            raise PermissionDenied("this takes the root token", "ROOT_ONLY")
        if user_id == SERVICE or method is None:
            return await self._between_servers(caller, method, proceed)(request)
        if method.name.startswith("Batch"):
            return await _batch_as_user(user_id, request, proceed)
        if refusal := policy.refusal(user_id, request):
            raise refusal
        if caller.other_streams >= _MOST_STREAMS:
            raise ResourceExhausted(
                f"this token has the limit of {_MOST_STREAMS} streams open", "STREAM_LIMIT"
            )
        if policy.is_rate_limited(method, request):
            self.writes.take(user_id)
        policy.redact(response := await proceed(request))
        return response

    def _between_servers(self, caller: Caller, method: Method | None, proceed: Service) -> Service:
        if self._mutual_tls and method and policy.is_between_servers(method) and not caller.is_certified():
            return _needs_certificate
        return proceed


async def _needs_certificate(_: object) -> None:
    raise PermissionDenied("internal RPCs are served only on the peer port, over mutual TLS", "PEERS_ONLY")


async def _batch_as_user(user_id: int, batch: Any, proceed: Service) -> Any:
    """A refused request fails by itself. It goes on as an empty one, which finds nothing."""
    limits.check_count("requests", batch.requests, limits.MAX_IDS)
    refusals = {}
    for index, request in enumerate(batch.requests):
        if refusal := policy.refusal(user_id, request):
            refusals[index] = refusal
            request.Clear()
    answered = await proceed(batch)
    for response in answered.responses:
        policy.redact(response)
    for index, refusal in refusals.items():
        answered.responses[index].Clear()
        refusal.describe_in(answered.failures[index])
    return answered
