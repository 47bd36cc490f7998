"""Where the links in a `Media` lead."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette import routing
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from veery.api.media.v1 import media_pb2 as pb
from veery.api.media.v1.media_pb2_grpc import MediaInternalServiceStub
from veery_mesh import Error, ResourceExhausted
from veery_servers.node import Node

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
# It takes no token to ask, and one who reads slowly holds two pieces in memory.
_MOST_DOWNLOADS = 1_000
_PIECE_BYTES = 256 * 1024


class Downloads:
    def __init__(self, node: Node) -> None:
        self._media = MediaInternalServiceStub(node.peers.channel)
        self._public = f"public, max-age={node.settings.media_cache_seconds}, must-revalidate"
        self._under_way = 0
        self.routes = [
            routing.Route(path, self, methods=["GET"])
            for path in ("/media/{name}", "/media/{name}/thumbnail")
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._under_way >= _MOST_DOWNLOADS:
            raise ResourceExhausted("too many downloads are under way at once", "OVERLOADED", 1.0)
        self._under_way += 1
        try:
            response = await self._respond(Request(scope))
            # Once the status has gone out, all that can tell of a delete or an outage is a body cut short.
            with suppress(Error):
                await response(scope, receive, send)
        finally:
            self._under_way -= 1

    async def _respond(self, http: Request) -> Response:
        """It reads no token or cookie, so a cache needs no key but the path."""
        name = http.path_params["name"]
        thumbnail = http.scope["path"].endswith(f"/{name}/thumbnail")

        async def read(offset: int, end: int) -> pb.ReadLinkResponse:
            length = min(end - offset, _PIECE_BYTES)
            request = pb.ReadLinkRequest(name=name, thumbnail=thumbnail, offset=offset, length=length)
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
        data = (await read(start, end)).piece.data

        async def pieces(offset: int) -> AsyncIterator[bytes]:
            nonlocal data
            yield data
            while (offset := offset + len(data)) < end:
                yield (data := (await read(offset, end)).piece.data)

        return StreamingResponse(pieces(start), status, headers)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """Its start and exclusive end. HTTP lets a server ignore a header with several ranges, or a bad one."""
    if not (bounds := _RANGE.fullmatch(header)) or not any(bounds.groups()):
        return None
    first, last = bounds.groups()
    if not first:
        return max(size - int(last), 0), size
    return int(first), min(int(last) + 1, size) if last else size
