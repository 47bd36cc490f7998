"""Makes an RPC's request from an HTTP request. What the values may be is the RPC's own business."""

import asyncio
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from starlette.requests import Request

from veery_mesh import InvalidArgument
from veery_servers.gateway.encoding import LONG_INTEGERS
from veery_servers.gateway.routes import Route

# Room for a chunk of an upload in base64.
MOST_BODY_BYTES = 2 * 2**20
_BODY_SECONDS = 30
_MOST_PARAMETERS = 2_000
_BOOLEANS = {"true": True, "false": False}


async def request_of(route: Route, http: Request) -> Any:
    given = _query(route, http.scope["query_string"])
    if route.verb == "POST":
        if given:
            raise InvalidArgument("a POST takes its fields in a JSON body, not in the URL", "BAD_REQUEST")
        given = _object(await _body(http))
    return _filled(route, given, http)


def request_in_url(route: Route, http: Request) -> Any:
    """For a route whose body is a file."""
    return _filled(route, _query(route, http.scope["query_string"]), http)


def _filled(route: Route, given: dict[str, Any], http: Request) -> Any:
    request = route.method.request()
    filled: dict[object, str] = {}
    for name, value in (*http.path_params.items(), *given.items()):
        if not (field := route.fields.get(name)):
            raise _no_field(route, name)
        if (place := field.containing_oneof or field) in filled:
            raise InvalidArgument(f"give either {filled[place]} or {name}", "BAD_REQUEST")
        filled[place] = name
        try:
            json_format.ParseDict({field.name: value}, request)
            _refuse_rounding(field, value)
        except (json_format.ParseError, TypeError, ValueError, OverflowError) as error:
            raise InvalidArgument(f"{name}: {_root_cause(error)}", "BAD_REQUEST") from None
    for name in route.required:
        if not getattr(request, route.fields[name].name):
            raise InvalidArgument(f"{name} is missing", "BAD_REQUEST")
    if (key := http.headers.get("idempotency-key")) and "request_id" in route.fields:
        _set_request_id(request, key.strip('"'))
    return request


def _query(route: Route, query: bytes) -> dict[str, Any]:
    given: dict[str, Any] = {}
    try:
        pairs = parse_qsl(query.decode(), True, errors="strict", max_num_fields=_MOST_PARAMETERS)
    except ValueError:
        message = f"the query must be UTF-8, with at most {_MOST_PARAMETERS:,} parameters"
        raise InvalidArgument(message, "BAD_REQUEST") from None
    for name, text in pairs:
        if not (field := route.fields.get(name)):
            raise _no_field(route, name)
        value = _BOOLEANS.get(text, text) if field.type == field.TYPE_BOOL else text
        if field.is_repeated:
            given.setdefault(name, []).append(value)
        elif name in given:
            raise InvalidArgument(f"{name} is given twice", "BAD_REQUEST")
        else:
            given[name] = value
    return given


async def _body(http: Request) -> bytes:
    too_large = InvalidArgument(
        f"the body is past the limit of {MOST_BODY_BYTES:,} bytes", "REQUEST_TOO_LARGE"
    )
    if int(http.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in http.stream():
                body += chunk
                if len(body) > MOST_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise InvalidArgument(f"the body did not arrive within {_BODY_SECONDS} s", "SLOW_BODY") from None
    return bytes(body)


def _object(body: bytes) -> dict[str, Any]:
    try:
        parsed = msgspec.json.decode(body or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidArgument(f"the body is not JSON: {error}", "BAD_REQUEST") from None
    if not isinstance(parsed, dict):
        raise InvalidArgument("the body must be a JSON object", "BAD_REQUEST")
    return parsed


def _refuse_rounding(field: FieldDescriptor, value: Any) -> None:
    """protobuf reads `9007199254740993.0` through a float, which makes it another id."""
    if isinstance(value, list):
        for each in value:
            _refuse_rounding(field, each)
    elif isinstance(value, dict) and (kind := field.message_type):
        for inner in kind.fields:
            _refuse_rounding(inner, value.get(inner.name, value.get(inner.json_name)))
    elif field.cpp_type in LONG_INTEGERS and value is not None and not str(value).lstrip("-").isdecimal():
        raise ValueError(f"write {field.name} in digits alone")


def _set_request_id(request: Any, key: str) -> None:
    if request.request_id not in ("", key):
        raise InvalidArgument("Idempotency-Key and request_id differ: give one of them", "BAD_REQUEST")
    request.request_id = key


def _no_field(route: Route, name: str) -> InvalidArgument:
    known = ", ".join(route.fields) or "none"
    return InvalidArgument(f"there is no field {name[:40]!r}; the fields are: {known}", "BAD_REQUEST")


def _root_cause(error: BaseException) -> str:
    """It may quote a value of any length, with any characters."""
    while error.__cause__:
        error = error.__cause__
    return "".join(filter(str.isprintable, str(error).partition("\n")[0][:200]))
