"""`POST /media`, whose body is a file."""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

from starlette import routing
from starlette.requests import Request
from starlette.responses import Response

from veery._media import upload
from veery.api.media.v1 import media_pb2 as pb
from veery_mesh import InvalidArgument, Method, ResourceExhausted
from veery_servers.auth.claims import SERVICE
from veery_servers.gateway import decoding, responses
from veery_servers.gateway.api import Api
from veery_servers.gateway.routes import Route

_RPCS = {each.name: Method.of(each) for each in pb.DESCRIPTOR.services_by_name["MediaService"].methods}
_START = Route(_RPCS["StartUpload"], "/media")
_PATIENCE_SECONDS = 30
# Each holds a chunk in memory.
_MOST_UPLOADS = 200
_MOST_UPLOADS_OF_A_USER = 8


class Uploads:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._uploading: Counter[int] = Counter()
        self.route = routing.Route(_START.path, self._upload, methods=["POST"])

    async def _upload(self, http: Request) -> Response:
        visitor = await self._api.identify(http)
        start: pb.StartUploadRequest = decoding.request_in_url(_START, http)
        start.request_id = start.request_id or secrets.token_hex(16)
        start.content_type = start.content_type or http.headers.get("content-type", "")
        start.size = start.size or min(int(http.headers.get("content-length", 0)), 2**63 - 1)
        if self._uploading.total() >= _MOST_UPLOADS or (
            visitor.user_id != SERVICE and self._uploading[visitor.user_id] >= _MOST_UPLOADS_OF_A_USER
        ):
            raise ResourceExhausted("too many uploads are under way at once", "OVERLOADED", 1.0)
        headers: dict[str, str] = {}

        async def call(name: str, request: Any) -> Any:
            response, latest = await self._api.call(visitor, _RPCS[name], request)
            headers.update(latest)
            return response

        self._uploading += Counter([visitor.user_id])
        try:
            media = await upload(call, start, _body(http), asyncio.sleep, _PATIENCE_SECONDS)
        finally:
            self._uploading -= Counter([visitor.user_id])
        return responses.answer(media, 201, headers)


async def _body(http: Request) -> AsyncIterator[bytes]:
    stream = http.stream()
    try:
        while data := await asyncio.wait_for(anext(stream, b""), _PATIENCE_SECONDS):
            yield data
    except TimeoutError:
        raise InvalidArgument(f"the body stalled for {_PATIENCE_SECONDS} s", "SLOW_BODY") from None
