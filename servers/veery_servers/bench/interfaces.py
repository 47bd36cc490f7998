"""The four ways to send a request. Each gives its response, or a stream's last."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, closing
from functools import cache
from http.client import HTTPConnection
from importlib import import_module
from typing import Any
from urllib.parse import urlencode

import grpc
import msgspec
from google.protobuf.json_format import MessageToDict, ParseDict

import veery
from veery._blocking import blocking
from veery.testing import LocalInstance
from veery_mesh import Method
from veery_servers.bench.checker import WrongReply
from veery_servers.gateway.routes import all_routes

Send = Callable[[Method, Any], Awaitable[Any]]

ROUTES = {route.method.name: route for route in all_routes() if route.path.startswith("/rpc/")}

# Of these, only the first response is read.
_ENDLESS = ("WatchHome", "StreamEvents")
_PATIENCE_SECONDS = 120
# The gateway closes a connection that has been idle for a little longer.
_IDLE_SECONDS = 60


@asynccontextmanager
async def opened(instance: LocalInstance, *, coalesce: bool) -> AsyncIterator[dict[str, Send]]:
    options = {"coalesce": coalesce, "timeout": _PATIENCE_SECONDS}
    async with (
        instance.async_client(**options) as client,
        grpc.aio.insecure_channel(instance.address) as bare,
    ):
        with instance.client(**options) as blocking_client, closing(_Http(instance)) as http:

            async def through_blocking(method: Method, request: Any) -> Any:
                return blocking(_through_sdk)(blocking_client, method, request)

            metadata = [("authorization", f"Bearer {instance.token}")]
            yield {
                "sdk": lambda method, request: _through_sdk(client, method, request),
                "blocking": through_blocking,
                "stub": lambda method, request: _through_stub(bare, metadata, method, request),
                "http": http.send,
            }


def as_message(method: Method, response: Any) -> Any:
    """A caller over HTTP would stop at the JSON, so this is left until the clock has stopped."""
    return ParseDict(response, method.response()) if isinstance(response, dict) else response


@cache
def _stub_class(method: Method) -> Any:
    module = method.request.DESCRIPTOR.file.name.removesuffix(".proto").replace("/", ".")
    return getattr(import_module(f"{module}_pb2_grpc"), f"{method.service.rpartition('.')[2]}Stub")


@cache
def _rpc(channel: Any, method: Method) -> Any:
    return getattr(_stub_class(method)(channel), method.name)


async def _through_sdk(client: veery.AsyncClient, method: Method, request: Any) -> Any:
    """By the channel that all of the SDK's methods use, since some RPCs have no method of their own."""
    call = _rpc(client.channel, method)(request)
    if not method.streaming:
        return await call
    async with aclosing(call):
        return await _last(method, call)


async def _through_stub(channel: Any, metadata: Any, method: Method, request: Any) -> Any:
    call = _rpc(channel, method)(request, metadata=metadata, timeout=_PATIENCE_SECONDS)
    try:
        return await (_last(method, call) if method.streaming else call)
    except grpc.aio.AioRpcError as error:
        raise WrongReply(error.details()) from None
    finally:
        call.cancel()


async def _last(method: Method, responses: AsyncIterator[Any]) -> Any:
    last = method.response()
    async for last in responses:  # noqa: B007
        if method.name in _ENDLESS:
            break
    return last


class _Http:
    """It blocks, which does no harm with one call in flight."""

    def __init__(self, instance: LocalInstance) -> None:
        self._connection = HTTPConnection(instance.http_address, timeout=_PATIENCE_SECONDS)
        self._headers = {"authorization": f"Bearer {instance.token}"}
        self._used_at = 0.0
        self.close = self._connection.close

    async def send(self, method: Method, request: Any) -> Any:
        if time.monotonic() > self._used_at + _IDLE_SECONDS:
            self.close()
        self._used_at = time.monotonic()
        route, fields = ROUTES[method.name], MessageToDict(request, preserving_proto_field_name=True)
        if route.verb == "GET":
            self._connection.request("GET", f"{route.path}?{urlencode(fields, True)}", None, self._headers)
        else:
            self._connection.request("POST", route.path, msgspec.json.encode(fields), self._headers)
        response = self._connection.getresponse()
        if response.status != 200:
            raise WrongReply(response.read().decode())
        if not method.streaming:
            return msgspec.json.decode(response.read())
        with closing(self):
            events = (line.removeprefix(b"data: ") for line in response if line.startswith(b"data: "))
            last = msgspec.json.decode(next(events) if method.name in _ENDLESS else list(events)[-1])
        if "code" in last:
            raise WrongReply(last["message"])
        return last
