"""Failures, as handlers raise them and callers catch them, on either side of the wire."""

from typing import Any

import grpc

REASON_KEY = "error-reason"
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class Error(Exception):
    """A failed call. `reason` is a stable word for programs; it is empty if no server answered."""

    code = grpc.StatusCode.UNKNOWN

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.reason = reason

    @staticmethod
    def of(code: grpc.StatusCode, message: str, reason: str = "") -> "Error":
        error = _CLASSES.get(code, Error)(message, reason)
        error.code = code
        return error

    @staticmethod
    def from_failure(failure: Any) -> "Error":
        """The error that a message with `code`, `message` and `reason` fields describes."""
        return Error.of(_CODES[failure.code], failure.message, failure.reason)

    def describe_in(self, failure: Any) -> None:
        failure.code, failure.message, failure.reason = self.code.value[0], self.message, self.reason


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
