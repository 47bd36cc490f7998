"""A streaming RPC as server-sent events. An event's id is the token that resumes after it."""

import asyncio
from collections.abc import Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from veery_mesh import Bridge, Error
from veery_servers.gateway import responses
from veery_servers.gateway.encoding import to_json
from veery_servers.gateway.routes import Route

_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    # Or nginx would hold events back until its buffer is full.
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    """Its status waits for the first event, so a stream that cannot start is an ordinary failure."""

    def __init__(
        self, bridge: Bridge, route: Route, request: Any, metadata: Mapping[str, str], http: Request
    ) -> None:
        self._bridge = bridge
        self._route = route
        self._request = request
        self._metadata = metadata
        self._started = False
        self._token_field = next((name for name in route.fields if name.endswith("_token")), "")
        # A client that reconnects repeats its first URL, whose token is the older one.
        if self._token_field and (last_id := http.headers.get("last-event-id")):
            setattr(request, self._token_field, last_id)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        stream = asyncio.create_task(
            self._bridge.stream(self._route.method, self._request, self._metadata, self._write)
        )
        watch = asyncio.create_task(_cancel_on_disconnect(stream, receive))
        last = b""
        try:
            await stream
        except Error as error:
            if not self._started:
                await responses.refusal(error)(scope, receive, send)
                return
            last = b"event: failure\ndata: %b\n\n" % to_json(responses.failure_of(error))
        finally:
            watch.cancel()
        await self._emit(last, more=False)

    async def _write(self, response: Any) -> None:
        token = getattr(getattr(response, "page", response), self._token_field, "")
        event_id = b"id: %b\n" % token.encode() if token else b""
        await self._emit(b"%bdata: %b\n\n" % (event_id, to_json(self._route.unwrap(response))))

    async def _emit(self, body: bytes, more: bool = True) -> None:
        if not self._started:
            self._started = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


async def _cancel_on_disconnect(stream: asyncio.Task[None], receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    stream.cancel()
