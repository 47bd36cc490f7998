"""Veery's Python SDK."""

from veery._client import AsyncClient, Client
from veery._instance import default_home
from veery.api.events.v1.events_pb2 import Event
from veery.api.types.v1.types_pb2 import Entity, Item, Page, Tweet, User
from veery_mesh import (
    AlreadyExists,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    Internal,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Tls,
    Unauthenticated,
    Unavailable,
    traced,
)

__all__ = [
    "AlreadyExists",
    "AsyncClient",
    "Client",
    "DeadlineExceeded",
    "Entity",
    "Error",
    "Event",
    "FailedPrecondition",
    "Internal",
    "InvalidArgument",
    "Item",
    "NotFound",
    "Page",
    "PermissionDenied",
    "ResourceExhausted",
    "Tls",
    "Tweet",
    "Unauthenticated",
    "Unavailable",
    "User",
    "default_home",
    "traced",
]
