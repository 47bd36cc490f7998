import asyncio

import grpc
import pytest


class Relay(grpc.GenericRpcHandler):
    """Passes unary calls on to a real server, and notes their names."""

    def __init__(self, upstream):
        self._upstream = upstream
        self.address = ""
        self.calls = []
        self.arrived = asyncio.Event()
        #: Calls wait while this is clear.
        self.open = asyncio.Event()
        self.open.set()
        #: How many of the next answers are lost on their way back.
        self.answers_to_lose = 0

    def service(self, details):
        async def handle(request, context):
            self.calls.append(details.method.rpartition("/")[2])
            self.arrived.set()
            await self.open.wait()
            metadata = [pair for pair in context.invocation_metadata() if pair[0] == "authorization"]
            try:
                response = await self._upstream.unary_unary(details.method)(request, metadata=metadata)
            except grpc.aio.AioRpcError as error:
                await context.abort(error.code(), error.details(), tuple(error.trailing_metadata()))
            if self.answers_to_lose:
                self.answers_to_lose -= 1
                await context.abort(grpc.StatusCode.UNAVAILABLE, "the connection broke")
            return response

        return grpc.unary_unary_rpc_method_handler(handle)


@pytest.fixture
async def relay(shared):
    async with grpc.aio.insecure_channel(shared.address) as upstream:
        relay = Relay(upstream)
        server = grpc.aio.server(handlers=[relay])
        relay.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        await server.start()
        yield relay
        await server.stop(None)
