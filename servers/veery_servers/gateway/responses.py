"""Answers and failures as HTTP responses."""

from collections.abc import Mapping
from math import ceil

from google.protobuf.message import Message
from grpc import StatusCode
from starlette.responses import Response

from veery.api.types.v1.types_pb2 import Failure
from veery_mesh import Error
from veery_servers.gateway.encoding import to_json

# As google/rpc/code.proto gives them. Any other is 500.
_STATUSES = {
    StatusCode.CANCELLED: 499,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.DEADLINE_EXCEEDED: 504,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.ABORTED: 409,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
}
# What HTTP has a status of its own for.
_STATUSES_BY_REASON = {"WRONG_VERB": 405, "SLOW_BODY": 408, "REQUEST_TOO_LARGE": 413, "MEDIA_TOO_LARGE": 413}


def answer(message: Message, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    response = Response(to_json(message), status, headers)
    response.raw_headers += ((b"content-type", b"application/json"), (b"cache-control", b"no-store"))
    return response


def failure_of(error: Error) -> Failure:
    error.describe_in(failure := Failure())
    failure.reason = failure.reason or error.code.name
    return failure


def refusal(error: Error, headers: Mapping[str, str] | None = None) -> Response:
    status = _STATUSES_BY_REASON.get(error.reason) or _STATUSES.get(error.code, 500)
    response = answer(failure_of(error), status, headers)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    if error.retry_after and error.retry_after > 0:
        response.headers["retry-after"] = str(ceil(error.retry_after))
    if error.trace_id:
        response.headers["trace-id"] = error.trace_id
    return response
