"""A client and server stack for gRPC services, in the style of Finagle. It knows nothing of tweets.

Generated stubs take a `Channel` from here, and reach a service in this process or over gRPC alike.
"""

from veery_mesh._batcher import Batcher
from veery_mesh._channel import Channel
from veery_mesh._errors import (
    AlreadyExists,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    Internal,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from veery_mesh._handlers import Handlers, Servicer
from veery_mesh._merge import batch_response
from veery_mesh._retry import RetryPolicy
from veery_mesh._server import Server
from veery_mesh._tasks import detach
from veery_mesh._tracing import is_traced, span
from veery_mesh._transport import AsyncTransport, BlockingTransport, Transport

__all__ = [
    "AlreadyExists",
    "AsyncTransport",
    "Batcher",
    "BlockingTransport",
    "Channel",
    "DeadlineExceeded",
    "Error",
    "FailedPrecondition",
    "Handlers",
    "Internal",
    "InvalidArgument",
    "NotFound",
    "PermissionDenied",
    "ResourceExhausted",
    "RetryPolicy",
    "Server",
    "Servicer",
    "Transport",
    "Unauthenticated",
    "Unavailable",
    "batch_response",
    "detach",
    "is_traced",
    "span",
]
