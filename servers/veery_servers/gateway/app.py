"""The ASGI application: every route, and what is common to them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from veery_mesh import Error, InvalidArgument, NotFound
from veery_servers.gateway import openapi, page, responses
from veery_servers.gateway.api import Api
from veery_servers.gateway.downloads import Downloads
from veery_servers.gateway.routes import Route, all_routes
from veery_servers.gateway.uploads import Uploads
from veery_servers.node import Node

_EXPOSED = ("RateLimit-Limit", "RateLimit-Remaining", "RateLimit-Reset", "Retry-After", "Trace-Id")


def application(node: Node, api: Api, is_ready: Callable[[], bool]) -> Starlette:
    async def health(_: Request) -> Response:
        return PlainTextResponse("ready\n") if is_ready() else PlainTextResponse("not ready\n", 503)

    async def describe(_: Request) -> Response:
        return Response(openapi.document(), media_type="application/json")

    routes = [
        *(_routed(each, api) for each in all_routes()),
        Uploads(api).route,
        *Downloads(node).routes,
        *page.routes(),
        routing.Route("/health", health),
        routing.Route("/openapi.json", describe),
    ]
    origins = node.settings.origins()
    # Tokens travel in a header and never in a cookie, so another site has nothing to borrow.
    cors = Middleware(CORSMiddleware, origins, ("GET", "POST"), allow_headers=["*"], expose_headers=_EXPOSED)
    handlers: dict[Any, Any] = {Error: _refuse, HTTPException: _refuse_route, ClientDisconnect: _give_up}
    app = Starlette(routes=routes, middleware=[cors] if origins else [], exception_handlers=handlers)
    app.router.redirect_slashes = False
    return app


def _routed(route: Route, api: Api) -> routing.Route:
    routed = routing.Route(route.path, partial(api.serve, route))
    # With no HEAD beside a GET: it would cost the whole call, or hold a stream open with nothing in it.
    routed.methods = {route.verb}
    return routed


async def _refuse(_: Request, error: Error) -> Response:
    return responses.refusal(error)


async def _refuse_route(_: Request, error: HTTPException) -> Response:
    if error.status_code == 405 and error.headers:
        wrong_verb = InvalidArgument(f"this route takes {error.headers['Allow']}", "WRONG_VERB")
        return responses.refusal(wrong_verb, error.headers)
    return responses.refusal(NotFound("there is no such route; /openapi.json lists them", "NO_ROUTE"))


async def _give_up(*_: object) -> Response:
    return Response(status_code=499)
