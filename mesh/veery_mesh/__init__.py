"""A client and server stack for gRPC services, in the style of Finagle. It knows nothing of tweets.

Generated stubs take a `Channel` from here, and reach a service in this process or over gRPC alike.
"""

from veery_mesh._batcher import Batcher
from veery_mesh._bridge import Bridge
from veery_mesh._channel import Channel
from veery_mesh._cluster import Cluster
from veery_mesh._deadline import time_left, within
from veery_mesh._discovery import join_address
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
from veery_mesh._gate import Caller, Gate, TokenGate, open_gate
from veery_mesh._handlers import Handlers, Servicer
from veery_mesh._merge import batch_response
from veery_mesh._method import Method, Service
from veery_mesh._retry import RetryPolicy
from veery_mesh._serialised import embedded, serialised
from veery_mesh._server import LIVENESS, Server
from veery_mesh._tasks import detach
from veery_mesh._tls import Tls
from veery_mesh._tracing import resumed, span, trace_id, traced, traceparent

__all__ = [
    "LIVENESS",
    "AlreadyExists",
    "Batcher",
    "Bridge",
    "Caller",
    "Channel",
    "Cluster",
    "DeadlineExceeded",
    "Error",
    "FailedPrecondition",
    "Gate",
    "Handlers",
    "Internal",
    "InvalidArgument",
    "Method",
    "NotFound",
    "PermissionDenied",
    "ResourceExhausted",
    "RetryPolicy",
    "Server",
    "Service",
    "Servicer",
    "Tls",
    "TokenGate",
    "Unauthenticated",
    "Unavailable",
    "batch_response",
    "detach",
    "embedded",
    "join_address",
    "open_gate",
    "resumed",
    "serialised",
    "span",
    "time_left",
    "trace_id",
    "traced",
    "traceparent",
    "within",
]
