"""Which URL is which RPC. Each public RPC has a route from its descriptor, and a few a short one too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pkgutil import iter_modules
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, ServiceDescriptor

import veery.api
from veery_mesh import Method
from veery_servers import peers


@dataclass(frozen=True)
class Route:
    method: Method
    path: str
    status: int = 200
    # The response's field that is sent in place of the whole.
    unwraps: str = ""
    # Request fields that also go by another name, by that name.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Without one of these, the RPC would go looking for id 0.
    required: tuple[str, ...] = ()

    @cached_property
    def verb(self) -> str:
        """A query string cannot spell a message or a map, so reads that take one are posted."""
        is_flat = not any(each.message_type for each in self.fields.values())
        return "GET" if self.method.read_only and is_flat else "POST"

    @cached_property
    def fields(self) -> dict[str, FieldDescriptor]:
        """The request's fields, by each name that this route knows them by."""
        own: dict[str, Any] = dict(self.method.request.DESCRIPTOR.fields_by_name)
        return own | {alias: own[name] for alias, name in self.aliases.items()}

    @cached_property
    def answer(self) -> Descriptor:
        kind: Descriptor = self.unwrap(self.method.response()).DESCRIPTOR
        return kind

    def reworded(self, message: str) -> str:
        """A failure begins with its field's name, which should be the one that this route's callers write."""
        aliases = {name: alias for alias, name in self.aliases.items()}
        return re.sub(r"^\w+", lambda word: aliases.get(word[0], word[0]), message)

    def unwrap(self, response: Any) -> Any:
        return getattr(response, self.unwraps) if self.unwraps else response


def public_services() -> list[ServiceDescriptor]:
    found = (peers.services_of(package.name) for package in iter_modules(veery.api.__path__))
    return [each for services in found for each in services if not each.name.endswith("InternalService")]


def all_routes() -> list[Route]:
    rpcs = {each.name: Method.of(each) for service in public_services() for each in service.methods}
    cursor = {"cursor": "page_token"}
    return [
        Route(rpcs["GetHome"], "/timeline", unwraps="page", aliases=cursor),
        Route(rpcs["Post"], "/tweets", 201, unwraps="tweet"),
        Route(
            rpcs["GetUserTimeline"],
            "/users/{id}/tweets",
            unwraps="page",
            aliases=cursor | {"id": "author_id"},
        ),
        Route(rpcs["Follow"], "/follow", 201, aliases={"user_id": "other_user_id"}, required=("user_id",)),
        Route(rpcs["WatchHome"], "/timeline/events", unwraps="page"),
        *(Route(method, f"/rpc/{name}") for name, method in rpcs.items()),
    ]
