"""Files as HTTP bodies: `POST /media` uploads one, and the links in a `Media` lead here."""

import asyncio
import re
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

from starlette import routing
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from veery._media import upload
from veery.api.media.v1 import media_pb2 as pb
from veery.api.media.v1.media_pb2_grpc import MediaInternalServiceStub
from veery_mesh import InvalidArgument, Method, ResourceExhausted
from veery_servers.auth.claims import SERVICE
from veery_servers.gateway import responses
from veery_servers.gateway.api import Api
from veery_servers.node import Node

_RPCS = {each.name: Method.of(each) for each in pb.DESCRIPTOR.services_by_name["MediaService"].methods}
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
_NUMBER = re.compile(r"[0-9]{1,19}")
_PATIENCE_SECONDS = 30
# Each holds a chunk in memory.
_MOST_UPLOADS = 200
_MOST_UPLOADS_OF_A_USER = 8


class MediaRoutes:
    def __init__(self, node: Node, api: Api) -> None:
        self._api = api
        self._media = MediaInternalServiceStub(node.peers.channel)
        self._public = f"public, max-age={node.settings.media_cache_seconds}, must-revalidate"
        self._uploading: Counter[int] = Counter()
        self.routes = [
            routing.Route("/media", self._upload, methods=["POST"]),
            routing.Route("/media/{name}", self._download),
            routing.Route("/media/{name}/thumbnail", self._download),
        ]

    async def _upload(self, http: Request) -> Response:
        visitor = await self._api.identify(http)
        start = pb.StartUploadRequest(
            user_id=_number("user_id", http.query_params.get("user_id", "0")),
            request_id=http.headers.get("idempotency-key", "").strip('"') or secrets.token_hex(16),
            content_type=http.headers.get("content-type", ""),
            size=_number("Content-Length", http.headers.get("content-length", "0")),
            alt_text=http.query_params.get("alt_text", ""),
        )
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

    async def _download(self, http: Request) -> Response:
        """It reads no token or cookie, so a cache needs no key but the path."""
        name = http.path_params["name"]
        thumbnail = http.scope["path"].endswith(f"/{name}/thumbnail")

        async def read(offset: int, end: int) -> pb.ReadLinkResponse:
            request = pb.ReadLinkRequest(name=name, thumbnail=thumbnail, offset=offset, length=end - offset)
            return await self._media.ReadLink(request)

        found = await read(0, 0)
        size = found.piece.size
        headers = {
            "accept-ranges": "bytes",
            "cache-control": self._public if found.public else "private, no-store",
            # What a link leads to never changes.
            "etag": f'"{size:x}"',
        }
        if headers["etag"] in http.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        wanted = _range(http.headers.get("range", ""), size)
        start, end = wanted or (0, size)
        if start >= end:
            return Response(None, 416, {"content-range": f"bytes */{size}", "cache-control": "no-store"})
        headers |= {"content-type": found.piece.content_type, "content-length": str(end - start)}
        if wanted:
            headers["content-range"] = f"bytes {start}-{end - 1}/{size}"
        status = 206 if wanted else 200
        if http.method == "HEAD":
            return Response(None, status, headers)
        # Before the status is sent, so that an outage of the store is told as one.
        first = (await read(start, end)).piece.data

        async def pieces(offset: int, data: bytes) -> AsyncIterator[bytes]:
            yield data
            while (offset := offset + len(data)) < end:
                yield (data := (await read(offset, end)).piece.data)

        return StreamingResponse(pieces(start, first), status, headers)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """Its start and exclusive end. HTTP lets a server ignore a header with several ranges, or a bad one."""
    if not (bounds := _RANGE.fullmatch(header)) or not any(bounds.groups()):
        return None
    first, last = bounds.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size


def _number(field: str, text: str) -> int:
    if not _NUMBER.fullmatch(text) or int(text) >= 2**63:
        raise InvalidArgument(f"{field} is not a positive 64-bit integer", "BAD_REQUEST")
    return int(text)


async def _body(http: Request) -> AsyncIterator[bytes]:
    stream = http.stream()
    try:
        while data := await asyncio.wait_for(anext(stream, b""), _PATIENCE_SECONDS):
            yield data
    except TimeoutError:
        raise InvalidArgument(f"the body stalled for {_PATIENCE_SECONDS} s", "SLOW_BODY") from None
