"""Failures, as handlers raise them and callers catch them, on either side of the wire."""

from collections.abc import Mapping
from typing import Any

import grpc

REASON_KEY = "error-reason"
PUSHBACK_KEY = "grpc-retry-pushback-ms"
TRACE_ID_KEY = "trace-id"
# As a `retry_after`.
NEVER = -1.0

_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Error(Exception):
    """A failed call. `reason` is a stable word for programs; it is empty if the server gave none."""

    code = grpc.StatusCode.UNKNOWN
    #: The RPC as `Service/Method`, the address last tried, and how often it was sent.
    method = ""
    endpoint = ""
    attempts = 0
    #: Set if the call was traced.
    trace_id = ""
    #: The connection was down, so that no server answered.
    disconnected = False

    def __init__(self, message: str, reason: str = "", retry_after: float | None = None) -> None:
        """`retry_after` is the server's pushback: seconds to wait, or negative to forbid a retry."""
        super().__init__(message)
        self.message = message
        self.reason = reason
        self.retry_after = retry_after

    def __str__(self) -> str:
        if not self.method:
            return self.message
        where = f" at {self.endpoint}" if self.endpoint else ""
        trace = f", trace {self.trace_id}" if self.trace_id else ""
        attempts = "1 attempt" if self.attempts == 1 else f"{self.attempts} attempts"
        return f"{self.message} [{self.method}{where}, {attempts}{trace}]"

    @staticmethod
    def of(code: grpc.StatusCode, message: str, reason: str = "") -> "Error":
        error = _CLASSES.get(code, Error)(message, reason)
        error.code = code
        return error

    @staticmethod
    def from_failure(failure: Any) -> "Error":
        """The error that a message with `code`, `message` and `reason` fields describes."""
        error = Error.of(_CODES[failure.code], failure.message, failure.reason)
        if pushback := getattr(failure, "retry_after_ms", 0):
            error.retry_after = pushback / 1000 if pushback > 0 else NEVER
        return error

    def describe_in(self, failure: Any) -> None:
        failure.code, failure.message, failure.reason = self.code.value[0], self.message, self.reason
        if self.retry_after and hasattr(failure, "retry_after_ms"):
            failure.retry_after_ms = round(self.retry_after * 1000)


class InvalidArgument(Error):
    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFound(Error):
    code = grpc.StatusCode.NOT_FOUND


class AlreadyExists(Error):
    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPrecondition(Error):
    code = grpc.StatusCode.FAILED_PRECONDITION


class PermissionDenied(Error):
    code = grpc.StatusCode.PERMISSION_DENIED


class Unauthenticated(Error):
    code = grpc.StatusCode.UNAUTHENTICATED


class ResourceExhausted(Error):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class DeadlineExceeded(Error):
    code = grpc.StatusCode.DEADLINE_EXCEEDED


class Unavailable(Error):
    code = grpc.StatusCode.UNAVAILABLE


class Internal(Error):
    code = grpc.StatusCode.INTERNAL


_CLASSES = {kind.code: kind for kind in Error.__subclasses__()}


def error_of(code: grpc.StatusCode, message: str, trailers: Mapping[str, str]) -> Error:
    """The error that a call ended with."""
    error = Error.of(code, message, trailers.get(REASON_KEY, ""))
    if (pushback := trailers.get(PUSHBACK_KEY)) is not None:
        error.retry_after = int(pushback) / 1000 if pushback.isdecimal() else NEVER
    error.trace_id = trailers.get(TRACE_ID_KEY, "")
    return error
