"""Makes the call that an HTTP request stands for. It passes the same stack and gate as one over gRPC."""

from math import ceil
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from veery_mesh import Bridge, Error, Method, PermissionDenied
from veery_servers.auth import policy
from veery_servers.auth.claims import SERVICE
from veery_servers.auth.gatekeeper import Gatekeeper
from veery_servers.gateway import decoding, responses
from veery_servers.gateway.routes import Route
from veery_servers.gateway.streaming import EventStream

_PASSED_ON = (b"authorization", b"traceparent", b"tracestate")


class Visitor(NamedTuple):
    #: `SERVICE` for a token that may act for anyone.
    user_id: int
    metadata: dict[str, str]


class Api:
    def __init__(self, bridge: Bridge, gate: Gatekeeper) -> None:
        self._bridge = bridge
        self._gate = gate

    async def identify(self, http: Request) -> Visitor:
        """Comes before anything else, so that no stranger's body is read."""
        metadata = {
            name.decode(): value.decode("latin-1")
            for name, value in http.scope["headers"]
            if name in _PASSED_ON
        }
        scheme, _, token = metadata.get("authorization", "").partition(" ")
        return Visitor(await self._gate.user_of(token if scheme.lower() == "bearer" else ""), metadata)

    async def call(self, visitor: Visitor, method: Method, request: Any) -> tuple[Any, dict[str, str]]:
        """Gives the response and the headers to send with it."""
        _fill_in_actor(request, visitor.user_id)
        response, trace_id = await self._bridge.call(method, request, visitor.metadata)
        headers = self._allowance(visitor, method)
        if trace_id:
            headers["trace-id"] = trace_id
        return response, headers

    async def serve(self, route: Route, http: Request) -> Response:
        visitor = await self.identify(http)
        try:
            request = await decoding.request_of(route, http)
            if visitor.user_id == SERVICE and policy.actor_field(request.DESCRIPTOR) in route.aliases:
                message = f"{route.path} takes a user's token; a service calls /rpc/{route.method.name}"
                raise PermissionDenied(message, "USERS_ONLY")
            if route.method.streaming:
                _fill_in_actor(request, visitor.user_id)
                return EventStream(self._bridge, route, request, visitor.metadata, http)
            response, headers = await self.call(visitor, route.method, request)
        except Error as error:
            error.message = route.reworded(error.message)
            return responses.refusal(error, self._allowance(visitor, route.method))
        return responses.answer(route.unwrap(response), route.status, headers)

    def _allowance(self, visitor: Visitor, method: Method) -> dict[str, str]:
        is_limited = visitor.user_id != SERVICE and not method.read_only
        if not (is_limited and (allowance := self._gate.writes.allowance(visitor.user_id))):
            return {}
        return {
            "ratelimit-limit": str(allowance.burst),
            "ratelimit-remaining": str(allowance.remaining),
            "ratelimit-reset": str(ceil(allowance.seconds_until_whole)),
        }


def _fill_in_actor(request: Any, user_id: int) -> None:
    """Where the request names nobody. Whether it may name whom it does is for the gate to say."""
    for each in getattr(request, "requests", (request,)):
        if (field := policy.actor_field(each.DESCRIPTOR)) and not getattr(each, field):
            setattr(each, field, user_id)
