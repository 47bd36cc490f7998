"""Serves the web page. It has no powers of its own: it calls the API with the token that it is given."""

from functools import partial
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
# With no trusted types, the browser itself refuses to turn any string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
    "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}


def routes() -> list[Route]:
    async def send(content: bytes, kind: str, _: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=kind)

    return [
        Route(
            "/" if file.name == "index.html" else f"/web/{file.name}", partial(send, file.read_bytes(), kind)
        )
        for file in (files("veery_servers.gateway") / "web").iterdir()
        if (kind := _TYPES.get(file.name.rpartition(".")[2]))
    ]
