"""What each kind of token may ask. Whatever is not allowed here is refused."""

from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor

from veery.api.earlybird_root.v1 import earlybird_root_pb2
from veery.api.gizmoduck.v1 import gizmoduck_pb2, tokens_pb2
from veery.api.types.v1 import types_pb2
from veery_mesh import Method, PermissionDenied

_COMMANDS_CALL = ("Import", "FindUnknownUsers", "ResolveExternalIds", "SettleRequests", "AuditIndex")


def is_between_servers(method: Method) -> bool:
    """The importer and the doctor are clients, though their RPCs are internal."""
    return method.service.endswith("InternalService") and not method.name.startswith(_COMMANDS_CALL)


def is_rate_limited(method: Method, request: Any) -> bool:
    """Whoever has stolen a token must not keep its owner from revoking it, by using up the allowance."""
    revokes_all = isinstance(request, tokens_pb2.RevokeTokensRequest) and not request.token
    return not (method.read_only or revokes_all)


def needs_root(request: Any) -> bool:
    """A service token must not be able to renew itself, nor to end the others."""
    about_services = isinstance(request, tokens_pb2.CreateTokenRequest | tokens_pb2.RevokeTokensRequest)
    return (about_services and request.service) or isinstance(request, tokens_pb2.RotateSigningKeyRequest)


def refusal(user_id: int, request: Any) -> PermissionDenied | None:
    """Why a user's token cannot make this request, if it cannot."""
    if isinstance(request, gizmoduck_pb2.GetUserRequest):
        if request.HasField("external_id"):
            return PermissionDenied("looking up an external_id takes a service token", "SERVICE_ONLY")
        return None
    if isinstance(request, earlybird_root_pb2.GetTrendsRequest):
        return None
    field = actor_field(request.DESCRIPTOR)
    if field is None:
        name = request.DESCRIPTOR.name.removesuffix("Request")
        return PermissionDenied(f"{name} takes a service token", "SERVICE_ONLY")
    if getattr(request, field) != user_id:
        return PermissionDenied(f"{field}: this token acts only as user {user_id}", "OTHER_USER")
    return None


def redact(response: Any) -> None:
    """Takes out of a response what is only for services."""
    if isinstance(response, gizmoduck_pb2.GetUserResponse | gizmoduck_pb2.UpdateUserResponse):
        response.user.ClearField("external_id")


@cache
def actor_field(request: Descriptor) -> str | None:
    return next(
        (field.name for field in request.fields if field.GetOptions().Extensions[types_pb2.actor]), None
    )
