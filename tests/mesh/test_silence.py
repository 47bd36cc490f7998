"""A replica whose packets vanish is left before the deadline. One that is only slow is not."""

import asyncio
import ctypes
import socket

import pytest

from tests.faults.proxy import Proxy
from tests.mesh.echo import blocking, taking
from veery_mesh._connection import KEEPALIVE_MS, SILENCE_MS

# Less than any of gRPC's own limits.
DEADLINE = 15


@pytest.mark.parametrize("blocks", [False, True])
async def test_a_call_on_a_connection_that_falls_silent_is_sent_again(net, blocks):
    echo = await net.serve()
    async with Proxy(f"grpc://{echo.address}") as proxy:
        client = net.client(net.cluster(proxy.url.removeprefix("grpc://"), blocking=blocks), timeout=DEADLINE)

        async def put(text):
            return await (asyncio.to_thread(blocking, client.Put(text)) if blocks else client.Put(text))

        await put("before")
        proxy.strand_connections()
        await put("after")

    assert echo.seen == ["before", "after"]


async def test_calls_leave_a_replica_that_never_finishes_connecting(net):
    healthy = await net.serve()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = net.client(f"127.0.0.1:{silent.getsockname()[1]}", healthy, timeout=DEADLINE)
        await asyncio.gather(*(client.Put() for _ in range(10)))

    assert len(healthy.seen) == 10


async def holding_the_interpreter(_):
    ctypes.PyDLL(None).sleep((KEEPALIVE_MS + SILENCE_MS) // 1000 + 1)


# A server that minded the pings would hang up at the fourth.
@pytest.mark.parametrize(
    "act", [taking(5 * KEEPALIVE_MS / 1000), holding_the_interpreter], ids=["waits", "busy"]
)
async def test_a_slow_replica_keeps_its_connection(net, act):
    client = net.client(await net.serve(act))
    assert (await client.Append("never retried")).text == "never retried"
