"""Merges concurrent calls of a method `X` into calls of its sibling `BatchX`.

The batch request has `repeated requests`. Its response has `repeated responses` in the same order,
and `failures`, a map from index to a message with `code`, `message` and `reason`. If that
message has an integer `retry_after_ms` too, each failure carries its pushback; without it, retries of
failed items multiply along a chain of servers.
"""

import asyncio
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from veery_mesh._attempt import attempted
from veery_mesh._batcher import Batcher
from veery_mesh._deadline import time_left
from veery_mesh._errors import DeadlineExceeded, Error
from veery_mesh._method import Method, Service
from veery_mesh._serialised import Serialised, embedded
from veery_mesh._tracing import is_traced

BatchResponse = TypeVar("BatchResponse", bound=Message)

_MAX_BATCH = 64
# A full batch of requests this size still fits in one message.
_LARGEST_MERGED_BYTES = 16 * 1024


def batch_response(kind: type[BatchResponse], results: Iterable[Message | Error]) -> BatchResponse:
    """Stands in for the response, like `serialised`. Calls that the server merged never need it made."""
    return cast("BatchResponse", _Results(kind, list(results)))


class _Results(Serialised):
    __slots__ = ("results",)

    def __init__(self, kind: type[Message], results: list[Message | Error]) -> None:
        super().__init__(kind, b"")
        self.results = results

    def SerializeToString(self) -> bytes:
        if not self._wire:
            failed: Any = self._kind()
            number, fields = failed.DESCRIPTOR.fields_by_name["responses"].number, []
            for index, result in enumerate(self.results):
                if isinstance(result, Error):
                    result.describe_in(failed.failures[index])
                    fields.append(embedded(number, b""))
                else:
                    fields.append(embedded(number, result.SerializeToString()))
            self._wire = b"".join([*fields, failed.SerializeToString()])
        return super().SerializeToString()


def merged_client(alone: Service, batch: Service, method: Method) -> Service:
    batcher = Batcher(
        _through(batch, method), max_size=_MAX_BATCH, max_in_flight=2, max_waiting=100_000, linger=0.025
    )

    async def call(request: Any) -> Any:
        # A traced call travels alone, so that its trace shows its own work and nobody else's.
        if is_traced() or request.ByteSize() > _LARGEST_MERGED_BYTES:
            return await alone(request)
        try:
            async with asyncio.timeout(time_left()):
                return await batcher.submit(request)
        except TimeoutError:
            raise DeadlineExceeded(f"{method.name} got no answer before its deadline") from None

    return call


def merged_handler(batch: Service, method: Method) -> Service:
    """The handler of `X`, for a servicer that implements only `BatchX`."""
    return Batcher(
        _through(batch, method), max_size=_MAX_BATCH, max_in_flight=16, linger=0.004, trickles=True
    ).submit


def _through(batch: Service, method: Method) -> Service:
    assert method.batch
    batch_request: Any = method.batch.request

    async def run(requests: list[Any]) -> list[Any]:
        response = await batch(batch_request(requests=requests))
        if isinstance(response, _Results):
            return response.results
        results = list(response.responses)
        for index, failure in response.failures.items():
            results[index] = error = Error.from_failure(failure)
            error.endpoint = endpoint.address if (endpoint := attempted.get()) else ""
        return results

    return run
