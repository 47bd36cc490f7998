"""The OpenAPI document, made from the routes and the protos' descriptors."""

from functools import cache
from importlib import import_module
from importlib.metadata import version
from inspect import getdoc
from typing import Any

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.timestamp_pb2 import Timestamp

from veery.api.media.v1.media_pb2 import StartUploadRequest
from veery.api.types.v1.media_pb2 import Media
from veery.api.types.v1.types_pb2 import Failure
from veery_mesh import Method
from veery_servers.auth import policy
from veery_servers.gateway.encoding import LONG_INTEGERS, map_values
from veery_servers.gateway.routes import Route, all_routes

Json = dict[str, Any]

_STRING = {"type": "string"}
_SCALARS: dict[int, Json] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: _STRING,
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number"},
    **{kind: {"type": "string", "format": "int64", "pattern": "^-?[0-9]{1,19}$"} for kind in LONG_INTEGERS},
}
_IDEMPOTENCY_KEY = ("Idempotency-Key", "Stands for `request_id`.")
_HEADERS = {
    "Trace-Id": "The id of the call's trace, if it was traced.",
    "RateLimit-Limit": "How many writes a user can make in a burst.",
    "RateLimit-Remaining": "How many of those are left.",
    "RateLimit-Reset": "Seconds until all are there again.",
    "Retry-After": "Seconds to wait before a retry.",
}


@cache
def document() -> bytes:
    schemas = _Schemas()
    paths = {route.path: {route.verb.lower(): _operation(route, schemas)} for route in all_routes()}
    paths |= _file_paths(schemas)
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Veery", "version": version("veery")},
            "security": [{"token": []}],
            "paths": paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": schemas.named,
                "headers": {
                    name: {"description": about, "schema": _STRING} for name, about in _HEADERS.items()
                },
            },
        }
    )


class _Schemas:
    def __init__(self) -> None:
        self.named: Json = {}

    def of_message(self, kind: Descriptor) -> Json:
        if kind is Timestamp.DESCRIPTOR:
            return {"type": "string", "format": "date-time"}
        name = kind.full_name.removeprefix("veery.api.")
        if name not in self.named:
            self.named[name] = {"title": kind.name, **self.of_object(dict(kind.fields_by_name))}
        return {"$ref": f"#/components/schemas/{name}"}

    def content(self, kind: Descriptor) -> Json:
        return {"application/json": {"schema": self.of_message(kind)}}

    def of_object(self, fields: dict[str, FieldDescriptor]) -> Json:
        return {"type": "object", "properties": {name: self.of_field(each) for name, each in fields.items()}}

    def of_field(self, field: FieldDescriptor) -> Json:
        if values := map_values(field):
            return {"type": "object", "additionalProperties": self.of_field(values)}
        if field.message_type:
            one = self.of_message(field.message_type)
        elif field.enum_type:
            one = {"type": "string", "enum": list(field.enum_type.values_by_name)}
        elif field.type == field.TYPE_BYTES:
            one = {"type": "string", "contentEncoding": "base64"}
        else:
            one = _SCALARS[field.cpp_type]
        if field.name == policy.actor_field(field.containing_type):
            one = one | {"description": "Who acts. A user's token needs none."}
        return {"type": "array", "items": one} if field.is_repeated else one


def _operation(route: Route, schemas: _Schemas) -> Json:
    method, is_derived = route.method, route.path.startswith("/rpc/")
    fields = {name: field for name, field in route.fields.items() if name not in route.aliases.values()}
    parameters = []
    for name in list(fields):
        in_path = f"{{{name}}}" in route.path
        if in_path or route.verb == "GET":
            where = {"in": "path", "required": True} if in_path else {"in": "query"}
            parameters.append({"name": name, **where, "schema": schemas.of_field(fields.pop(name))})
    if "request_id" in route.fields:
        parameters.append(_header(*_IDEMPOTENCY_KEY))
    answer = schemas.content(route.answer)
    if method.streaming:
        parameters.append(_header("Last-Event-ID", "Resumes after that event."))
        answer = {"text/event-stream": answer["application/json"]}
    operation: Json = {
        "operationId": method.name if is_derived else f"{method.name}Short",
        "tags": [method.service.rpartition(".")[2] if is_derived else "Short routes"],
        "description": _comment_on(method),
        "parameters": parameters,
        "responses": _responses(route.status, route.answer.name, answer, schemas),
    }
    if route.verb == "POST":
        body = schemas.of_object(fields) | {"additionalProperties": False, "required": route.required}
        operation["requestBody"] = {"content": {"application/json": {"schema": body}}}
    return operation


def _file_paths(schemas: _Schemas) -> Json:
    """The routes whose bodies are files, which no descriptor tells of."""
    file = {"*/*": {"schema": {"type": "string", "format": "binary"}}}
    fields = StartUploadRequest.DESCRIPTOR.fields_by_name
    query = [
        {"name": name, "in": "query", "schema": schemas.of_field(fields[name])}
        for name in ("user_id", "alt_text")
    ]
    upload = {
        "operationId": "Upload",
        "tags": ["Files"],
        "description": "Uploads an image or a video, whose id a tweet can then have in `media_ids`.",
        "parameters": [*query, _header(*_IDEMPOTENCY_KEY)],
        "requestBody": {"required": True, "content": {"application/octet-stream": file["*/*"]}},
        "responses": _responses(201, "Media", schemas.content(Media.DESCRIPTOR), schemas),
    }
    download = {
        "tags": ["Files"],
        "description": "Where a link in a `Media` leads. It takes no token, and honours `Range`.",
        "security": [],
        "parameters": [{"name": "name", "in": "path", "required": True, "schema": _STRING}],
        "responses": _responses("2XX", "The file, or a range of it", file, schemas),
    }
    return {
        "/media": {"post": upload},
        "/media/{name}": {"get": download | {"operationId": "Download"}},
        "/media/{name}/thumbnail": {"get": download | {"operationId": "DownloadThumbnail"}},
    }


def _responses(status: int | str, about: str, content: Json, schemas: _Schemas) -> Json:
    headers = {name: {"$ref": f"#/components/headers/{name}"} for name in _HEADERS}
    return {
        str(status): {"description": about, "headers": headers, "content": content},
        "default": {
            "description": "A failure",
            "headers": headers,
            "content": schemas.content(Failure.DESCRIPTOR),
        },
    }


def _header(name: str, about: str) -> Json:
    return {"name": name, "in": "header", "description": about, "schema": _STRING}


def _comment_on(method: Method) -> str:
    """Descriptors lack the protos' comments, but the generated servicers have them as docstrings."""
    file = method.request.DESCRIPTOR.file.pool.FindServiceByName(method.service).file
    generated = import_module(file.name.removesuffix(".proto").replace("/", ".") + "_pb2_grpc")
    servicer = getattr(generated, f"{method.service.rpartition('.')[2]}Servicer")
    return " ".join((getdoc(getattr(servicer, method.name)) or "").split())
