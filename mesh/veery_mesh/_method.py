"""What the stack knows of an RPC, all of it read from the proto."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

# A service is an async callable from request to response; a filter is a function that wraps one.
Service = Callable[[Any], Awaitable[Any]]


@dataclass(frozen=True)
class Method:
    name: str
    service: str
    request: type[Message]
    response: type[Message]
    streaming: bool
    # By the proto's `idempotency_level`: IDEMPOTENT is retriable, and NO_SIDE_EFFECTS is both.
    retriable: bool
    read_only: bool
    # The sibling `BatchX` that answers many requests of this method `X`.
    batch: "Method | None"

    @cached_property
    def short_name(self) -> str:
        return f"{self.service.rpartition('.')[2]}/{self.name}"

    @cached_property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"

    @staticmethod
    @cache
    def at(path: str) -> "Method":
        _, service, name = path.split("/")
        return Method.of(descriptor_pool.Default().FindServiceByName(service).methods_by_name[name])

    @staticmethod
    def of(descriptor: MethodDescriptor) -> "Method":
        service = descriptor.containing_service
        batch = service.methods_by_name.get(f"Batch{descriptor.name}")
        if batch and not _is_mergeable(batch, descriptor):
            batch = None
        level = descriptor.GetOptions().idempotency_level
        return Method(
            name=descriptor.name,
            service=service.full_name,
            request=message_factory.GetMessageClass(descriptor.input_type),
            response=message_factory.GetMessageClass(descriptor.output_type),
            streaming=descriptor.server_streaming,
            retriable=level != MethodOptions.IDEMPOTENCY_UNKNOWN,
            read_only=level == MethodOptions.NO_SIDE_EFFECTS,
            batch=Method.of(batch) if batch else None,
        )


def _is_mergeable(batch: MethodDescriptor, single: MethodDescriptor) -> bool:
    """Another API may have a `BatchX` of another shape."""
    requests, answers = batch.input_type.fields_by_name, batch.output_type.fields_by_name
    if not ("requests" in requests and "responses" in answers and "failures" in answers):
        return False
    types = requests["requests"].message_type, answers["responses"].message_type
    return types == (single.input_type, single.output_type)
