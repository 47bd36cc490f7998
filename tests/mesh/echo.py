"""A tiny service for the mesh to carry, and replicas of it that can be told to misbehave."""

import asyncio
from types import SimpleNamespace

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

import veery_mesh as mesh

_PROTO = """
name: "meshtest/echo.proto" package: "meshtest" syntax: "proto3"
message_type { name: "Note" field { name: "text" number: 1 type: TYPE_STRING } }
message_type { name: "Notes" field { name: "requests" number: 1 label: LABEL_REPEATED type_name: "Note" } }
message_type {
  name: "Failure"
  field { name: "code" number: 1 type: TYPE_INT32 }
  field { name: "message" number: 2 type: TYPE_STRING }
  field { name: "reason" number: 3 type: TYPE_STRING }
  field { name: "retry_after_ms" number: 4 type: TYPE_INT64 }
}
message_type {
  name: "Answers"
  field { name: "responses" number: 1 label: LABEL_REPEATED type_name: "Note" }
  field { name: "failures" number: 2 label: LABEL_REPEATED type_name: "FailuresEntry" }
  nested_type {
    name: "FailuresEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_INT32 }
    field { name: "value" number: 2 type_name: "Failure" }
  }
}
service {
  name: "Echo"
  method { name: "Read" input_type: "Note" output_type: "Note"
           options { idempotency_level: NO_SIDE_EFFECTS } }
  method { name: "Put" input_type: "Note" output_type: "Note" options { idempotency_level: IDEMPOTENT } }
  method { name: "Append" input_type: "Note" output_type: "Note" }
  method { name: "Get" input_type: "Note" output_type: "Note" options { idempotency_level: NO_SIDE_EFFECTS } }
  method { name: "BatchGet" input_type: "Notes" output_type: "Answers"
           options { idempotency_level: NO_SIDE_EFFECTS } }
  method { name: "Watch" input_type: "Note" output_type: "Note" server_streaming: true }
}
"""
_FILE = descriptor_pool.Default().AddSerializedFile(
    text_format.Parse(_PROTO, descriptor_pb2.FileDescriptorProto()).SerializeToString()
)
Note, Answers = (message_factory.GetMessageClass(_FILE.message_types_by_name[n]) for n in ("Note", "Answers"))
TOKEN = "the-secret-token"


class Echo:
    """Every request is put in `seen` and then given to `act`, which may wait or raise."""

    descriptor = _FILE.services_by_name["Echo"]

    def __init__(self, act=None):
        self.act = act
        self.seen = []
        self.batches = []
        self.streamed = 0
        self.stream_closed = asyncio.Event()

    async def read(self, request):
        self.seen.append(request.text)
        if self.act:
            await self.act(request.text)
        return request

    put = append = read

    async def batch_get(self, request):
        self.batches.append(len(request.requests))
        return mesh.batch_response(Answers, [await self._outcome(each) for each in request.requests])

    async def watch(self, request):
        try:
            while True:
                response = await self.read(request)
                self.streamed += 1
                yield response
        finally:
            self.stream_closed.set()

    async def _outcome(self, request):
        try:
            return await self.read(request)
        except mesh.Error as error:
            return error


def stub(channel):
    """Its methods are those of a generated stub, but take the note's text."""

    def bind(method):
        make = channel.unary_stream if method.server_streaming else channel.unary_unary
        send = make(f"/meshtest.Echo/{method.name}", Note.SerializeToString, Note.FromString)
        return lambda text="", **options: send(Note(text=text), **options)

    return SimpleNamespace(**{method.name: bind(method) for method in Echo.descriptor.methods})


def failing(kind, *args):
    async def act(_):
        raise kind(*args)

    return act


def taking(seconds):
    return lambda _: asyncio.sleep(seconds)


async def hanging(_):
    await asyncio.Event().wait()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


async def outcomes(calls):
    return await asyncio.gather(*calls, return_exceptions=True)


def blocking(call):
    """The result of a blocking cluster's coroutine, which must never suspend."""
    try:
        call.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("a blocking call suspended")
